"""detect's options for what it leaves behind and whom it tells. Each loads only when asked for."""

from __future__ import annotations

import argparse
import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nrwatch import __version__
from nrwatch.errors import InputError
from nrwatch.io.atomic import require_writable

if TYPE_CHECKING:
    from nrwatch.io.captures import Capture
    from nrwatch.io.events import Record
    from nrwatch.outputs.baseline import SavedBaseline
    from nrwatch.outputs.sensor import Sensor

_SIZE = re.compile(r"([\d.]+(?:e\d+)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)
_OUTPUTS = ("log", "metrics", "webhook", "evidence", "report", "annotate")
# Secrets, and what the start record holds elsewhere.
_NOT_SETTINGS = ("webhook", "run", "input", "name", "json")


def size(text: str) -> int:
    """Bytes, from such as 500M, 10GB or 2GiB."""
    parts = _SIZE.fullmatch(text)
    if not parts or not math.isfinite(number := float(parts[1])) or number > 1e18:
        raise ValueError(text)
    power = " kmgt".index((parts[2] or " ").lower())
    return int(number * (1024 if parts[3] else 1000) ** power)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("afterwards").add_argument
    add("--report", type=Path, metavar="FILE", help="write a self-contained HTML report")
    add("--annotate", type=Path, metavar="OUT", help="write SigMF with the incidents annotated")
    unattended = parser.add_argument_group("unattended")
    add = unattended.add_argument
    add("--name", default=os.uname().nodename, help="the sensor's name (default: the host's)")
    add("--log", type=Path, metavar="FILE", help="add events and heartbeats to a JSON Lines file")
    add("--log-ssbs", action="store_true", help="log every SSB too")
    add("--metrics", metavar="[HOST:]PORT", help="serve Prometheus metrics (default: on loopback)")
    add("--webhook", metavar="URL", help="POST each event and heartbeat, as JSON")
    add("--heartbeat", type=float, metavar="S", help="default: 10 s live, 1 s of a recording")
    add("--test-alarm", action="store_true", help="begin with an alarm that is marked as a test")
    add("--evidence", type=Path, metavar="DIR", help="keep the I/Q around each incident's start")
    add(
        "--evidence-quota",
        type=size,
        default="10G",
        metavar="SIZE",
        help="past this, the oldest evidence is deleted (default: %(default)s)",
    )
    add(
        "--evidence-span",
        type=float,
        default=0.5,
        metavar="S",
        help="seconds kept before the start, and after it (default: %(default)s)",
    )
    add = unattended.add_mutually_exclusive_group().add_argument
    add(
        "--state",
        type=Path,
        metavar="DIR",
        help="where a live sensor keeps its baseline (default: ~/.local/state/nrwatch)",
    )
    add("--no-state", action="store_true", help="neither use a saved baseline nor save one")


def check_outputs(args: argparse.Namespace, source: object) -> Capture | None:
    """Refuse now what would fail, or do harm, after all the work. Returns the recording, if any."""
    from nrwatch.io.captures import Capture
    from nrwatch.io.metadata import sigmf_pair

    capture = source if isinstance(source, Capture) else None
    if args.test_alarm and not (args.log or args.metrics or args.webhook):
        raise InputError("--test-alarm needs somewhere to go: --log, --metrics or --webhook")
    if args.annotate and not capture:
        raise InputError("--annotate needs a recording; for live input, use --evidence")
    read = [args.profile, args.model, getattr(args, "config", None)]
    read += [capture.path, *sigmf_pair(args.input)] if capture else []
    taken = {path.resolve() for path in read if path}
    written = [("log", args.log), ("report", args.report)]
    if args.annotate and capture:
        from nrwatch.io.annotations import check_destination

        written.append(("annotate", check_destination(capture, args.annotate)[0]))
    for option, path in written:
        if not path:
            continue
        if (target := path.resolve()) in taken:
            raise InputError(f"--{option} {path} names a file that this run already uses")
        appended = option == "log" and target.is_file()
        if target.is_dir() or not os.access(target if appended else target.parent, os.W_OK):
            raise InputError(f"cannot write {path}: it must be a file in a writable folder")
        if option != "log":
            require_writable(path)
        taken.add(target)
    return capture


def saved_baseline(args: argparse.Namespace, source: object) -> SavedBaseline | None:
    """None but for a radio or a network stream: a recording or a pipe may be of any site."""
    from nrwatch.io.live import LiveSource

    if args.no_state or not isinstance(source, LiveSource):
        return None
    from nrwatch.outputs.baseline import SavedBaseline, state_folder

    def tell(message: str) -> None:
        print("nrwatch:", message, file=sys.stderr)

    return SavedBaseline(args.state or state_folder(), args.name, source, tell)


def start_record(
    args: argparse.Namespace, source: Any, threshold: float, saved: SavedBaseline | None = None
) -> Record:
    """What a reader of the log or the report needs to know of the run."""
    from nrwatch.io.captures import Capture
    from nrwatch.io.events import FORMAT_VERSION
    from nrwatch.outputs.status import utc_now

    settings = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in vars(args).items()
        if name not in _NOT_SETTINGS and value not in (None, math.inf)
    }
    is_file = isinstance(source, Capture)
    return {
        "type": "start",
        "version": FORMAT_VERSION,
        "sensor": args.name,
        "utc": utc_now(),
        "input": str(args.input) if is_file else source.name,
        "live": not is_file,
        "rate": source.rate_hz,
        "frequency": source.frequency_hz,
        "settings": settings,
        "threshold": round(threshold, 3),
        "model": _model(args.model) if args.detector == "cae" else None,
        "baseline": {"path": str(saved.path), "restored": saved.restored} if saved else None,
        "nrwatch": __version__,
        "metadata": dict(source.about) if is_file else {},
    }


