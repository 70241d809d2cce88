"""Observations and events as plain records, and records as JSON Lines."""

import bisect
import dataclasses
import json
import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any, TextIO

import numpy as np

from nrwatch.detection.events import Clock, Event, Level, Probe, Verdict
from nrwatch.receiver.types import Observation

Record = dict[str, Any]

FORMAT_VERSION = 1

_MIB_FIELDS = (
    "sfn",
    "half_frame",
    "scs_common_khz",
    "k_ssb_4lsb",
    "k_ssb_msb",
    "dmrs_type_a_pos",
    "coreset0",
    "search_space0",
    "cell_barred",
    "intra_freq_reselection_allowed",
)
_UTC_KEYS = (("time", "utc"), ("start", "start_utc"), ("end", "end_utc"))
_MAX_CLOCKS = 1 << 16
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def to_record(item: Observation | Event) -> Record:
    """A dictionary of JSON's own types. A number that is not finite becomes None."""
    if isinstance(item, Observation):
        return _ssb_record(item)
    if isinstance(item, Verdict):
        record = _ssb_record(item.observation)
        record["score"] = _rounded(item.score, 3)
        record["verdict"] = item.verdict
        record["reason"] = item.reason
        return record
    return {"type": type(item).__name__.lower(), **_plain(item)}


def utc_text(utc_s: float) -> str:
    """ISO 8601, to the microsecond, as SigMF has it."""
    return datetime.fromtimestamp(utc_s, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Recorder:
    """Turns one run's events into records, with UTC where it is known, and counts their types."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._clocks: list[Clock] = []

    def records(self, items: Iterable[Observation | Event]) -> list[Record]:
        records: list[Record] = []
        for item in items:
            if isinstance(item, Clock):
                self._clocks.append(item)
                # An incident may have begun at any of them, so the oldest are only thinned.
                if len(self._clocks) > _MAX_CLOCKS:
                    del self._clocks[1 : _MAX_CLOCKS // 2 : 2]
                if records and records[-1]["type"] == "gap":
                    self.date(records[-1])  # a gap is dated by the first sample after it
            elif not isinstance(item, Level | Probe):
                records.append(self.date(to_record(item)))
        self.counts.update(record["type"] for record in records)
        return records

    def date(self, record: Record) -> Record:
        """The same record, with UTC beside each of its times once a clock has been seen."""
        for key, name in _UTC_KEYS if self._clocks else ():
            if (time_s := record.get(key)) is not None:
                # Records are rounded to a nanosecond.
                after = bisect.bisect(self._clocks, time_s + 1e-9, key=lambda c: c.time_s)
                clock = self._clocks[max(after - 1, 0)]
                record[name] = utc_text(clock.utc_s + time_s - clock.time_s)
        for phase in record.get("phases", ()):
            self.date(phase)
        return record


def summary_record(counts: Counter[str], samples: int, rate_hz: float, elapsed_s: float) -> Record:
    """The last record of a run. `counts` holds how many records there were of each type."""
    return {
        "type": "summary",
        "version": FORMAT_VERSION,
        "samples": samples,
        "duration": samples / rate_hz,
        "ssbs": counts["ssb"],
        "incidents": counts["incident"],
        "outages": counts["outage"],
        "drops": counts["gap"],
        "elapsed": round(elapsed_s, 6),
        "msps": round(samples / elapsed_s / 1e6, 3),
        "speed": round(samples / rate_hz / elapsed_s, 4),
    }


def outage_text(record: Record) -> str:
    """What an outage record means, in a few words."""
    if record["cause"] == "input":
        return "the input went quiet"
    return "no cell was found" if record["pci"] is None else f"PCI {int(record['pci'])} went quiet"


def jammer_text(record: Record) -> str:
    """The kind and strength in an alarm, an incident or a phase, in a few words."""
    sjr = "unknown" if record["sjr_db"] is None else f"{record['sjr_db']:+.1f} dB"
    return f"{record['kind']}, SJR {sjr}"


def write_records(stream: TextIO, records: Iterable[Record]) -> None:
    """Write whole lines and flush them, so that a live reader is never kept waiting."""
    stream.write("".join(_encode(record) + "\n" for record in records))
    stream.flush()


def _ssb_record(ssb: Observation) -> Record:
    mib = ssb.mib
    return {
        "type": "ssb",
        "sample": int(ssb.sample),
        "time": _rounded(ssb.time_s, 9),
        "pci": int(ssb.pci),
        "ssb_index": int(ssb.ssb_index),
        "ssb_offset": _rounded(ssb.ssb_offset_hz, 1),
        "scs": int(ssb.scs_hz),
        "cfo": _rounded(ssb.cfo_hz, 1),
        "snr_db": _rounded(ssb.snr_db, 2),
        "rsrp_db": _rounded(10 * math.log10(ssb.signal_power), 2) if ssb.signal_power > 0 else None,
        "period": _rounded(ssb.period_s, 6) or None,
        "found": bool(ssb.found),
        "crc_ok": mib is not None,
        "sfn": None if mib is None else mib.sfn,
        "mib": None if mib is None else {name: getattr(mib, name) for name in _MIB_FIELDS},
    }


def _rounded(value: float, digits: int) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def _plain(value: Any) -> Any:
    """Records give times in seconds and frequencies in hertz, without saying so in each name."""
    if dataclasses.is_dataclass(value):
        return {
            field.name.removesuffix("_s").removesuffix("_hz"): _plain(getattr(value, field.name))
            for field in dataclasses.fields(value)
        }
    if isinstance(value, tuple | list):
        return [_plain(element) for element in value]
    if isinstance(value, np.generic):
        value = value.item()
    return _rounded(value, 9) if isinstance(value, float) else value
