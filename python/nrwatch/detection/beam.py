"""One beam over time: learns its baseline, and keeps jammers out of it."""

import math
from dataclasses import dataclass

from nrwatch.detection.baseline import (
    MIN_SSBS,
    Baseline,
    Comparison,
    learn,
    measurable,
    quiet_part,
    usual_pss_gain,
)
from nrwatch.detection.burial import Burial
from nrwatch.detection.gain import GainWatch, RadioGain
from nrwatch.detection.standing import MIN_RISE, Company, Excuses, Standing, is_faint
from nrwatch.receiver.types import Observation

_RETUNE = 0.4  # subcarriers
_MAX_LEARNING_SSBS = 400
_SUSPECT_Z, _CALM_Z = 3.5, 1.5
_ODD_SSBS, _LOW_SSBS = 50, 12
_BEYOND_RANGE = 1e10  # over the usual power: no converter spans 100 dB above a cell that it hears
# Just after a change of gain the baseline may be a little out, so a small rise opens no incident.
_SETTLING_S, _SETTLING_RISE = 1.0, 10.0
_ALONE = Company()


@dataclass(frozen=True, slots=True)
class Reading:
    """An SSB and its comparison with the baseline, which is None if unlearnt or blank."""

    observation: Observation
    comparison: Comparison | None = None
    standing: Standing = Standing.USUAL
    since_s: float | None = None  # when this trouble began, if that was during learning
    stranger_power: float = 0.0  # of a neighbour whose traffic it has shown
    moved: bool = False  # whether the baseline has just followed a change of gain
    confirmed: int = 0  # how many doubtful SSBs just before it it shows to have been jammed


class Beam:
    """The baseline changes only with these statistics, so every detector sees the same readings."""

    def __init__(
        self, learning_s: float, baseline: Baseline | None = None, radio: RadioGain | None = None
    ) -> None:
        self.baseline = baseline
        self.last_s = 0.0
        self._learning_s = learning_s
        self._lesson: list[Observation] = []
        self._suspicion = 0.0  # while it is up, the baseline stands still
        self._low: list[float] = []  # the ratios of the SSBs in a row that lay under it
        self._odd = 0  # SSBs of the usual level for which it has stood still
        self._ungained = 0  # SSBs in a row that only a step in gain could excuse
        self._trouble = 0  # SSBs in a row that look jammed
        self._radio = radio or RadioGain()
        self._gain, self._excuses, self._burial = GainWatch(self._radio), Excuses(), Burial()
        self._gain_s = -math.inf  # when the cell was last far louder than usual
        self._cfo_hz: float | None = None
        self._since_s: float | None = None

    def vet(self, o: Observation) -> Observation:
        """`o`, or a blank if its samples are too large to have come from the same radio."""
        usual = self.baseline.signal_power + self.baseline.unit if self.baseline else math.inf
        absurd = o.signal_power + o.noise_power > _BEYOND_RANGE * usual and not measurable(o)
        return o.blanked() if absurd else o

    def read(self, observation: Observation, company: Company = _ALONE) -> Reading:
        o = self.vet(observation)
        elapsed_s, self.last_s = o.time_s - self.last_s, o.time_s
        confirmed = self._burial.note(o)
        if o.blank:
            return Reading(o)
        self._excuses.note(o)
        if measurable(o):
            if abs(o.cfo_hz - (self._cfo_hz or o.cfo_hz)) > _RETUNE * o.scs_hz:
                self.baseline, self._lesson = None, []  # the spurs moved
                self._gain = GainWatch(self._radio)
            self._cfo_hz = o.cfo_hz
        baseline = self.baseline or self._learn(o)
        if baseline is None:
            return Reading(o)

        comparison = baseline.compare(o)
        if moved := self._gain.weigh(baseline, comparison, o, self._trouble < 2):
            baseline = self.baseline = moved
            comparison, self._suspicion = baseline.compare(o), 0.0
        if baseline.pss_gain == 0 and measurable(o) and comparison.ratio < MIN_RISE:
            baseline.pss_gain = usual_pss_gain([o])
        if self._gain.unsettled:
            self._gain_s = o.time_s
        # Distortion that drowns the floor would hide a change of gain from the baseline.
        drowned = o.clipped and o.doubt_power > 4 * comparison.unit * comparison.expected
        if o.found and not drowned:
            calm = comparison.ratio < MIN_RISE
            # Under a strong jammer only the peaks of a fading cell could be measured.
            faint = comparison.residual.level * comparison.unit < comparison.signal_power / 10
            if (calm or (faint and measurable(o))) and not self._gain.undecided:
                baseline.follow_signal(comparison.signal, calm)
            if not self._gain.stepping:
                self._follow(baseline, comparison, elapsed_s)
        standing = self._standing(o, comparison, company)
        if standing is Standing.USUAL and not (moved or self._gain.stepping):
            confirmed = confirmed or self._ungained  # a step would have lasted
        if o.found and standing is Standing.PLAIN:
            standing = self._gain.standing()
            self._ungained = 0 if standing is Standing.PLAIN else self._ungained + 1
        else:
            self._ungained = 0
        self._trouble = self._trouble + 1 if standing >= Standing.LIKELY else 0
        if standing is Standing.USUAL:
            self._since_s = None
        stranger_power = self._excuses.stranger_share(o) * comparison.signal_power
        return Reading(
            o, comparison, standing, self._since_s, stranger_power, moved is not None, confirmed
        )

    def _learn(self, o: Observation) -> Baseline | None:
        lesson = self._lesson
        if self._gain.news() != 1:
            lesson.clear()
        if len(lesson) >= MIN_SSBS and o.time_s - lesson[0].time_s > self._learning_s - 1e-3:
            self.baseline, self._lesson = learn(lesson), []
            self._since_s = quiet_part(lesson)[-1].time_s + o.period_s
        elif o.mib and o.signal_power > 0:
            lesson.append(o)
            if len(lesson) > _MAX_LEARNING_SSBS:
                lesson[:] = lesson[::2]
        return self.baseline

    def _standing(self, o: Observation, c: Comparison, company: Company) -> Standing:
        """But for a step in gain."""
        standing = Standing.PLAIN if o.found else self._burial.standing(o, c, company)
        if not self._excuses.stands_out(o, c):
            return Standing.USUAL
        if standing is Standing.UNSEEN:
            return standing
        if self._gain.louder:
            return Standing.DOUBTFUL
        standing = min(standing, self._excuses.standing(o, c, company))
        settling = o.time_s - self._gain_s < _SETTLING_S and c.ratio < _SETTLING_RISE
        return min(standing, Standing.LIKELY) if is_faint(c) or settling else standing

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
            self._odd = 0
            self._low = [*self._low, comparison.ratio] if comparison.ratio < 1 else []
            if len(self._low) == _LOW_SSBS:
                baseline.level.settle(self._low)
                self._low = []
        elif abs(comparison.level_z) < _SUSPECT_Z:
            # A faint new spur holds the colour still for good, but the floor may still drift.
            self._odd += 1
            if self._odd > _ODD_SSBS:
                baseline.follow_level(comparison, elapsed_s)
        elif 1 < comparison.ratio < MIN_RISE and comparison.unevenness < _SUSPECT_Z:
            baseline.level.creep(elapsed_s)
