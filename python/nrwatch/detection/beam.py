"""One beam over time: learns its baseline, and keeps jammers out of it."""

from dataclasses import dataclass

from nrwatch.detection.baseline import MIN_SSBS, Baseline, Comparison, decibels, learn
from nrwatch.receiver.types import Observation

# An even rise of less than this cannot be told from a drifting noise floor, so it is scored but
# is not called jamming.
MIN_RISE = 10**0.15
_MAX_LEARNING_SSBS = 400
_SUSPECT_Z, _CALM_Z = 3.5, 1.5
_UNEVEN_Z = 6.0
_GAIN_ODDS, _DOUBT_ODDS, _JAMMER_ODDS, _SETTLED_ODDS = 8.0, -3.0, -8.0, -24.0
_LONGEST_DOUBT = 40  # SSBs


@dataclass(frozen=True, slots=True)
class Reading:
    """An SSB and its comparison with the baseline, which is None while that is being learnt."""

    observation: Observation
    comparison: Comparison | None = None
    first_miss: bool = False  # not found, when the one before was
    maybe_gain: bool = False  # an even rise that may well be a step in the receiver's gain
    provisional: bool = False  # probably a jammer, but a gain step is not yet ruled out


@dataclass(slots=True)
class _Step:
    """An even rise or fall of the residual, and the odds that the cell's power went with it."""

    level_db: float
    last_db: float
    odds: float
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
        self._step: _Step | None = None

    def read(self, observation: Observation, may_learn: bool = True) -> Reading:
        elapsed_s, self.last_s = observation.time_s - self.last_s, observation.time_s
        first_miss, self._was_found = self._was_found and not observation.found, observation.found
        lesson = self._lesson
        if self.baseline is None:
            if len(lesson) >= MIN_SSBS and self.last_s - lesson[0].time_s > self._learning_s - 1e-3:
                self.baseline, self._lesson = learn(lesson), []
            else:
                if observation.found and may_learn and observation.signal_power > 0:
                    lesson.append(observation)
                    if len(lesson) > _MAX_LEARNING_SSBS:
                        lesson[:] = lesson[::2]
                return Reading(observation)

        baseline = self.baseline
        comparison = baseline.compare(observation)
        if not observation.found:
            return Reading(observation, comparison, first_miss)
        if self._weigh_step(baseline, comparison):
            comparison = baseline.compare(observation)
        step = self._step
        if observation.mib and (step is None or step.odds <= _SETTLED_ODDS):
            baseline.follow_signal(comparison.signal)
        if step is None:
            self._follow(baseline, comparison, elapsed_s)
        if step is None or step.level_db < 0 or step.count > _LONGEST_DOUBT:
            return Reading(observation, comparison)
        return Reading(
            observation,
            comparison,
            maybe_gain=step.odds > _DOUBT_ODDS,
            provisional=step.odds > _JAMMER_ODDS,
        )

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

    def _weigh_step(self, baseline: Baseline, comparison: Comparison) -> bool:
        """Tell a gain step from barrage jamming. True once the baseline has been moved to suit.

        Both raise the noise evenly, but a gain step takes the cell up with it. Fading hides that
        in any one SSB, so the evidence is summed, as in Wald's sequential test.
        """
        usual, _ = baseline.level.expect(1.0)
        stepped = comparison.residual.level / usual
        still = abs(decibels(comparison.ratio)) < decibels(MIN_RISE) or abs(comparison.level_z) < 4
        if still or (comparison.ratio > 1 and comparison.unevenness > _UNEVEN_Z):
            self._step = None
            return False

        level_db, power_db = decibels(stepped), decibels(comparison.signal)
        step = self._step
        if step is None or abs(level_db - step.level_db) > 2 + 13 * comparison.level_std:
            # Radios step their gain by more than a few dB, far more often than by less.
            prior = min(abs(level_db) - 8, 0.0)
            step = self._step = _Step(level_db, baseline.fading.last_db, prior)
        if step.odds > _SETTLED_ODDS:
            step.odds += baseline.fading.evidence(power_db, step.last_db, level_db, not step.count)
        step.count += 1
        step.level_db += (level_db - step.level_db) / step.count
        step.last_db = power_db

        gain = 10 ** (step.level_db / 10)
        decided = step.count >= _LONGEST_DOUBT
        if step.odds > _GAIN_ODDS or (decided and step.odds > 0):
            baseline.rescale(gain, gain)
        elif gain < 1 and step.count >= MIN_SSBS and (decided or step.odds < _JAMMER_ODDS):
            baseline.rescale(gain, 1.0)  # what was learnt was not the floor after all
        else:
            return False
        baseline.level.floor_var += (comparison.level_std * usual) ** 2 / step.count
        self._step, self._suspicion = None, 0.0
        return True
