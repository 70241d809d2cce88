"""Verdicts into incidents, with persistence to open one and hysteresis to close it."""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from nrwatch.detection.events import Alarm, Event, Incident
from nrwatch.detection.evidence import BeamKey, Evidence, beam_key
from nrwatch.detection.kinds import Hit
from nrwatch.receiver.types import Observation

VOTES, WINDOW = 3, 12  # an incident opens when a beam is jammed in 3 of its last 12 SSBs
_HOLD_S = 0.25  # it closes after this long with no jammed SSB
_LONGEST_HOLD_S = 0.8
_SOLID_RISE = 2.0
_FITFUL = 2.5  # the strongest hit over the weakest, for a jammer that may soon miss many SSBs
_FALSE_PSS_S = 0.6  # the same two, for a false PSS between the SSBs


@dataclass(slots=True)
class _Episode:
    start_s: float
    last_s: float
    period_s: float
    hold_s: float = _HOLD_S
    evidence: Evidence = field(default_factory=Evidence)
    recent: dict[BeamKey, deque[float]] = field(default_factory=dict)  # the levels of the last hits

    def extend(self, observation: Observation, gap_s: float) -> None:
        self.period_s = observation.period_s
        # A pulsed or swept jammer misses some SSBs. The longer its gaps, the longer the wait.
        self.hold_s = max(self.hold_s, min(8 * gap_s, _LONGEST_HOLD_S), 2.5 * self.period_s)
        self.last_s = max(self.last_s, observation.time_s)

    def add(self, hit: Hit) -> None:
        began = hit.observation.time_s - (hit.missed + 1) * hit.observation.period_s > self.start_s
        hit.missed = hit.missed if began else 0
        self.extend(hit.observation, hit.missed * hit.observation.period_s)
        self.evidence.add(hit)
        levels = self.recent.setdefault(beam_key(hit.observation), deque(maxlen=WINDOW))
        # The first hit and this one are left out: the jammer may have been on for part of them.
        if levels and max(levels) > _FITFUL * min(levels):
            self.hold_s = max(self.hold_s, _LONGEST_HOLD_S)
        if began:
            levels.append(hit.power)

    def add_false_pss(self, observation: Observation) -> None:
        self.extend(observation, 0.0)
        self.hold_s = max(self.hold_s, _FALSE_PSS_S)
        self.evidence.add_false_pss(observation)


@dataclass(frozen=True, slots=True)
class _Run:
    """Hits with no clean SSB among them."""

    hits: list[Hit]
    sure: int  # how many of them left no doubt


@dataclass(slots=True)
class _History:
    recent: deque[_Run | None] = field(default_factory=lambda: deque(maxlen=WINDOW))
    deferred: list[Hit] = field(default_factory=list)
    missed: int = 0

    def end_run(self, sure: int) -> _Run:
        run, self.deferred = _Run(self.deferred, sure), []
        run.hits[0].missed, self.missed = self.missed, 0
        self.recent.append(run)
        return run


def _is_solid(hit: Hit) -> bool:
    return hit.observation.found and hit.comparison.ratio > _SOLID_RISE


