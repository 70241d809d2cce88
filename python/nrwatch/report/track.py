"""One run in one log, reduced to what a fleet's page needs and placed in UTC."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from nrwatch.io.events import Record
from nrwatch.report.finding import doubtful
from nrwatch.report.incidents import parse_utc, read_episode
from nrwatch.report.log import optional, quantity
from nrwatch.report.run import Run
from nrwatch.report.timeline import Timeline

Stretch = tuple[float, float]  # start and end, in seconds

_JITTER_S = 0.25  # a heartbeat's clock is read a little after its samples came
_UTC_RANGE_S = (-2e9, 1e11)  # well inside what a datetime holds


@dataclass(frozen=True, slots=True)
class Hit:
    """An incident. One that is not `closed` lasted at least until `end_s`."""

    run: tuple[str, str]  # the same in every file that holds a part of the run
    start_s: float
    end_s: float
    closed: bool
    kind: str = "Unclassified"
    sjr_db: float | None = None
    power_db: float | None = None  # of the jammer, per resource element
    severity: str | None = None
    phases: int = 0
    cut_short: bool = False

    @property
    def whole(self) -> bool:
        """Whether the jamming is known to have ended at `end_s`."""
        return self.closed and not self.cut_short


@dataclass(frozen=True, slots=True)
class Track:
    """Times are POSIX seconds if `dated`, and otherwise from the start of the input."""

    name: str
    dated: bool
    live: bool
    stopped: bool
    beat_s: float
    state: str  # of the last heartbeat
    heard: Stretch
    layers: dict[str, list[Stretch]]  # watched, unsure, learning and blind
    hits: list[Hit]
    doubtful: bool  # whether many of its SSBs were unsure


class _Stretches(Timeline):
    """Keeps a run's stretches whole, since its clock is known only when all are read."""

    def __init__(self) -> None:
        super().__init__()
        self.kept: dict[str, list[Stretch]] = defaultdict(list)

    def add(self, layer: str, start_s: float, end_s: float) -> None:
        kept = self.kept[layer]
        if kept and kept[-1][0] <= start_s <= kept[-1][1] + 1e-6:
            kept[-1] = kept[-1][0], max(kept[-1][1], end_s)
        elif end_s > start_s:
            kept.append((max(start_s, 0.0), end_s))

    def add_score(self, time_s: float, score: float) -> None:
        """A fleet's page draws no scores."""


