"""Tells a step in the receiver's gain from barrage jamming, and moves the baseline to follow it."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

from nrwatch.detection.baseline import MIN_SSBS, Baseline, Comparison, decibels, learn, measurable
from nrwatch.detection.standing import MIN_RISE, RAISED_Z, Standing
from nrwatch.receiver.channel import OCCUPIED
from nrwatch.receiver.types import Observation

# Log odds of a gain step, at which it is accepted, doubted, rejected, and no longer weighed.
_GAIN_ODDS, _DOUBT_ODDS, _JAMMER_ODDS, _SETTLED_ODDS = 8.0, -3.0, -8.0, -24.0
_LONGEST_DOUBT = 40  # SSBs
_SHORT_LESSON = 12
_UNEVEN_Z = 6.0
_FAR, _FAR_SSBS = 10.0, 25  # no jammer changes the cell's power by this much for this long
_PEAK_SSBS = 3
_SAME_STEP_S = 1.0  # two beams that find a step within this time have found the same one
_CHECKS = 8  # SSBs after a step, which show whether it was measured short
_LEAST_SHORT, _MOST_SHORT = 1.15, 6.0  # and by how much it can have been
_SIGNAL_TRUST = 100  # SSBs that the mean power of the cell counts for, after a step
_PLAIN_DB, _LOUD = 5.0, 3.0  # a rise of the floor, and of the cell, that may hide a step
_EMPTY_STD = 0.1  # of the mean power of 130 elements
_MISFIT = 3.0  # a residual this far from what a new gain would give refutes it


@dataclass(slots=True)
class RadioGain:
    """The product of the steps that any beam has been sure of. All beams come through one radio."""

    total: float = 1.0


@dataclass(slots=True)
class _Step:
    """An even rise or fall of the residual, and the odds that the cell's power went with it."""

    last_db: float | None  # the cell's power in the SSB before, if that was clean or in the step
    odds: float
    calm: bool  # whether all was well just before
    levels_db: deque[float] = field(default_factory=lambda: deque(maxlen=_LONGEST_DOUBT))
    seen: deque[Observation] = field(default_factory=lambda: deque(maxlen=_LONGEST_DOUBT))
    level_db: float = 0.0  # the median of `levels_db`
    base_db: float = 0.0  # the level of a jammer that was already on
    count: int = 0
    uneven: bool = False  # whether the last SSB was

    @property
    def gain_db(self) -> float:
        return self.level_db - self.base_db


