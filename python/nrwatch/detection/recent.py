"""What the last few SSBs of one beam looked like, whatever their cause."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import Baseline, Reading
from nrwatch.detection.scorers import Shape
from nrwatch.models.classes import JAMMERS

_KIND_CHANGE = 0.03  # the chance that a jammer changes its kind between two SSBs
_LOST_SINR = 1.85  # 8 dB
_STEADY = 0.16  # `Fading.slow_std` of a site that has no slow fading or shadowing
_EVEN = np.full(len(JAMMERS) - 1, 1 / (len(JAMMERS) - 1))


@dataclass(slots=True)
class Recent:
    moving: bool = False  # whether the residual's level has just left its recent average
    unsteady: float = 0.0  # 1 if it has, and falling to 0 afterwards
    time_s: float = -math.inf  # of the last SSB
    clipped: float = 0.0  # 1 if the last SSB was, and falling to 0 afterwards
    error_power: float = 0.0  # the cancellation error, which lingers after clipping
    lost: int = 0  # SSBs in a row that were not found
    was_steady: bool = True  # before the last SSB
    jammer: float = (
        0.0  # the likelihood of the last shape, under an uneven jammer like those lately
    )
    plunged: bool = False  # whether it has just fallen by 4 dB or more
    # How much the traffic at this site has looked like each kind of jammer.
    traffic_kinds: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(JAMMERS)))
    _kinds: NDArray[np.float64] = field(default_factory=_EVEN.copy)
    _peak: float = -math.inf  # of the logarithm of the level, falling by 6 dB a second
    _average: float = 0.0  # of the logarithm of the level, and the last of those
    _last: float = 0.0
    _steady: int = 0  # SSBs in a row
    _signal: float = 0.0  # the same, of the cell's power over its long-run mean
    _slow_signal: float = 0.0
    _fell: bool = False  # whether the cell's power came to be so low by falling quickly
    _floor: float = 0.0  # of the noise floor, and of what it is while the cell has its usual SINR
    _usual_floor: float = -math.inf

    @property
    def sinr_lost(self) -> bool:
        """Whether the SINR is far below its long-run mean, and not by slow shadowing alone."""
        noisier = self._floor - self._usual_floor > 0.75 * _LOST_SINR
        return self._signal < -_LOST_SINR and (noisier or self._fell)

    @property
    def fallen(self) -> bool:
        """Whether the level is 6 dB or more below its recent peak."""
        return self._peak - self._last > 1.4

    def note_traffic(self, shape: Shape) -> None:
        self.traffic_kinds += (shape.kinds - self.traffic_kinds) / 30

    def note(self, reading: Reading, shape: Shape, baseline: Baseline) -> None:
        o, c = reading.observation, reading.comparison
        assert c
        level = math.log(c.residual.level * c.unit)
        self.moving = abs(level - self._average) > 2.8 * c.level_std
        self.was_steady = self._steady >= 2
        self._steady = 0 if self.moving else self._steady + 1
        self.unsteady = max(float(self.moving), 0.7 * self.unsteady)
        self._peak = max(self._peak - 0.028, level)
        self.plunged = level < self._last - 1
        if abs(level - self._last) > 5 * c.level_std:
            self._average = level
        self._average, self._last = self._average + (level - self._average) / 10, level
        self.clipped = max(float(bool(o.clipped and o.found)), 0.9 * self.clipped)
        self.error_power = max(o.doubt_power, 0.9 * self.error_power * (self.clipped > 0.3))
        self.time_s = o.time_s
        self.lost = 0 if o.found else self.lost + 1
        if o.found:
            signal = math.log(c.signal / baseline.usual_signal + 1e-6)
            self._signal += (signal - self._signal) / 15
            self._slow_signal += (self._signal - self._slow_signal) / 35
            quickly = self._slow_signal - self._signal > 0.75 * _LOST_SINR
            quickly &= baseline.fading.slow_std < _STEADY
            self._fell = quickly or (self._fell and self._signal < -_LOST_SINR)
        self._floor = math.log(c.unit)
        if min(self._signal, signal if o.found else 0) > -1:
            gap = self._floor - self._usual_floor
            self._usual_floor = self._usual_floor + gap / 100 if gap < math.inf else self._floor

        self.jammer = float(self._kinds @ shape.kinds[1:])
        chances = self._kinds * (shape.kinds[1:] + shape.flat / 2 + 1e-9)
        self._kinds = (1 - _KIND_CHANGE) * chances / chances.sum() + _KIND_CHANGE * _EVEN
