"""One run of the detector, gathered from its records in bounded memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from nrwatch.io.events import Record, outage_text
from nrwatch.report.finding import SEVERITIES
from nrwatch.report.incidents import Episode, parse_utc, read_episode
from nrwatch.report.log import optional, quantity
from nrwatch.report.timeline import Timeline

_USUAL_PERIOD_S = 0.02  # TS 38.213, 4.1
_LONGEST_PERIOD_S = 0.16
_LONGEST_BEAT_S = 10.0  # unless the settings say otherwise
_JUDGED = ("clear", "unsure", "jammed")
_LAYER = dict.fromkeys(_JUDGED, "watched") | {"learning": "learning"}
_DOUBT_SSBS = 8  # the share that is unsure is averaged over about so many
_REASONS = {
    "gain": "a change of the radio's gain",
    "traffic": "another cell's signal",
    "impulse": "impulses from machinery",
    "distortion": "clipping or imperfect cancellation",
}
_MOST_CELLS = 256
_MOST_FAULTS = 50
_DISORDER_S = 0.2  # one beam's SSBs may come a little out of order
_HELD_S = 10.0  # and a new beam's much more, being held back while it is learnt


@dataclass(slots=True)
class Cell:
    beams: dict[int, float] = field(default_factory=dict)  # when each was last found
    readings: int = 0
    snr_db_sum: float = 0.0
    rsrp_db_sum: float = 0.0


@dataclass(frozen=True, slots=True)
class Fault:
    type: str  # outage, gap or clipping
    start_s: float
    length_s: float | None
    detail: str


def _cell_key(reading: Record) -> tuple[float, int, int]:
    return quantity(reading["ssb_offset"]), int(quantity(reading["scs"])), int(reading["pci"])


class Run:
    """`totals` holds counts, and seconds under names that end in _s."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.about: Record = {}  # the start record
        self.rate_hz: float | None = None
        self.centre_hz: float | None = None
        self.began_utc: datetime | None = None
        self.threshold: float | None = None
        self.complete = False
        self.end_s = 0.0
        self.cursor_s = 0.0  # the time of the last SSB or heartbeat
        self.timeline = Timeline()
        self.cells: dict[tuple[float, int, int], Cell] = {}  # by offset, spacing and PCI
        self.incidents: list[Episode] = []
        self.open: Episode | None = None
        self.faults: list[Fault] = []
        self.totals: dict[str, float] = defaultdict(int)
        self.reasons: dict[str, float] = defaultdict(int)  # SSBs that were let off for each
        self._doubt = 0.0  # the share of the latest SSBs that were unsure
        self._tuned_hz: float | None = None
        self._claimed_s = self._unsure_s = self._beat_s = 0.0
        self._beat_utc: datetime | None = None

    def add(self, record: Record, listed: bool) -> None:
        """An incident that is not `listed` is only counted. Unknown types are passed over."""
        match record["type"]:
            case "start":
                self._describe(record)
            case "ssb":
                self._ssb(record)
            case "heartbeat":
                self._heartbeat(record)
            case "alarm" | "update" | "incident":
                self._episode(record, listed)
            case "outage" | "clipping":
                self._stretch(record)
            case "gap":
                self._gap(record)
            case "summary":
                if not self.about and record.get("run"):
                    self._describe(record["run"])
                self.end_s = max(self.end_s, quantity(record["duration"]))
                self.complete = True

    def ends_before(self, record: Record) -> bool:
        """Whether `record` belongs to a new run."""
        if self.complete or record["type"] == "start":
            return True
        if self.about or record["type"] != "ssb":
            return False
        # Saved --json output has no start record: after a failed run, time just goes back.
        beams = self.cells.get(_cell_key(record), Cell()).beams
        last_s = beams.get(int(record["ssb_index"]), self.cursor_s - _HELD_S)
        return quantity(record["time"]) < last_s - _DISORDER_S

    @property
    def beat_interval_s(self) -> float:
        return quantity((self.about.get("settings") or {}).get("heartbeat") or _LONGEST_BEAT_S)

    def tally(self) -> dict[str, float]:
        """The totals so far, with the time spent each way and any alarm that is still open."""
        totals = Counter(self.totals)
        for _, _, spent in self.timeline.bins(self.end_s):
            totals.update({f"{k}_s": spent[k] for k in ("watched", "learning", "unwatched")})
        totals.update(
            {"runs": 1, "duration_s": self.end_s, "cells": len(self.cells)}
            | {"unfinished": not self.complete, "open": self.open is not None}
        )
        return totals  # type: ignore[return-value]

    def _describe(self, start: Record) -> None:
        self.about = dict(start)
        self.threshold = optional(start.get("threshold"))
        self.rate_hz = optional(start.get("rate"))
        self.centre_hz = self._tuned_hz = optional(start.get("frequency"))
        self.began_utc = parse_utc(start.get("utc"))

    def _advance(self, time: object) -> float:
        self.cursor_s = quantity(time)
        self.end_s = max(self.end_s, self.cursor_s)
        return self.cursor_s

    def _ssb(self, ssb: Record) -> None:
        time_s = self._advance(ssb["time"])
        self.totals["ssbs"] += 1
        if ssb["found"]:
            self._see(ssb, [ssb["ssb_index"]])
        verdict = ssb.get("verdict", "")
        if verdict in _JUDGED:
            self._count(1, verdict == "unsure", {ssb["reason"]: 1} if ssb.get("reason") else {})
            self._doubt += ((verdict == "unsure") - self._doubt) / _DOUBT_SSBS
        if layer := _LAYER.get(verdict):
            # An SSB speaks for half a period either way, where no other beam's already has.
            half_s = (optional(ssb["period"]) or _USUAL_PERIOD_S) / 2
            joined = time_s - half_s < self._claimed_s + half_s / 10
            stretch = self._claimed_s if joined else time_s - half_s, time_s + half_s
            self.timeline.add(layer, *stretch)
            if layer == "watched" and self._doubt > 0.5:
                self._unsure(*stretch)
            self._claimed_s = max(self._claimed_s, time_s + half_s)
        if layer == "watched" and ssb["score"] is not None:
            self.timeline.add_score(time_s, quantity(ssb["score"]))

    def _heartbeat(self, beat: Record) -> None:
        since_s, since_utc = self._beat_s, self._beat_utc
        self._beat_s, self._beat_utc = self._advance(beat["time"]), parse_utc(beat.get("utc"))
        if self._beat_s == since_s and since_utc and self._beat_utc:
            self.totals["stalled_s"] += max((self._beat_utc - since_utc).total_seconds(), 0)
        if self.totals["ssbs"]:  # they tell the same, more finely
            return
        for cell in beat["cells"]:
            self._see(cell, cell["beams"])
        counts = {verdict: quantity(count) for verdict, count in beat["verdicts"].items()}
        # After a rotation or lost lines, a heartbeat does not speak for all the time before it.
        interval_s = self.beat_interval_s
        if self._beat_s - since_s > 1.5 * max(interval_s, _LONGEST_BEAT_S):
            since_s = self._beat_s - interval_s
        # SSBs that were held back are counted by a later heartbeat than the one for their time.
        if (first_s := optional(beat.get("first_ssb"))) is not None:
            since_s = min(since_s, first_s)
        each_s = min((self._beat_s - since_s) / (sum(counts.values()) or 1), _LONGEST_PERIOD_S)
        learnt_s = since_s + each_s * counts.get("learning", 0)
        judged, unsure = sum(counts.get(each, 0) for each in _JUDGED), counts.get("unsure", 0)
        self._count(judged, unsure, beat.get("reasons") or {})
        self.timeline.add("learning", since_s, learnt_s)
        self.timeline.add("watched", learnt_s, learnt_s + each_s * judged)
        if unsure > judged / 2:
            self._unsure(learnt_s, learnt_s + each_s * judged)
        if judged and beat.get("score_max") is not None:
            self.timeline.add_score((since_s + self._beat_s) / 2, quantity(beat["score_max"]))

    def _count(self, judged: float, unsure: float, reasons: Record) -> None:
        self.totals["judged"] += judged
        self.totals["unsure"] += unsure
        for reason in reasons.keys() & _REASONS.keys():
            self.reasons[_REASONS[reason]] += quantity(reasons[reason])

    def _unsure(self, start_s: float, end_s: float) -> None:
        """A stretch of watched time in which most SSBs were unsure."""
        self.timeline.add("unsure", start_s, end_s)
        self.totals["unsure_s"] += max(end_s - max(start_s, self._unsure_s), 0.0)
        self._unsure_s = max(self._unsure_s, end_s)

    def _see(self, reading: Record, beams: list[int]) -> None:
        key = _cell_key(reading)
        if key not in self.cells and len(self.cells) == _MOST_CELLS:
            return
        cell = self.cells.setdefault(key, Cell())
        cell.beams.update(dict.fromkeys(map(int, beams), self.cursor_s))
        if reading["snr_db"] is not None and reading["rsrp_db"] is not None:
            cell.readings += 1
            cell.snr_db_sum += quantity(reading["snr_db"])
            cell.rsrp_db_sum += quantity(reading["rsrp_db"])

    def _episode(self, record: Record, listed: bool) -> None:
        episode = read_episode(record, int(self.totals["incidents"]) + 1, self._tuned_hz, listed)
        if self.open and self.open.number != episode.number:  # its incident's line was lost
            self.totals["open"] += 1
            self.incidents += [self.open] if listed else []
        if episode.severity in SEVERITIES:
            self.totals[episode.severity] = 1
        if episode.end_s is None:
            self.open = episode
            self.end_s = max(self.end_s, quantity(record["time"]))
            return
        self.open = None
        self.end_s = max(self.end_s, episode.end_s)
        self.totals["incidents"] += 1
        self.totals["cut_short"] += episode.cut_short
        self.totals["jammed_s"] += episode.end_s - episode.start_s
        self.timeline.add("jammed", episode.start_s, episode.end_s)
        self.incidents += [episode] if listed else []

    def _stretch(self, record: Record) -> None:
        start_s, end_s = quantity(record["start"]), quantity(record["end"])
        self.end_s = max(self.end_s, end_s)
        if record["type"] == "clipping":
            detail = f"Up to {quantity(record['share']):.1%} of values at full scale"
        else:
            text = outage_text(record)
            detail = text[0].upper() + text[1:]
        # While one cell of several is out, the others are still watched.
        if record["type"] == "outage" and (record["pci"] is None or len(self.cells) < 2):
            self.timeline.add("blind", start_s, end_s)
        self._fault(Fault(record["type"], start_s, end_s - start_s, detail))

    def _gap(self, gap: Record) -> None:
        self._tuned_hz = optional(gap.get("frequency")) or self._tuned_hz
        detail = str(gap["cause"]).capitalize()
        if gap["cause"] == "retune" and self._tuned_hz:
            detail += f" to {self._tuned_hz / 1e6:.3f} MHz"
        resumed_s = quantity(gap["time"])
        self.end_s = max(self.end_s, resumed_s)
        self._fault(Fault("gap", resumed_s, optional(gap.get("lost")), detail))

    def _fault(self, fault: Fault) -> None:
        self.totals[fault.type] += 1
        self.totals[f"{fault.type}_s"] += fault.length_s or 0.0
        # Stream time counts only the samples that arrived, so what a gap lost takes up none.
        drawn_s = 0.0 if fault.type == "gap" else fault.length_s or 0.0
        self.timeline.add("fault", fault.start_s, fault.start_s + max(drawn_s, 1e-4))
        if len(self.faults) < _MOST_FAULTS:
            self.faults.append(fault)
