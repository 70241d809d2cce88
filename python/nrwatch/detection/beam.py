"""One beam over time: learns its baseline, and keeps jammers out of it."""

import math
import statistics
from dataclasses import dataclass, field
from enum import IntEnum

from nrwatch.detection.baseline import (
    MIN_SSBS,
    Baseline,
    Comparison,
    decibels,
    learn,
    measurable,
    quiet_part,
    usual_pss_gain,
)
from nrwatch.detection.traffic import MARGIN, TrafficTest
from nrwatch.receiver.types import Observation

# An even rise of less than this cannot be told from a drifting noise floor, so it is scored but
# is not called jamming.
MIN_RISE = 10**0.15
_CROWDED_RISE, _CROWDED_S = 1.9, 5.0
_CLIPPED_RISE = 4.0
_ODD_RISE, _FORGED = 1.12, 200.0
_LOUDER, _LOUDER_SSBS = 10.0, 25
_RAISED_Z, _PLAIN_Z = 4.0, 8.0
_UNSTEADY = 0.1
_RETUNE = 0.4  # subcarriers
_MAX_LEARNING_SSBS = 400
_SUSPECT_Z, _CALM_Z = 3.5, 1.5
_UNEVEN_Z = 6.0
_GAIN_ODDS, _DOUBT_ODDS, _JAMMER_ODDS, _SETTLED_ODDS = 8.0, -3.0, -8.0, -24.0
_SHORT_LESSON = 12  # SSBs
_LONGEST_DOUBT = 40  # SSBs
_BEYOND_RANGE = 1e10  # over the usual power: no converter spans 100 dB above a cell that it hears


class Standing(IntEnum):
    """What the physics says of an SSB, whatever its score."""

    USUAL = 0  # nothing beyond what the site, its neighbours or the radio can do
    UNSEEN = 1  # not found, and the window may just hold someone's traffic
    DOUBTFUL = 2  # raised, but that may well be a gain step or a neighbour
    LIKELY = 3  # probably jammed, though a gain step is not yet ruled out
    PLAIN = 4


@dataclass(frozen=True, slots=True)
class Reading:
    """An SSB and its comparison with the baseline, which is None if unlearnt or blank."""

    observation: Observation
    comparison: Comparison | None = None
    standing: Standing = Standing.USUAL
    since_s: float | None = None  # when this trouble began, if that was during learning


@dataclass(frozen=True, slots=True)
class Company:
    """What else is on a beam's carrier. Powers are the recent peaks, per resource element."""

    strongest_power: float = 0.0  # of any beam
    neighbour_power: float = 0.0  # of any other cell that may be sending traffic just now


_ALONE = Company()


@dataclass(slots=True)
class _Step:
    """An even rise or fall of the residual, and the odds that the cell's power went with it."""

    level_db: float
    last_db: float | None  # the cell's power in the SSB before, if that was clean or in the step
    odds: float
    calm: bool  # whether all was well just before
    seen: list[Observation] = field(default_factory=list)
    count: int = 0


