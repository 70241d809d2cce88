"""Observations in; verdicts, incidents and outages out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nrwatch.detection.beam import MIN_RISE, Beam, Reading
from nrwatch.detection.events import Event, State, Verdict
from nrwatch.detection.evidence import Hit
from nrwatch.detection.incidents import BeamKey, Incidents, beam_key
from nrwatch.detection.outages import Outages
from nrwatch.detection.scorers import NetworkScorer, Scorer
from nrwatch.errors import InputError
from nrwatch.receiver.types import Observation

_RECEIVER_LAG_S = 0.01  # an SSB comes out of the receiver at most this long after it went in
_MAX_BEAMS = 256
_PLAIN_Z = 8.0


@dataclass(frozen=True)
class DetectorConfig:
    model: Path | None = None  # None: the one that comes with nrwatch
    learning_s: float = 1.0
    false_alarms_per_day: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.learning_s < math.inf:
            raise InputError(f"the learning time must be above 0 s, not {self.learning_s:g}")
        _check_budget(self.false_alarms_per_day)


def _check_budget(per_day: float) -> None:
    if not 0 < per_day < math.inf:
        raise InputError(f"the false alarms a day must be above 0, not {per_day:g}")


class Detector:
    """The events do not depend on how the observations are batched."""

    def __init__(self, config: DetectorConfig | None = None) -> None:
        self._config = config = config or DetectorConfig()
        self._scorer: Scorer = NetworkScorer(config.model)
        self._budget = config.false_alarms_per_day
        self._beams: dict[BeamKey, Beam] = {}
        self._incidents = Incidents()
        self._outages = Outages()

    @property
    def false_alarms_per_day(self) -> float:
        """How many clean SSBs of one beam may be called jammed in a day."""
        return self._budget

    @false_alarms_per_day.setter
    def false_alarms_per_day(self, per_day: float) -> None:
        _check_budget(per_day)
        self._budget = per_day

    def threshold(self, period_s: float = 0.02) -> float:
        """The score that keeps to the budget."""
        return self._scorer.tail.threshold(min(self._budget * (period_s or 0.02) / 86400, 0.5))

    def push(self, observations: Iterable[Observation], now_s: float | None = None) -> list[Event]:
        """Judge these SSBs. `now_s` is how far the stream has come, with SSBs or without."""
        readings = [self._beam(o).read(o) for o in observations]
        events: list[Event] = []
        scores = self._scorer.score(readings)
        for reading, score in zip(readings, scores, strict=True):
            o = reading.observation
            events += self._incidents.tick(o.time_s)
            state, alarms = self._judge(reading, score)
            verdict = Verdict(o, score, state)
            events += [*self._outages.add(verdict), verdict, *alarms]
        if now_s is not None:
            events += self._incidents.tick(now_s - _RECEIVER_LAG_S)
        return events

    def flush(self, end_s: float) -> list[Event]:
        """Close whatever is open, once the stream has ended."""
        return self._incidents.tick(end_s, final=True) + self._outages.flush(end_s)

    def _beam(self, observation: Observation) -> Beam:
        key = beam_key(observation)
        if key not in self._beams:
            if len(self._beams) == _MAX_BEAMS:
                stalest = min(self._beams, key=lambda k: self._beams[k].last_s)
                del self._beams[stalest]
                self._incidents.forget(stalest)
            self._beams[key] = Beam(self._config.learning_s)
        return self._beams[key]

    def _judge(self, reading: Reading, score: float) -> tuple[State, list[Event]]:
        o, comparison = reading.observation, reading.comparison
        if comparison is None:
            return "learning" if o.found else "lost", []
        plain = (comparison.ratio > MIN_RISE and comparison.level_z > 4) or (
            o.found and comparison.unevenness > _PLAIN_Z
        )
        if score <= self.threshold(o.period_s) or (self._scorer.guarded and not plain):
            self._incidents.clean(o)
            return "clear" if o.found else "lost", []

        hit = Hit(o, comparison)
        if self._incidents.open or not (reading.first_miss or reading.provisional):
            return "jammed", self._incidents.jammed(hit)
        self._incidents.defer(hit)
        if reading.first_miss:  # after a jump in the stream, the window holds someone's traffic
            return "lost", []
        return "learning" if reading.maybe_gain and self._scorer.guarded else "jammed", []
