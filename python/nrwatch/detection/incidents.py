"""Verdicts into incidents, with persistence to open one and hysteresis to close it."""

from collections import deque
from dataclasses import dataclass, field

from nrwatch.detection.events import Alarm, Event, Incident
from nrwatch.detection.evidence import Evidence, Hit
from nrwatch.receiver.types import Observation

BeamKey = tuple[float, int, int, int]  # SSB offset, spacing, PCI and SSB index

VOTES, WINDOW = 3, 10  # an incident opens when a beam is jammed in 3 of its last 10 SSBs
_HOLD_S = 0.25  # it closes after this long with no jammed SSB
_LONGEST_HOLD_S = 1.0


def beam_key(observation: Observation) -> BeamKey:
    return observation.ssb_offset_hz, observation.scs_hz, observation.pci, observation.ssb_index


@dataclass(slots=True)
class _Episode:
    start_s: float
    last_s: float
    period_s: float
    hold_s: float = _HOLD_S
    evidence: Evidence = field(default_factory=Evidence)

    def add(self, hit: Hit) -> None:
        time_s, self.period_s = hit.observation.time_s, hit.observation.period_s
        # A pulsed or swept jammer misses some SSBs. The longer its gaps, the longer the wait.
        gaps_s = min(5 * (time_s - self.last_s), _LONGEST_HOLD_S)
        self.hold_s = max(self.hold_s, gaps_s if hit.after_gap else 0.0, 2.5 * self.period_s)
        self.last_s = max(self.last_s, time_s)
        self.evidence.add(hit)


class Incidents:
    """One episode at a time, whichever cells and beams it hits."""

    def __init__(self) -> None:
        self._recent: dict[BeamKey, deque[Hit | None]] = {}
        self._backlog: dict[BeamKey, list[Hit]] = {}  # hits that wait on a gain step's verdict
        self._episode: _Episode | None = None

    @property
    def open(self) -> bool:
        return self._episode is not None

    def forget(self, key: BeamKey) -> None:
        self._recent.pop(key, None)
        self._backlog.pop(key, None)

    def clean(self, observation: Observation) -> None:
        key = beam_key(observation)
        self._backlog.pop(key, None)
        self._recent.setdefault(key, deque(maxlen=WINDOW)).append(None)

    def defer(self, hit: Hit) -> None:
        """A hit that counts only if the beam's next SSB is a hit too."""
        backlog = self._backlog.setdefault(beam_key(hit.observation), [])
        backlog.append(hit)
        del backlog[1:-100]

    def jammed(self, hit: Hit) -> list[Event]:
        key = beam_key(hit.observation)
        recent = self._recent.setdefault(key, deque(maxlen=WINDOW))
        hit.after_gap = bool(recent) and recent[-1] is None
        earlier = [h for h in recent if h]
        new = [*self._backlog.pop(key, ()), hit]
        recent.extend(new)
        if self._episode:
            for each in new:
                self._episode.add(each)
            return []
        if len(earlier) + len(new) < VOTES:
            return []

        hits = earlier + new
        first = hits[0].observation
        # It came on at some time since the SSB before.
        start_s = max(first.time_s - first.period_s / 2, 0.0)
        self._episode = episode = _Episode(start_s, first.time_s, first.period_s)
        for each in hits:
            episode.add(each)
        summary = episode.evidence.summary()
        return [Alarm(start_s, hit.observation.time_s, summary.kind, summary.sjr_db, summary.cells)]

    def tick(self, now_s: float, final: bool = False) -> list[Event]:
        """Close the episode if it is over, or if the stream is."""
        episode = self._episode
        if episode is None or not (final or now_s > episode.last_s + episode.hold_s):
            return []
        self._episode = None
        self._recent.clear()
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
            )
        ]