class GainWatch:
    """Both raise the noise evenly, but a gain step takes the cell up with it.

    Fading hides that in any one SSB, so the evidence is summed, as in Wald's sequential test.
    """

    def __init__(self, radio: RadioGain) -> None:
        self._radio, self._known = radio, radio.total
        self._noted = False, -math.inf  # whether the last step was up, and when
        self._step: _Step | None = None
        self._louder: list[tuple[float, float]] = []  # the cell's rise and the residual's
        self._quieter: list[Observation] = []
        self._checks: list[float] | None = None  # the ratios since the baseline moved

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

    @property
    def unsettled(self) -> bool:
        """Whether that is more than a peak of fading: it lasts, or the floor has risen too."""
        return len(self._louder) > _PEAK_SSBS or any(floor > _LOUD for _, floor in self._louder)

    def standing(self) -> Standing:
        """Of an SSB that was found, and that nothing but gain can excuse."""
        step = self._step
        if self._checks and min(self._checks) > _LEAST_SHORT and self._checks[-1] < _MOST_SHORT:
            return Standing.DOUBTFUL
        if step and step.level_db < 0 and step.calm:
            return Standing.DOUBTFUL
        if step is None or step.level_db < 0 or step.count > _LONGEST_DOUBT:
            return Standing.PLAIN
        if step.odds > _DOUBT_ODDS:
            return Standing.DOUBTFUL
        # In slow fading, later SSBs add little evidence, so the bar comes down with time.
        sure = step.odds < _JAMMER_ODDS * (1 - 0.6 * step.count / _LONGEST_DOUBT)
        return Standing.PLAIN if sure else Standing.LIKELY

    def news(self) -> float:
        """The change of gain that other beams have found since this was last asked."""
        gain, self._known = self._radio.total / self._known, self._radio.total
        return gain

    def weigh(
        self, baseline: Baseline, c: Comparison, o: Observation, calm: bool
    ) -> Baseline | None:
        """The baseline to go on with, if it has moved. `calm` is of the SSBs before."""
        news = self.news()
        fresh = news != 1 and self._is_fresh(news, o)
        moved = (
            (self._heed(news, baseline, c) if fresh else None)
            or (self._weigh_step(baseline, c, o, calm) if o.found else None)
            or self._weigh_rise(baseline, c, o)
            or self._weigh_fall(baseline, c, o)
        )
        if moved:
            # A fresh lesson needs no check, and under a jammer none can be made.
            checked = moved is baseline and not (self._step and self._step.base_db)
            self._checks = [] if checked else None
            self._step, self._louder, self._quieter = None, [], []
            moved.signal_count = min(moved.signal_count, _SIGNAL_TRUST)
            return moved
        return self._check(baseline, c, o)

    def _check(self, baseline: Baseline, c: Comparison, o: Observation) -> Baseline | None:
        """Traffic and clipping spoil the measure of a step. Put it right by the next few SSBs."""
        if self._checks is None or not o.found:
            return None
        self._checks.append(c.ratio if c.unevenness < 2 * _UNEVEN_Z else 1.0)
        if len(self._checks) < _CHECKS:
            return None
        (least, short, *_), self._checks = sorted(self._checks), None
        if least < _LEAST_SHORT or short > _MOST_SHORT:
            return None
        baseline.rescale(short, short)
        self._step = None
        return baseline

    def _is_fresh(self, gain: float, o: Observation) -> bool:
        """Notes a step. False if it is just the last one, as another beam has found it."""
        up, last_s = self._noted
        self._noted = gain > 1, o.time_s
        return up != (gain > 1) or o.time_s - last_s > _SAME_STEP_S

    def _heed(self, gain: float, baseline: Baseline, c: Comparison) -> Baseline | None:
        """Take another beam's word, unless this one knows better."""
        step, level = self._step, c.residual.level
        if step and (step.odds < _JAMMER_ODDS or step.level_db < 0):
            return None
        would_be = gain * baseline.level.expect(c.load / gain)[0]
        if level < would_be / _MISFIT if gain > 1 else level > would_be * _MISFIT:
            return None
        baseline.rescale(gain, gain)
        return baseline

    def _weigh_rise(self, baseline: Baseline, c: Comparison, o: Observation) -> Baseline | None:
        """Go by the cell alone, whatever the residual shows."""
        rise = c.signal / baseline.mean_signal
        if not (measurable(o) and rise > (_FAR / 4 if self._louder else _FAR)):
            self._louder.clear()
            return None
        self._louder.append((rise, _floor_rise(baseline, c)))
        if len(self._louder) < _FAR_SSBS:
            return None
        signal, noise = (statistics.median(each) for each in zip(*self._louder, strict=True))
        baseline.rescale(min(noise, 2 * signal), signal)
        return baseline

    def _weigh_fall(self, baseline: Baseline, c: Comparison, o: Observation) -> Baseline | None:
        """For a site so unsteady that a fall of its residual alone is no surprise."""
        if not o.mib:
            return None
        fall = c.signal / baseline.mean_signal
        if fall > (4 if self._quieter else 1) / _FAR or (not self._quieter and c.ratio > 0.25):
            self._quieter.clear()
            return None
        self._quieter.append(o)
        if len(self._quieter) < _FAR_SSBS:
            return None
        fresh, self._quieter = learn(self._quieter), []
        return fresh if fresh.unit < 0.25 * c.unit * c.expected else None

    def _weigh_step(
        self, baseline: Baseline, c: Comparison, o: Observation, calm: bool
    ) -> Baseline | None:
        before, step = self._step, self._continued(baseline, c, calm)
        self._step = step
        if before and step and _cut_short(before, step):
            self._announce(before, o)
            return _relearn(before, baseline)
        if step is None or step.uneven:
            return None
        power_db = decibels(c.signal)
        if step.odds > _SETTLED_ODDS:
            step.odds += baseline.fading.evidence(
                power_db, step.last_db, step.gain_db, not step.count
            )
        step.count += 1
        step.last_db = power_db
        step.seen.append(o)

        moved = _after(step, baseline)
        if moved is baseline:
            usual, _ = baseline.level.expect(1.0)
            baseline.level.floor_var += (c.level_std**2 + _EMPTY_STD**2) * usual**2 / step.count
        if moved:
            self._announce(step, o)
        return moved

    def _announce(self, step: _Step, o: Observation) -> None:
        gain = 10 ** (step.gain_db / 10)
        if self._is_fresh(gain, o) and step.odds > _GAIN_ODDS:
            self._known = self._radio.total = self._known * gain

    def _continued(self, baseline: Baseline, c: Comparison, calm: bool) -> _Step | None:
        """The step that this SSB goes on with or begins, if any."""
        step = self._step
        if c.ratio > 1 and c.unevenness > _UNEVEN_Z:
            if step is None or step.uneven or step.odds < _JAMMER_ODDS:
                return None
            step.uneven = True  # once may be a peak that clipped, or a neighbour
            return step

        if step is None and _still(c.ratio, c) and c.signal <= _LOUD * baseline.mean_signal:
            return None  # as nearly every SSB is
        rise = _floor_rise(baseline, c)
        # What is in doubt is an upper bound, and mostly far above what is really left over.
        raw = c.residual.level / c.expected
        level_db, least_db = decibels(rise), decibels(rise * c.ratio / raw)
        # Traffic may come on top of a new floor, but nothing lies under it.
        slack_db = 2.5 + 13 * c.level_std
        below_db = min(slack_db, 3.5)
        agrees = step and least_db - slack_db <= step.level_db <= level_db + below_db
        # At high SNR, much of the residual is put down to the cell's power, which a step raises.
        masked = least_db > _PLAIN_DB and (agrees or c.signal > _LOUD * baseline.mean_signal)
        if _still(raw if agrees else c.ratio, c) and not masked:
            return None
        if step is None or not agrees:
            step = _begin(step, level_db, baseline, calm)
        if step.count == 0 or level_db < step.level_db + slack_db:
            step.levels_db.append(level_db)
            step.level_db = statistics.median(step.levels_db)
        step.uneven = False
        return step