class Beam:
    """The baseline changes only with these statistics, so every detector sees the same readings."""

    def __init__(self, learning_s: float, baseline: Baseline | None = None) -> None:
        self.baseline = baseline
        self.last_s = 0.0
        self._learning_s = learning_s
        self._lesson: list[Observation] = []
        self._was_found = True
        self._suspicion = 0.0  # while it is up, the baseline stands still
        self._trouble = 0  # SSBs in a row that look jammed
        self._louder: list[tuple[float, float]] = []  # the cell's and the residual's rise
        self._step: _Step | None = None
        self._traffic = TrafficTest()
        self._cfo_hz: float | None = None
        self._crowded_s = self._clipped_s = -math.inf
        self._since_s: float | None = None

    def vet(self, o: Observation) -> Observation:
        """`o`, or a blank if its samples are too large to have come from the same radio."""
        usual = self.baseline.signal_power + self.baseline.unit if self.baseline else math.inf
        absurd = o.signal_power + o.noise_power > _BEYOND_RANGE * usual and not measurable(o)
        return o.blanked() if absurd else o

    def read(self, observation: Observation, company: Company = _ALONE) -> Reading:
        o = self.vet(observation)
        elapsed_s, self.last_s = o.time_s - self.last_s, o.time_s
        if o.blank:
            return Reading(o)
        first_miss, self._was_found = self._was_found and not o.found, o.found
        if measurable(o):
            if abs(o.cfo_hz - (self._cfo_hz or o.cfo_hz)) > _RETUNE * o.scs_hz:
                self.baseline, self._lesson, self._step = None, [], None  # the spurs have moved
            self._cfo_hz = o.cfo_hz
        if o.clipped:
            self._clipped_s = o.time_s
        if o.neighbours:
            self._crowded_s = o.time_s
        baseline = self.baseline or self._learn(o)
        if baseline is None:
            return Reading(o)

        comparison = baseline.compare(o)
        if o.found and self._weigh_step(baseline, comparison, o):
            baseline = self.baseline or baseline
            comparison = baseline.compare(o)
        if self._weigh_signal(baseline, comparison, o):
            comparison = baseline.compare(o)
        # Distortion that drowns the floor would hide a change of gain from the baseline.
        if o.found and not (
            o.clipped and o.doubt_power > 4 * comparison.unit * comparison.expected
        ):
            step = self._step
            believed = measurable(o) or comparison.ratio < MIN_RISE
            if believed and (step is None or step.odds <= _SETTLED_ODDS):
                baseline.follow_signal(comparison.signal, comparison.ratio < MIN_RISE)
            if step is None:
                self._follow(baseline, comparison, elapsed_s)
        standing = self._standing(o, comparison, first_miss, company)
        self._trouble = self._trouble + 1 if standing >= Standing.LIKELY else 0
        if standing is Standing.USUAL:
            self._since_s = None
        return Reading(o, comparison, standing, self._since_s)

    def _learn(self, o: Observation) -> Baseline | None:
        lesson = self._lesson
        if len(lesson) >= MIN_SSBS and o.time_s - lesson[0].time_s > self._learning_s - 1e-3:
            self.baseline, self._lesson = learn(lesson), []
            self._since_s = quiet_part(lesson)[-1].time_s + o.period_s
        elif o.mib and o.signal_power > 0:
            lesson.append(o)
            if len(lesson) > _MAX_LEARNING_SSBS:
                lesson[:] = lesson[::2]
        return self.baseline

    def _standing(
        self, o: Observation, c: Comparison, first_miss: bool, company: Company
    ) -> Standing:
        # Near the limit of detection, a neighbour's SSB is sometimes cancelled and sometimes not.
        least = _CROWDED_RISE if o.time_s - self._crowded_s < _CROWDED_S else MIN_RISE
        if o.time_s - self._clipped_s < _CROWDED_S:  # the floor may have moved unseen
            least = _CLIPPED_RISE
        raised = c.ratio > least and c.level_z > _RAISED_Z
        # An odd shape counts only with some power behind it, in the residual or taken for the PSS.
        forged = c.residual.pss_excess * c.ratio > max(
            _FORGED, c.signal_power / c.unit / c.expected
        )
        odd = c.unevenness > _PLAIN_Z and (forged or (c.ratio > _ODD_RISE and c.level_z > 3))
        if not raised and not (o.found and odd):
            return Standing.USUAL
        if self._louder:
            return Standing.DOUBTFUL
        usual = c.expected * c.unit
        excess = (c.ratio - 1) * usual
        strongest = max(c.signal_power, company.strongest_power, o.neighbour_power)
        if not o.found and (first_miss or excess < MARGIN * strongest):
            return Standing.UNSEEN
        if o.neighbour_power > 2 * max(o.signal_power, c.signal_power):
            return (
                Standing.DOUBTFUL
            )  # the stronger cell on top has the same residual, and judges it
        # A level that was never steady shows a neighbour too weak to be tracked.
        unseen_power = 5 * usual if c.level_std > _UNSTEADY else 0.0
        own = 0.0 if o.mib else c.signal_power / 2  # a PBCH that did not decode is still there
        if c.ratio > 1:
            is_traffic = self._traffic.is_traffic(
                o, c, max(company.neighbour_power, unseen_power, o.neighbour_power / MARGIN, own)
            )
            if is_traffic is not False:
                return Standing.USUAL if is_traffic else Standing.DOUBTFUL
        step = self._step
        if o.found and step and step.level_db < 0 and step.calm:
            return Standing.DOUBTFUL
        if not o.found or step is None or step.level_db < 0 or step.count > _LONGEST_DOUBT:
            return Standing.PLAIN
        if step.odds > _DOUBT_ODDS:
            return Standing.DOUBTFUL
        # In slow fading, later SSBs add little evidence, so the bar comes down with time.
        sure = step.odds < _JAMMER_ODDS * (1 - 0.6 * step.count / _LONGEST_DOUBT)
        return Standing.PLAIN if sure else Standing.LIKELY

    def _follow(self, baseline: Baseline, comparison: Comparison, elapsed_s: float) -> None:
        z = max(comparison.level_z, comparison.unevenness - 2)
        if z > _SUSPECT_Z:
            self._suspicion = max(self._suspicion, min(z, 2 * _SUSPECT_Z))
        elif self._suspicion:
            self._suspicion += 0.25 * (z - self._suspicion)
            if self._suspicion < _CALM_Z:
                self._suspicion = 0.0
        if not self._suspicion:
            baseline.follow(comparison, elapsed_s)
        elif 1 < comparison.ratio < MIN_RISE and comparison.unevenness < _SUSPECT_Z:
            baseline.level.creep(elapsed_s)

    def _weigh_signal(self, baseline: Baseline, c: Comparison, o: Observation) -> bool:
        """No jammer makes the cell ten times stronger: that is gain, whatever else shows."""
        if baseline.pss_gain == 0 and measurable(o) and c.ratio < MIN_RISE:
            baseline.pss_gain = usual_pss_gain([o])
        rise = c.signal / baseline.mean_signal
        if not (measurable(o) and rise > (_LOUDER / 4 if self._louder else _LOUDER)):
            self._louder.clear()
            return False
        self._louder.append((rise, c.residual.level / baseline.level.expect(1.0)[0]))
        if len(self._louder) < _LOUDER_SSBS:
            return False
        signal, noise = (statistics.median(each) for each in zip(*self._louder, strict=True))
        baseline.rescale(min(noise, 2 * signal), signal)
        self._louder, self._step = [], None
        return True

    def _weigh_step(self, baseline: Baseline, comparison: Comparison, o: Observation) -> bool:
        """Tell a gain step from barrage jamming. True once the baseline has been moved to suit.

        Both raise the noise evenly, but a gain step takes the cell up with it. Fading hides that
        in any one SSB, so the evidence is summed, as in Wald's sequential test.
        """
        usual, _ = baseline.level.expect(1.0)
        stepped = comparison.ratio * comparison.expected / usual
        still = abs(decibels(comparison.ratio)) < decibels(MIN_RISE) or abs(comparison.level_z) < 4
        if still or (comparison.ratio > 1 and comparison.unevenness > _UNEVEN_Z):
            self._step = None
            return False

        level_db, power_db = decibels(stepped), decibels(comparison.signal)
        step = self._step
        if step is None or abs(level_db - step.level_db) > 2 + 13 * comparison.level_std:
            # Radios step their gain by more than a few dB, far more often than by less.
            prior = min(abs(level_db) - 8, 0.0)
            calm = self._trouble < 2
            last_db = baseline.fading.last_db if calm and step is None else None
            step = self._step = _Step(level_db, last_db, prior, calm)
        if step.odds > _SETTLED_ODDS:
            step.odds += baseline.fading.evidence(power_db, step.last_db, level_db, not step.count)
        step.count += 1
        step.level_db += (level_db - step.level_db) / step.count
        step.last_db = power_db
        step.seen = [*step.seen[-_LONGEST_DOUBT:], o]

        gain = 10 ** (step.level_db / 10)
        decided = step.count >= _LONGEST_DOUBT
        if gain < 1 and step.calm:
            # Spurs that arise after the gain stage now stand out of the noise, so start afresh.
            if step.count < _SHORT_LESSON:
                return False
            self.baseline = fresh = learn(step.seen)
            fresh.inherit(baseline, gain if step.odds > 0 else 1.0)
        elif step.odds > _GAIN_ODDS or (decided and step.odds > 0):
            baseline.rescale(gain, gain)
        elif gain < 1 and step.count >= MIN_SSBS and (decided or step.odds < _JAMMER_ODDS):
            baseline.rescale(gain, 1.0)  # what was learnt was not the floor after all
        else:
            return False
        baseline.level.floor_var += (comparison.level_std * usual) ** 2 / step.count
        self._step, self._suspicion = None, 0.0
        return True
