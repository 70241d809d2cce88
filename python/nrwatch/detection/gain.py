"""Tells a step in the receiver's gain from barrage jamming, and moves the baseline to follow it."""

import statistics
from dataclasses import dataclass, field

from nrwatch.detection.baseline import MIN_SSBS, Baseline, Comparison, decibels, learn, measurable
from nrwatch.detection.standing import MIN_RISE, RAISED_Z, Standing
from nrwatch.receiver.types import Observation

# Log odds of a gain step, at which it is accepted, doubted, rejected, and no longer weighed.
_GAIN_ODDS, _DOUBT_ODDS, _JAMMER_ODDS, _SETTLED_ODDS = 8.0, -3.0, -8.0, -24.0
_LONGEST_DOUBT = 40  # SSBs
_SHORT_LESSON = 12
_UNEVEN_Z = 6.0
_LOUDER, _LOUDER_SSBS = 10.0, 25  # no jammer makes the cell this much stronger for this long


@dataclass(slots=True)
class _Step:
    """An even rise or fall of the residual, and the odds that the cell's power went with it."""

    level_db: float
    last_db: float | None  # the cell's power in the SSB before, if that was clean or in the step
    odds: float
    calm: bool  # whether all was well just before
    seen: list[Observation] = field(default_factory=list)
    count: int = 0


class GainWatch:
    """Both raise the noise evenly, but a gain step takes the cell up with it.

    Fading hides that in any one SSB, so the evidence is summed, as in Wald's sequential test.
    """

    def __init__(self) -> None:
        self._step: _Step | None = None
        self._louder: list[tuple[float, float]] = []  # the cell's rise and the residual's

    @property
    def stepping(self) -> bool:
        """Whether the residual stands evenly above or below the baseline."""
        return self._step is not None

    @property
    def undecided(self) -> bool:
        """Whether the cell's power is still evidence, and so must not be learnt."""
        return self._step is not None and self._step.odds > _SETTLED_ODDS

    @property
    def louder(self) -> bool:
        """Whether the cell is far stronger than it has been."""
        return bool(self._louder)

    def standing(self) -> Standing:
        """Of an SSB that was found, and that nothing but gain can excuse."""
        step = self._step
        if step and step.level_db < 0 and step.calm:
            return Standing.DOUBTFUL
        if step is None or step.level_db < 0 or step.count > _LONGEST_DOUBT:
            return Standing.PLAIN
        if step.odds > _DOUBT_ODDS:
            return Standing.DOUBTFUL
        # In slow fading, later SSBs add little evidence, so the bar comes down with time.
        sure = step.odds < _JAMMER_ODDS * (1 - 0.6 * step.count / _LONGEST_DOUBT)
        return Standing.PLAIN if sure else Standing.LIKELY

    def weigh_signal(self, baseline: Baseline, c: Comparison, o: Observation) -> bool:
        """Go by the cell alone, whatever the residual shows. True once the baseline has moved."""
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

    def weigh_step(
        self, baseline: Baseline, c: Comparison, o: Observation, calm: bool
    ) -> Baseline | None:
        """The baseline to go on with, once a step is accepted. `calm` is of the SSBs before."""
        still = abs(decibels(c.ratio)) < decibels(MIN_RISE) or abs(c.level_z) < RAISED_Z
        if still or (c.ratio > 1 and c.unevenness > _UNEVEN_Z):
            self._step = None
            return None

        usual, _ = baseline.level.expect(1.0)
        level_db, power_db = decibels(c.ratio * c.expected / usual), decibels(c.signal)
        step = self._step
        if step is None or abs(level_db - step.level_db) > 2 + 13 * c.level_std:
            # Radios step their gain by more than a few dB, far more often than by less.
            prior = min(abs(level_db) - 8, 0.0)
            last_db = baseline.fading.last_db if calm and step is None else None
            step = self._step = _Step(level_db, last_db, prior, calm)
        if step.odds > _SETTLED_ODDS:
            step.odds += baseline.fading.evidence(power_db, step.last_db, level_db, not step.count)
        step.count += 1
        step.level_db += (level_db - step.level_db) / step.count
        step.last_db = power_db
        step.seen = [*step.seen[-_LONGEST_DOUBT:], o]

        moved = _after(step, baseline)
        if moved:
            baseline.level.floor_var += (c.level_std * usual) ** 2 / step.count
            self._step = None
        return moved


def _after(step: _Step, baseline: Baseline) -> Baseline | None:
    gain = 10 ** (step.level_db / 10)
    decided = step.count >= _LONGEST_DOUBT
    if gain < 1 and step.calm:
        # Spurs that arise after the gain stage now stand out of the noise, so start afresh.
        if step.count < _SHORT_LESSON:
            return None
        fresh = learn(step.seen)
        fresh.inherit(baseline, gain if step.odds > 0 else 1.0)
        return fresh
    if step.odds > _GAIN_ODDS or (decided and step.odds > 0):
        baseline.rescale(gain, gain)
    elif gain < 1 and step.count >= MIN_SSBS and (decided or step.odds < _JAMMER_ODDS):
        baseline.rescale(gain, 1.0)  # what was learnt was not the floor after all
    else:
        return None
    return baseline