def _begin(before: _Step | None, level_db: float, baseline: Baseline, calm: bool) -> _Step:
    jammed = before and not calm and before.odds < _JAMMER_ODDS and before.count >= MIN_SSBS
    base_db = max(before.level_db, 0.0) if before and jammed else 0.0
    # Radios step their gain by more than a few dB, far more often than by less.
    prior = min(abs(level_db - base_db) - 8, 0.0)
    if before and before.odds > _GAIN_ODDS / 2:  # but two steps may nearly cancel
        prior = _GAIN_ODDS / 4
    if before:
        return _Step(before.last_db if jammed else None, prior, calm, base_db=base_db)
    return _Step(baseline.fading.last_db if calm else None, prior, calm)


def _floor_rise(baseline: Baseline, c: Comparison) -> float:
    """Of the empty elements, which hold little of the cell's distortion or a neighbour's SSB."""
    empty = float(c.residual.grid[~OCCUPIED].mean()) * c.residual.level
    return empty / baseline.level.expect(1.0)[0]


def _still(ratio: float, c: Comparison) -> bool:
    return abs(math.log(ratio)) < max(math.log(MIN_RISE), RAISED_Z * c.level_std)


def _cut_short(fall: _Step, following: _Step) -> bool:
    """Whether something, perhaps a jammer, has come on top of a sure fall in gain."""
    sure = fall.calm and fall.odds > _GAIN_ODDS and fall.count >= MIN_SSBS
    return sure and following is not fall and fall.level_db < following.level_db < 0


def _relearn(fall: _Step, baseline: Baseline) -> Baseline:
    """Spurs that arise after the gain stage now stand out of the noise, so start afresh."""
    fresh = learn(list(fall.seen))
    fresh.inherit(baseline, 10 ** (fall.gain_db / 10) if fall.odds > 0 else 1.0)
    return fresh


def _after(step: _Step, baseline: Baseline) -> Baseline | None:
    gain, level = (10 ** (db / 10) for db in (step.gain_db, step.level_db))
    decided = step.count >= _LONGEST_DOUBT
    if gain < 1 and step.calm:
        return _relearn(step, baseline) if step.count >= _SHORT_LESSON else None
    if step.odds > _GAIN_ODDS or (decided and step.odds > 0):
        baseline.rescale(gain, gain)
    elif level < 1 and step.count >= MIN_SSBS and (decided or step.odds < _JAMMER_ODDS):
        baseline.rescale(level, 1.0)  # what was learnt was not the floor after all
    else:
        return None
    return baseline