class Incidents:
    """One episode at a time, whichever cells and beams it hits."""

    def __init__(self) -> None:
        self._beams: dict[BeamKey, _History] = defaultdict(_History)
        self._baits: deque[Observation] = deque(maxlen=VOTES)
        self._episode: _Episode | None = None
        self._number = 0

    def under_way(self, observation: Observation) -> bool:
        """Whether this beam's last SSB was part of an open incident."""
        recent = self._beams[beam_key(observation)].recent
        return self._episode is not None and bool(recent) and recent[-1] is not None

    def forget(self, key: BeamKey) -> None:
        self._beams.pop(key, None)

    def clean(self, observation: Observation, unmoved: bool) -> None:
        """`unmoved` says that it is clean by the baseline that the SSBs before it failed."""
        history = self._beams[beam_key(observation)]
        doubted = history.deferred
        if unmoved and any(_is_solid(hit) for hit in doubted):
            run = history.end_run(0)  # no step in gain, then, but perhaps a pulse
            if self._episode:
                for hit in run.hits:
                    self._episode.add(hit)
        history.recent.append(None)
        history.missed += 1 + len(history.deferred)
        history.deferred = []

    def defer(self, hit: Hit) -> None:
        """A hit that counts only if sure ones follow, with no clean SSB between."""
        deferred = self._beams[beam_key(hit.observation)].deferred
        deferred.append(hit)
        del deferred[1:-50]

    def jammed(self, hit: Hit, since_s: float | None = None) -> list[Event]:
        """`since_s` is when the jamming began, if that was before the beam could be judged."""
        history = self._beams[beam_key(hit.observation)]
        history.deferred.append(hit)
        return self._count(history, 1, since_s)

    def confirm(self, observation: Observation, count: int) -> list[Event]:
        """So many of this beam's hits since its last clean SSB were jammed beyond doubt."""
        history = self._beams[beam_key(observation)]
        while not self._episode and history.recent and (run := history.recent[-1]):
            history.recent.pop()
            history.deferred, history.missed = run.hits + history.deferred, run.hits[0].missed
        if count < VOTES:
            del history.deferred[:-count]
        return self._count(history, count, None) if history.deferred else []

    def _count(self, history: _History, sure: int, since_s: float | None) -> list[Event]:
        new = history.end_run(sure).hits
        if self._episode:
            for each in new:
                self._episode.add(each)
            return []
        runs = [run for run in history.recent if run]
        # One odd SSB must not turn a run of doubtful ones into an incident.
        if sum(r.sure for r in runs) < 2 or sum(len(r.hits) for r in runs if r.sure) < VOTES:
            return []
        hits = [hit for run in runs for hit in run.hits]
        strongest = max(each.comparison.ratio for each in hits)
        # A lone and far weaker hit some way ahead of the rest was probably chance.
        if hits[1].missed > 2 and hits[0].comparison.ratio < max(strongest / 10, 1.5):
            del hits[0]
        episode = self._begin(hits[0].observation, since_s)
        for each in hits:
            episode.add(each)
        return self._alarm(episode, new[-1].observation.time_s)

    def false_pss(self, observation: Observation) -> list[Event]:
        """The search saw a lone PSS shortly before this SSB."""
        self._baits.append(observation)
        if self._episode:
            self._episode.add_false_pss(observation)
            return []
        if len(self._baits) < VOTES or observation.time_s - self._baits[0].time_s > _FALSE_PSS_S:
            return []
        episode = self._begin(self._baits[0])
        for each in self._baits:
            episode.add_false_pss(each)
        return self._alarm(episode, observation.time_s)

    def _begin(self, first: Observation, since_s: float | None = None) -> _Episode:
        # It came on at some time since the SSB before.
        start_s = max((first.time_s if since_s is None else since_s) - first.period_s / 2, 0.0)
        self._number += 1
        self._episode = _Episode(start_s, first.time_s, first.period_s)
        return self._episode

    def _alarm(self, episode: _Episode, now_s: float) -> list[Event]:
        found = episode.evidence.summary()
        return [Alarm(episode.start_s, now_s, found.kind, found.sjr_db, found.cells, self._number)]

    def tick(self, now_s: float, final: bool = False) -> list[Event]:
        """Close the episode if it is over, or if the stream is."""
        episode = self._episode
        if episode is None or not (final or now_s > episode.last_s + episode.hold_s):
            return []
        self._episode = None
        self._beams.clear()
        self._baits.clear()
        cut_short = now_s < episode.last_s + 1.5 * episode.period_s
        end_s = now_s if cut_short else episode.last_s + episode.period_s / 2
        found = episode.evidence.summary()
        return [
            Incident(
                start_s=episode.start_s,
                end_s=end_s,
                kind=found.kind,
                sjr_db=found.sjr_db,
                cells=found.cells,
                low_hz=found.low_hz,
                high_hz=found.high_hz,
                pbch_ok=found.pbch_ok,
                number=self._number,
                pictures=episode.evidence.pictures(),
            )
        ]