def _model(path: Path | None) -> Record:
    from nrwatch.batch.store import content_digest
    from nrwatch.models.files import DEFAULT_MODEL

    path = path or DEFAULT_MODEL
    return {"name": path.name, "sha256": content_digest(path)}


@contextmanager
def open_sensor(
    args: argparse.Namespace, start: Record, capture: Capture | None
) -> Iterator[Sensor | None]:
    """None if no output was asked for. A run that is interrupted still gets its report."""
    if all(getattr(args, name) is None for name in _OUTPUTS):
        yield None
        return
    from nrwatch.outputs.sensor import Sensor, SensorConfig

    config = SensorConfig(
        log=args.log,
        log_ssbs=args.log_ssbs,
        metrics=args.metrics,
        webhook=args.webhook,
        heartbeat_s=args.heartbeat,
        evidence=args.evidence,
        evidence_quota_bytes=args.evidence_quota,
        evidence_span_s=args.evidence_span,
    )
    papers = _Papers(args.report, args.annotate, capture)
    try:
        with Sensor(config, start, capture, papers.add) as sensor:
            if args.test_alarm:
                sensor.test_alarm()
            yield sensor
    except KeyboardInterrupt:
        papers.write()
        raise
    papers.write()


class _Papers:
    """The report and the annotations, which are written when the run is over."""

    def __init__(self, report: Path | None, annotate: Path | None, capture: Capture | None) -> None:
        self._report, self._annotate, self._capture = report, annotate, capture
        self._incidents: list[Record] = []
        if report:
            from nrwatch.report.page import ReportData

            self._data = ReportData()

    def add(self, records: Sequence[Record]) -> None:
        if self._report:
            self._data.add(records)
        if self._annotate:
            self._incidents += [record for record in records if record["type"] == "incident"]

    def write(self) -> None:
        if self._report:
            self._data.write(self._report)
        if self._annotate and self._capture:
            from nrwatch.io.annotations import write_annotated

            write_annotated(self._capture, self._incidents, self._annotate)
