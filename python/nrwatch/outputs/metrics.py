"""Prometheus metrics, worked out when they are scraped and so at no cost to detection."""

from collections.abc import Callable, Iterator, Mapping
from typing import get_args
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from nrwatch.detection.events import Reason, Severity, State
from nrwatch.errors import InputError
from nrwatch.io.events import Record
from nrwatch.outputs.status import STATES, Status
from nrwatch.receiver.continuity import Cause

_COUNTED = {
    "alarm": "Incidents opened",
    "incident": "Incidents closed",
    "outage": "Stretches, now over, in which the sensor could not see",
    "clipping": "Stretches, now over, in which the radio was overdriven",
    "test_alarm": "Test alarms",
    "heartbeat": "Heartbeats",
}
_VERDICTS, _REASONS, _SEVERITIES, _GAPS = map(get_args, (State, Reason, Severity, Cause))


class Metrics(Collector):
    """Serves until closed. `tallies` gives the other outputs' counts, by name."""

    def __init__(
        self, address: str, start: Record, status: Status, tallies: Callable[[], Mapping[str, int]]
    ) -> None:
        self._start, self._status, self._tallies = start, status, tallies
        host, port = parse_address(address)
        registry = CollectorRegistry()
        registry.register(self)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise InputError(f"cannot serve metrics on {address}: {error.strerror}") from error

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        status, state = self._status, self._status.state
        about = {"sensor": self._start["sensor"], "version": self._start["nrwatch"]}
        yield InfoMetricFamily("nrwatch", "The sensor", about)
        yield _one_of("nrwatch_state", "1 for the present state", "state", STATES, state)
        yield CounterMetricFamily("nrwatch_samples", "Samples processed", status.samples)
        yield _labelled("nrwatch_ssbs", "SSBs judged", "verdict", _VERDICTS, status.verdicts)
        yield _labelled(
            "nrwatch_reasons", "Raised SSBs let off", "reason", _REASONS, status.reasons
        )
        yield _labelled("nrwatch_gaps", "Breaks in the input", "cause", _GAPS, status.gaps)
        for kind, meaning in _COUNTED.items():
            yield CounterMetricFamily(f"nrwatch_{kind}s", meaning, status.counts[kind])
        for name, count in self._tallies().items():
            yield CounterMetricFamily(f"nrwatch_{name}", name.replace("_", " ").capitalize(), count)
        yield from _last_incident(status.last_incident)
        yield from _cells(status.cells())


def parse_address(text: str) -> tuple[str, int]:
    """[HOST:]PORT, with an IPv6 host in brackets. Without a host, only this machine is served."""
    try:
        parts = urlsplit(f"//{text}" if ":" in text else f"//:{text}")
        if parts.port and not parts.path:
            return parts.hostname or "127.0.0.1", parts.port
    except ValueError:
        pass
    raise InputError(f"--metrics takes [HOST:]PORT with a port from 1 to 65535, not {text!r}")


def _labelled(
    name: str, meaning: str, label: str, values: tuple[str, ...], counts: Mapping[str, int]
) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value in values:  # zeros too, or increase() would miss the first
        family.add_metric([value], counts[value])
    return family


def _one_of(name: str, meaning: str, label: str, values: tuple[str, ...], chosen: str) -> Metric:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for value in values:
        family.add_metric([value], value == chosen)
    return family


def _last_incident(incident: Record | None) -> Iterator[Metric]:
    if not incident:
        return
    meaning, severity = "1 for the latest incident's severity", incident["severity"]
    yield _one_of("nrwatch_incident_severity", meaning, "severity", _SEVERITIES, severity)
    values = {
        "start_seconds": incident["start"],
        "sjr_db": incident["sjr_db"],
        "phases": len(incident.get("phases", ())) or None,
        "cut_short": incident.get("cut_short"),
    }
    for name, value in values.items():
        if value is not None:
            meaning = f"The latest incident's {name}"
            family = GaugeMetricFamily(f"nrwatch_incident_{name}", meaning, labels=["kind"])
            family.add_metric([incident["kind"]], value)
            yield family


def _cells(cells: list[Record]) -> Iterator[Metric]:
    labels = ["pci", "ssb_offset", "scs"]
    for field in ("snr_db", "rsrp_db"):
        family = GaugeMetricFamily(f"nrwatch_cell_{field}", "Of the best beam", labels=labels)
        for cell in cells:
            if cell[field] is not None:
                family.add_metric([f"{cell[label]:.0f}" for label in labels], cell[field])
        yield family
