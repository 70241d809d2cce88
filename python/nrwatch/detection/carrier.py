"""One carrier over time: its beams' baselines, its filter, and the verdict on each SSB."""

import math
from collections import deque
from dataclasses import dataclass, field

from nrwatch.detection.baseline import MIN_SSBS, Baseline, Reading
from nrwatch.detection.events import Reason, State
from nrwatch.detection.filter import Filter, Step
from nrwatch.detection.history import LOST_SINR
from nrwatch.detection.kinds import Hit
from nrwatch.detection.measurements import Beam, Measurement, beam_of, measure
from nrwatch.detection.reasons import benign_cause
from nrwatch.detection.scorers import Assessor, Shape
from nrwatch.nr.numerology import USUAL_PERIOD_S
from nrwatch.receiver.types import Observation

_DOUBT = -2.0  # the log odds of jamming above which a raised SSB is not called clear
_SURE = -4.0  # and below which its verdict need not wait
_KEPT_S = 2.0  # of SSBs, for an incident that is known only by its end


@dataclass(slots=True)
class Seen:
    """One SSB, until its verdict is given and it has been learnt from or told to an incident."""

    reading: Reading
    score: float
    shape: Shape | None = None  # None for a blank SSB
    step: Step | None = None  # of the filter: its own period's, or the last before it
    reason: Reason | None = None  # why it is let off, if it is raised
    sinr_loss: float = 0.0
    jammed: bool = False

    @property
    def time_s(self) -> float:
        return self.reading.observation.time_s

    @property
    def in_doubt(self) -> bool:
        """Whether later periods might yet show that it was jammed."""
        return bool(self.reason or (self.step and self.step.log_odds > _SURE))

    @property
    def state(self) -> State:
        o = self.reading.observation
        if self.jammed:
            return "jammed"
        if not o.found or o.truncated or not self.step:
            return "lost"
        unexplained = self.sinr_loss > LOST_SINR and self.reason != "traffic"
        raised = self.reason or self.sinr_loss > LOST_SINR / 3
        doubted = self.step.log_odds > (_DOUBT if raised else 0)
        return "unsure" if unexplained or doubted else "clear"


@dataclass(frozen=True, slots=True)
class Finding:
    """An episode of jamming is beyond doubt. `hits` are its SSBs that have not been told before."""

    start_s: float
    end_s: float
    hits: list[Hit]


@dataclass(slots=True)
class Carrier:
    """Judges one period at a time."""

    filter: Filter
    since_s: float  # from when it has been watched, or its last incident ended
    begun_s: float = 0.0  # when its baselines were begun; minus infinity for stored ones
    baselines: dict[Beam, Baseline] = field(default_factory=dict)
    latest: dict[Beam, Observation] = field(default_factory=dict)
    _untold: deque[Seen] = field(default_factory=deque)  # to an incident
    _unlearnt: deque[Seen] = field(default_factory=deque)
    _run_s: float = math.inf  # since when every step that is past revision has looked jammed
    _told_s: float = -math.inf  # of the last step that was told
    _episode: tuple[float, float] | None = None  # the start and end of the open one

    def judge(self, period: list[Observation], assessor: Assessor) -> list[Seen]:
        """Take in one period's SSBs, in order of time."""
        seen = [Seen(self._read(o), assessor.scorer.tail.median) for o in period]
        if read := [each for each in seen if each.reading.comparison]:
            judgements = assessor.assess([each.reading for each in read])
            first: dict[Beam, Measurement] = {}
            for each, (score, shape) in zip(read, judgements, strict=True):
                each.score, each.shape = score, shape
                if (beam := beam_of(each.reading.observation)) not in first:
                    first[beam] = measure(each.reading, shape)
            self.filter.step(list(first.values()))
            self._remember(read)
        return seen

    def finding(self, threshold: float) -> Finding | None:
        """The episode that is open, or that opens as the log odds pass `threshold`."""
        steps = [step for step in self.filter.steps if step.time_s >= self.since_s]
        jammed = [step.time_s for step in steps if step.log_odds > 0]
        if not self._episode:
            peak = max(steps, key=lambda step: step.log_odds, default=None)
            if not peak or peak.log_odds <= threshold:
                return None
            before = (s.time_s for s in steps if s.time_s < peak.time_s and s.log_odds <= 0)
            clean_s = max(before, default=-math.inf)
            start_s = min(time_s for time_s in jammed if time_s > clean_s)
            if not math.isfinite(clean_s):  # it began before the oldest step
                start_s = self.since_s if self.filter.since_start else min(self._run_s, start_s)
            self._episode = max(start_s, self.since_s), start_s
        start_s, end_s = self._episode
        end_s = max((time_s for time_s in jammed if time_s >= start_s), default=end_s)
        self._episode = start_s, end_s
        hits = self._tell(start_s, end_s)
        return Finding(start_s, max(start_s, min(end_s, self._told_s)), hits)

    def _tell(self, start_s: float, end_s: float) -> list[Hit]:
        """The episode's new SSBs. The filter dates it to within a step, and they show the rest."""
        hits = []
        while self._untold and (step := (each := self._untold[0]).step) and step.time_s <= end_s:
            o, c = each.reading.observation, each.reading.comparison
            if c and each.shape and o.time_s > start_s - 1.1 * max(o.period_s, USUAL_PERIOD_S):
                hit = Hit(o, c, each.shape, *self.filter.levels(beam_of(o)))
                sure = hit.plain or step.log_odds > -_DOUBT
                if step.time_s == end_s and not sure:
                    break
                if step.time_s > start_s or sure:
                    each.jammed, self._told_s = hit.touched, step.time_s
                    hits.append(hit)
            self._untold.popleft()
        return hits

    def learnt_by(self, time_s: float) -> bool:
        """Whether its baselines were stored, or were begun by then and have had a few SSBs."""
        enough = len(self.filter.steps) > MIN_SSBS
        return self.begun_s == -math.inf or (self.begun_s <= time_s and enough)

    def close(self, time_s: float) -> None:
        """The incident has been closed."""
        self._episode, self.since_s = None, time_s

    def _read(self, o: Observation) -> Reading:
        beam = beam_of(o)
        if beam not in self.baselines:
            if o.blank:
                return Reading(o)
            self.baselines[beam] = Baseline.guessed(o)
        self.latest[beam] = o
        return self.baselines[beam].read(o)

    def _remember(self, read: list[Seen]) -> None:
        """Keep these SSBs, and learn from those that have proved to be clean."""
        histories, (oldest, *_) = self.filter.histories, self.filter.steps
        self._run_s = min(self._run_s, oldest.time_s) if oldest.log_odds > 0 else math.inf
        for beam in self.baselines.keys() - histories.keys():
            del self.baselines[beam]
            self.latest.pop(beam, None)
        for each in read:
            each.step = self.filter.steps[-1]
            if each.shape and (history := histories.get(beam_of(each.reading.observation))):
                each.reason = benign_cause(each.reading, each.shape, history)
                each.sinr_loss = history.sinr_loss
        self._untold += read
        while self._untold[0].time_s < read[-1].time_s - _KEPT_S:
            self._untold.popleft()
        self._unlearnt += read
        while self._unlearnt and (step := self._unlearnt[0].step) and step.clean is not None:
            reading = self._unlearnt.popleft().reading
            o, baseline = reading.observation, self.baselines.get(beam_of(reading.observation))
            whole = (o.found and not o.truncated) or not o.reported
            if step.clean and baseline and reading.comparison and whole:
                baseline.follow(o, reading.comparison)
