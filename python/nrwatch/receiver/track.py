"""One beam of one cell, followed from burst to burst."""

import math
import statistics
from dataclasses import dataclass

from nrwatch.nr.numerology import CP_FRACTION, HALF_FRAME_S
from nrwatch.receiver import snippet
from nrwatch.receiver.types import Sighting

LONGEST_PERIOD = 32  # half-frames
_GAPS_TO_LEARN = 3
# Interference that masks an SSB is well above it. A window with less than this many times its
# usual power has none, so an SSB that is not found there was not sent.
_MASKING = 2.5
_CLEAR_SCORE = 40.0  # of the PSS and SSS: a weaker beam is often missed by chance
_FIRST_DRIFT_STD = 30e-6
_DRIFT_WANDER = 0.05e-6  # per root second
_CFO_WANDER = 0.05  # subcarriers per root second
_CFO_BIAS = 0.02  # subcarriers: multipath leaves this much, however long the average


@dataclass(frozen=True, slots=True)
class Fix:
    """One measurement of where an SSB is."""

    sample: float
    frequency_hz: float
    dmrs_index: int
    score: float  # of the PSS and SSS together, which sets the measurement's precision
    power: float  # per sample, of all that the window held


class Track:
    """A Kalman filter on an SSB's position and the clock's drift, and the SSB's period.

    Time is counted in half-frames, the step on which every period is built.
    """

    def __init__(self, rate_hz: float, scs_hz: int, offset_hz: float, pci: int, fix: Fix) -> None:
        self.scs_hz, self.offset_hz, self.pci = scs_hz, offset_hz, pci
        self.symbol = rate_hz / scs_hz * (1 + CP_FRACTION)
        self._unit = rate_hz / scs_hz / snippet.FFT_SIZE  # input samples per snippet sample
        self._nominal = HALF_FRAME_S * rate_hz
        self.born = self.sample = fix.sample  # `sample` is the last one found
        self.frequency_hz = fix.frequency_hz
        self.dmrs_index = fix.dmrs_index
        self.period = 0  # unknown
        self.misses = 0
        self.absences = 0  # the misses in which no interference was strong enough to mask it
        self._power = fix.power
        self._old_period = 0  # before it grew. Those places are still looked at, in silence
        self._long_gaps: list[int] = []  # the latest run of gaps over SSBs that were not sent
        self._checked = 0  # half-frames since `sample` that have been looked at
        self._gaps: list[int] = []
        self._half_frame = self._nominal
        self._sample_var, self._cfo_var = self._variances(fix)
        self._cross_var = 0.0
        self._drift_var = (_FIRST_DRIFT_STD * self._nominal) ** 2

    def _variances(self, fix: Fix) -> tuple[float, float]:
        return self._unit**2 * (0.25 + 2 / fix.score), _CFO_BIAS**2 + 0.15 / fix.score

    def _predicted_var(self, gap: int) -> tuple[float, float, float]:
        wander = (_DRIFT_WANDER * self._nominal) ** 2 * HALF_FRAME_S * gap
        return (
            self._sample_var + gap * (2 * self._cross_var + gap * (self._drift_var + wander / 3)),
            self._cross_var + gap * (self._drift_var + wander / 2),
            self._drift_var + wander,
        )

    @property
    def _next(self) -> int:
        """While the period is being learnt, every half-frame is looked at."""
        if len(self._gaps) < _GAPS_TO_LEARN and self._checked < 2 * LONGEST_PERIOD:
            return self._checked + 1
        step = self._old_period or self.period or 1
        return (self._checked // step + 1) * step

    @property
    def due(self) -> float:
        """The next sample at which to look."""
        return self.sample + self._next * self._half_frame

    @property
    def abandoned(self) -> bool:
        """Seen once, and never again."""
        return not self.period and self._checked > 2 * LONGEST_PERIOD

    def gap_to(self, sample: float) -> int | None:
        """Half-frames from the last SSB found to one at `sample`, if that can be this beam's."""
        gap = round((sample - self.sample) / self._half_frame)
        near = abs(sample - self.sample - gap * self._half_frame) < 0.75 * self.symbol
        return gap if near else None

    def overlaps(self, sample: float, before: float, after: float) -> bool:
        """Whether `sample` is within so many symbols of the start of one of this beam's SSBs."""
        period = (self.period or 1) * self._half_frame
        return (sample - self.sample + before * self.symbol) % period < (
            before + after
        ) * self.symbol

    def reported(self, gap: int) -> bool:
        """Whether a sighting has gone out for this half-frame already."""
        return gap <= 0 or (gap <= self._checked and self.period > 0 and gap % self.period == 0)

    def hit(self, gap: int, fix: Fix) -> Sighting:
        """Take in an SSB found `gap` half-frames after the last."""
        sample_var, cfo_var = self._variances(fix)
        position, cross, drift = self._predicted_var(gap)
        predicted = self.sample + gap * self._half_frame
        error = fix.sample - predicted
        if error**2 > 16 * (position + sample_var):
            position += error**2  # another path is now the strongest, or samples were dropped
        spread = position + sample_var
        self.sample = predicted + error * position / spread
        self._half_frame += error * cross / spread
        self._sample_var = position * sample_var / spread
        self._cross_var = cross * sample_var / spread
        self._drift_var = drift - cross**2 / spread

        cfo_error_hz = fix.frequency_hz - self.frequency_hz
        self._cfo_var += _CFO_WANDER**2 * gap * HALF_FRAME_S
        if (cfo_error_hz / self.scs_hz) ** 2 > 16 * (self._cfo_var + cfo_var):
            self._cfo_var += (cfo_error_hz / self.scs_hz) ** 2
        gain = self._cfo_var / (self._cfo_var + cfo_var)
        self.frequency_hz += gain * cfo_error_hz
        self._cfo_var *= 1 - gain

        self._learn_period(gap)
        self._follow_growth(gap, fix.score)
        self._power += (fix.power - self._power) / 4
        self.dmrs_index = fix.dmrs_index
        self.misses = self.absences = self._checked = 0
        return self.sighting()

    def _learn_period(self, gap: int) -> None:
        if len(self._gaps) < _GAPS_TO_LEARN:
            self._gaps.append(math.gcd(gap, LONGEST_PERIOD))
            self.period = min(statistics.multimode(self._gaps))
        elif gap % self.period:
            self.period, self._old_period = self._old_period or self.period, 0
            self._gaps.clear()  # the period changed or the stream jumped; the next gaps will tell

    def _follow_growth(self, gap: int, score: float) -> None:
        """Take up a longer period once it has shown in several gaps in a row."""
        # Traffic may be loud in some of the places that the SSB has left.
        skipped = 0 < self.misses <= 2 * self.absences and score > _CLEAR_SCORE
        if not skipped or LONGEST_PERIOD % gap:
            self._long_gaps = []
            return
        self._long_gaps = [*self._long_gaps[1 - _GAPS_TO_LEARN :], gap]
        if self._long_gaps == [gap] * _GAPS_TO_LEARN:
            self.period, self._old_period = gap, self._old_period or self.period

    def miss(self, power: float) -> Sighting | None:
        """No SSB was found at `due`, where the window held `power` per sample.

        If one should have been, say where, so that it is cut anyway.
        """
        self._checked = self._next
        if not self.period or self._checked % self.period:
            return None
        self.misses += 1
        self.absences += power < _MASKING * self._power
        return self.sighting()

    def skip(self, lost: float, resume_at: float) -> None:
        """`lost` samples went missing. Move with them, and look again only from `resume_at`."""
        self.sample -= lost
        self.born -= lost
        self._checked = max(self._checked, math.floor((resume_at - self.sample) / self._half_frame))

    def sighting(self) -> Sighting:
        """The half-frame last looked at."""
        return Sighting(
            sample=self.sample + self._checked * self._half_frame,
            ssb_offset_hz=self.offset_hz,
            cfo_hz=self.frequency_hz - self.offset_hz,
            scs_hz=self.scs_hz,
            pci=self.pci,
            dmrs_index=self.dmrs_index,
            found=self._checked == 0,
            sample_std=math.sqrt(self._predicted_var(self._checked)[0]),
            cfo_std_hz=self.scs_hz * math.sqrt(self._cfo_var + _CFO_BIAS**2),
            period_s=self.period * HALF_FRAME_S,
        )
