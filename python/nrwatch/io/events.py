"""Observations and events as plain records, and records as JSON Lines."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np

from nrwatch.detection.events import Event, Verdict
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
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def to_record(item: Observation | Event) -> Record:
    """A dictionary of JSON's own types. A number that is not finite becomes None."""
    if isinstance(item, Observation):
        return _ssb_record(item)
    if isinstance(item, Verdict):
        record = _ssb_record(item.observation)
        record["score"] = _rounded(item.score, 3)
        record["verdict"] = item.verdict
        return record
    return {"type": type(item).__name__.lower(), **_plain(item)}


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
        "drops": 0,  # a file waits for its reader
        "elapsed": round(elapsed_s, 6),
        "msps": round(samples / elapsed_s / 1e6, 3),
        "speed": round(samples / rate_hz / elapsed_s, 4),
    }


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
