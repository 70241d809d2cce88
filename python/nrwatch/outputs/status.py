"""What the sensor sees now, and its heartbeats."""

import time
from collections import Counter, deque

from nrwatch.io.events import Record, utc_text

STATES = ("learning", "clear", "unsure", "jammed", "lost", "no_input")
_STALL_S = 2.0  # of wall time with no sample
_FRESH_S = 1.0  # of stream: an older verdict says nothing of the present
_FORGET_S = 10.0
_MOST_FRESH = 4096  # SSBs


def utc_now() -> str:
    return utc_text(time.time())


class Status:
    """One thread feeds it. Others may read it, and so see a stall even of that thread."""

    def __init__(self, rate_hz: float, held_s: float | None = None) -> None:
        """`held_s` is the time at a recording's start in which the detector holds verdicts back."""
        self.samples = 0
        self.counts: Counter[str] = Counter()  # of records, by type
        self.verdicts: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.gaps: Counter[str] = Counter()  # by cause
        self.alarm: Record | None = None  # of the open incident, or its latest update
        self.last_incident: Record | None = None  # or `alarm`, while it is open
        self._rate_hz = rate_hz
        self._moved_s = -_STALL_S + time.monotonic()
        self._offset_s = 0.0  # of the records' times from the samples counted
        self._beams: dict[tuple[int, float, int, int], Record] = {}  # the last SSB of each
        self._judged: deque[tuple[float, str]] = deque(maxlen=_MOST_FRESH)  # times and verdicts
        if held_s is not None:
            self._judged.append((held_s, "learning"))
        self._verdicts_told: Counter[str] = Counter()
        self._reasons_told: Counter[str] = Counter()
        self._first_s: float | None = None
        self._score_max: float | None = None
        self._clipped = 0.0

    @property
    def time_s(self) -> float:
        return self.samples / self._rate_hz + self._offset_s

    @property
    def stalled(self) -> bool:
        return time.monotonic() - self._moved_s >= _STALL_S

    @property
    def state(self) -> str:
        """One of STATES. It is "clear" only while SSBs keep being judged so."""
        if self.stalled:
            return "no_input"
        if self.alarm:
            return "jammed"
        since_s = self.time_s - _FRESH_S
        fresh = Counter(verdict for time_s, verdict in self._judged.copy() if time_s > since_s)
        if fresh["unsure"] > fresh["clear"]:
            return "unsure"
        return next((verdict for verdict in ("clear", "learning") if fresh[verdict]), "lost")

    def advance(self, samples: int) -> None:
        if samples > self.samples:
            self.samples, self._moved_s = samples, time.monotonic()

    def add(self, record: Record) -> None:
        kind = "test_alarm" if record.get("test") else record["type"]
        self.counts[kind] += 1
        if kind == "ssb":
            self._add_ssb(record)
        elif kind in ("alarm", "update", "incident"):
            self.alarm, self.last_incident = None if kind == "incident" else record, record
        elif kind == "gap":
            self.gaps[record["cause"]] += 1
            self._rate_hz = record["rate"]
            self._offset_s = record["time"] - record["sample"] / self._rate_hz

    def clip(self, share: float) -> None:
        """`share` of an SSB's values were at full scale."""
        self._clipped = max(self._clipped, share)

    def cells(self) -> list[Record]:
        """Those heard lately, each with the level of its strongest beam."""
        cells: dict[tuple[int, float, int], list[Record]] = {}
        for key, ssb in sorted(self._beams.copy().items()):
            if self.time_s - ssb["time"] < _FRESH_S and not self.stalled:
                cells.setdefault(key[:3], []).append(ssb)
        return [_cell(ssbs) for ssbs in cells.values()]

    def heartbeat(self, utc: str | None) -> Record:
        """What it says of SSBs and clipping is since the last one. `drops` is in all."""
        verdicts = self.verdicts - self._verdicts_told
        record = {
            "type": "heartbeat",
            "time": round(self.time_s, 6),
            "utc": utc,
            "state": self.state,
            "severity": self.alarm.get("severity") if self.alarm else None,
            "ssbs": verdicts.total(),
            "first_ssb": self._first_s,
            "verdicts": dict(verdicts),
            "reasons": dict(self.reasons - self._reasons_told),
            "score_max": self._score_max,
            "drops": self.counts["gap"],
            "clipped": round(self._clipped, 6),
            "cells": self.cells(),
        }
        self._verdicts_told, self._score_max, self._clipped = self.verdicts.copy(), None, 0.0
        self._reasons_told, self._first_s = self.reasons.copy(), None
        self._beams = {
            key: ssb for key, ssb in self._beams.items() if self.time_s - ssb["time"] < _FORGET_S
        }
        return record

    def _add_ssb(self, ssb: Record) -> None:
        self.verdicts[ssb["verdict"]] += 1
        if reason := ssb.get("reason"):
            self.reasons[reason] += 1
        self._judged.append((ssb["time"], ssb["verdict"]))
        self._first_s = ssb["time"] if self._first_s is None else min(self._first_s, ssb["time"])
        if ssb["score"] is not None and ssb["verdict"] in ("clear", "unsure", "jammed"):
            highest = self._score_max
            self._score_max = ssb["score"] if highest is None else max(highest, ssb["score"])
        if ssb["found"]:
            self._beams[ssb["pci"], ssb["ssb_offset"], ssb["scs"], ssb["ssb_index"]] = ssb


def _cell(ssbs: list[Record]) -> Record:
    levels = {
        name: max((ssb[name] for ssb in ssbs if ssb[name] is not None), default=None)
        for name in ("snr_db", "rsrp_db")
    }
    identity = {name: ssbs[0][name] for name in ("pci", "ssb_offset", "scs")}
    return {**identity, "beams": [ssb["ssb_index"] for ssb in ssbs], **levels}