class Tracker:
    """Takes one run's records. `source` names a batch's recording, and `file` the log."""

    def __init__(self, source: str | None, file: str) -> None:
        self.run = Run(0)
        self.run.timeline = self._stretches = _Stretches()
        self._source, self._file = source, file
        self._clocks: list[tuple[float, float]] = []  # from this time on, UTC is so much more
        self._beats: Stretch | None = None  # the first and last, by the system clock
        self._levels: dict[tuple[int, float, int | None], float] = {}  # PCI, offset, beam
        self._hits: list[tuple[Hit, float | None]] = []  # each with its own start in UTC
        self._state, self._stopped = "lost", False

    def add(self, record: Record) -> None:
        self.run.add(record, listed=False)
        self._read_clock(record)
        match record["type"]:
            case "heartbeat":
                self._heartbeat(record)
            case "ssb" if record["found"]:
                self._note_level(record, int(record["ssb_index"]), record.get("verdict"))
            case "alarm" | "update" | "incident":
                self._episode(record)
            case "summary" | "stop":
                self._stopped = True

    def finish(self) -> Track:
        about, live = self.run.about, self.run.about.get("live") is True
        # A recording's start record tells when it was analysed, not when it was made.
        if live and not self._clocks and self.run.began_utc:
            self._clocks.append((0.0, self.run.began_utc.timestamp()))
        dated = bool(self._clocks)
        self._clocks = self._clocks or [(0.0, 0.0)]
        layers = {
            layer: [part for each in self._stretches.kept[layer] for part in self._place(*each)]
            for layer in ("watched", "unsure", "learning", "blind")
        }
        # A recording that was analysed twice still holds each incident once.
        run = (
            str((not live and about.get("input")) or about.get("utc") or self._file),
            self._source or "",
        )
        hits = []
        for hit, own_s in self._hits:
            parts = list(self._place(hit.start_s, hit.end_s))
            start_s = parts[0][0] if own_s is None else own_s
            end_s = start_s + max(parts[-1][1] - parts[0][0], 0.0)
            hits.append(replace(hit, run=run, start_s=start_s, end_s=end_s))
        stretches = [each for layer in layers.values() for each in layer]
        stretches += [(hit.start_s, hit.end_s) for hit in hits]
        beats = None if about.get("live") is False else self._beats
        stretches += [beats] if beats else self._place(0.0, self.run.end_s)
        heard = min(map(min, stretches)), max(map(max, stretches))
        if dated and not _UTC_RANGE_S[0] < heard[0] <= heard[1] < _UTC_RANGE_S[1]:
            raise ValueError("its times are out of range")
        state = "jammed" if hits and not hits[-1].closed and self.run.open else self._state
        name = self._source or str(about.get("sensor") or self._file)
        beat_s, doubted = self.run.beat_interval_s, doubtful(self.run.totals)
        return Track(name, dated, live, self._stopped, beat_s, state, heard, layers, hits, doubted)

    def _read_clock(self, record: Record) -> None:
        """Live input goes by its heartbeats, which come even when no sample does."""
        recorded = self.run.about.get("live") is False
        steps = record["type"] == "heartbeat" or (recorded and record["type"] == "gap")
        if not steps and (self._beats or record["type"] == "start"):
            return
        for key, name in (("start", "start_utc"), ("time", "utc"), ("end", "end_utc")):
            if moment := parse_utc(record.get(name)):
                time_s, utc_s = quantity(record[key]), moment.timestamp()
                if record["type"] == "heartbeat":
                    self._beats = (self._beats or (utc_s,))[0], utc_s
                last_s, lead_s = self._clocks[-1] if self._clocks else (time_s, None)
                if lead_s is None or abs(utc_s - time_s - lead_s) > _JITTER_S:
                    self._clocks.append((max(time_s, last_s), utc_s - time_s))

    def _place(self, start_s: float, end_s: float) -> Iterator[Stretch]:
        """A stretch of the stream in UTC, in parts where a stall or a gap moved the clock."""
        index = max(bisect_right(self._clocks, start_s, key=lambda each: each[0]) - 1, 0)
        while index + 1 < len(self._clocks) and (edge_s := self._clocks[index + 1][0]) < end_s:
            yield start_s + self._clocks[index][1], edge_s + self._clocks[index][1]
            start_s, index = edge_s, index + 1
        yield start_s + self._clocks[index][1], end_s + self._clocks[index][1]

    def _heartbeat(self, beat: Record) -> None:
        self._state = str(beat.get("state", "lost"))
        for cell in beat["cells"]:
            self._note_level(cell, None, self._state)
        if self._state == "jammed":
            time_s = self.run.cursor_s
            if not self._hits or self._hits[-1][0].closed:  # the alarm was rotated away, or lost
                since_s = max(time_s - self.run.beat_interval_s, 0.0)
                severity = str(beat["severity"]) if beat.get("severity") else None
                self._hits.append((Hit(("", ""), since_s, time_s, False, severity=severity), None))
            hit, own_s = self._hits[-1]
            self._hits[-1] = replace(hit, end_s=max(hit.end_s, time_s)), own_s

    def _note_level(self, reading: Record, beam: int | None, state: str | None) -> None:
        """A jammer spoils the estimate of a cell's power, so a clean reading is kept."""
        key = int(reading["pci"]), quantity(reading["ssb_offset"]), beam
        level_db = optional(reading["rsrp_db"])
        if level_db is not None and (state not in ("jammed", "unsure") or key not in self._levels):
            self._levels[key] = level_db

    def _episode(self, record: Record) -> None:
        episode = read_episode(record, 0, None, drawn=False)
        levels = []
        for cell in record["cells"]:
            place = int(cell["pci"]), quantity(cell["ssb_offset"])
            keys = [(*place, beam) for beam in cell["beams"] if (*place, beam) in self._levels]
            levels += [self._levels[key] for key in keys or [(*place, None)] if key in self._levels]
        power_db = max(levels) - episode.sjr_db if levels and episode.sjr_db is not None else None
        closed = episode.end_s is not None
        end_s = quantity(record["end" if closed else "time"])
        hit = Hit(("", ""), episode.start_s, end_s, closed, episode.kind, episode.sjr_db, power_db)
        hit = replace(
            hit, severity=episode.severity, phases=len(episode.phases), cut_short=episode.cut_short
        )
        if self._hits and not (last := self._hits[-1][0]).closed and last.end_s >= hit.start_s:
            self._hits.pop()  # its own alarm
        self._hits.append((hit, episode.start_utc.timestamp() if episode.start_utc else None))
