"""How a beam's amplitude moves from one SSB to the next, which tells a change of gain from noise.

A *history* is four amplitudes along its last axis: the last two, and a short and a long average.
The next amplitude is predicted from them by linear regression, so one model serves a still
channel, slow fading, fast fading and shadowing. Amplitudes, unlike decibels, move by about as much
in a deep fade as at a peak.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.level import MEMORY

Doubles = NDArray[np.float64]

AVERAGES = np.array([10, 100])  # SSBs
_LEAST_STD = 0.035  # relative: no prediction is trusted to better than 0.3 dB
# Every site is taken to have some shadowing: a random walk of 0.5 dB in a root second. These are
# its variance for one SSB, and its covariances in the order of `Fading.moments`.
_WALK_VAR = 0.008**2
_WALK = _WALK_VAR * np.array([[1, 0, 0, 0], [0, 1, 0.9, 1], [0, 0.9, 4.3, 8.3], [0, 1, 8.3, 49]])
_FROM_LONG_AVERAGE, _BETWEEN_AVERAGES = np.array([[1, 0, 0, -1], [0, 0, 1, -1]])


def advance(history: Doubles, amplitude: Doubles, count: int) -> Doubles:
    """The history once `amplitude`, the beam's SSB number `count`, has been seen."""
    latest, averages = amplitude[..., None], history[..., 2:]
    averages = averages + (latest - averages) / np.minimum(AVERAGES, count)
    return np.concatenate([latest, history[..., :1], averages], axis=-1)


def changes(history: Doubles, amplitude: float) -> Doubles:
    """(4,) the new amplitude and the older parts of one history, less the last, and relative."""
    relative: Doubles = (np.r_[amplitude, history[1:]] - history[0]) / history[3]
    return relative


@dataclass(slots=True)
class Fading:
    """`moments` is the (4, 4) mean outer product of `changes`."""

    moments: Doubles = field(default_factory=lambda: 0.05**2 * np.eye(4))
    sharpness: float = 0.8  # the mean size of the prediction's errors, over their deviation
    count: int = 1
    _fit: tuple[Doubles, float, float] | None = None

    @classmethod
    def of(cls, powers: Doubles) -> "Fading":
        """From the powers of a few SSBs in a row, which may hold a step in gain."""
        steps = np.diff(np.log(powers))
        steps[np.abs(steps) > 0.5 + 6 * np.median(np.abs(steps) if len(steps) else 0)] = 0
        fading, history = cls(), np.ones(4)
        for count, amplitude in enumerate(np.exp(steps.cumsum() / 2), 2):
            fading.update(changes(history, amplitude))
            history = advance(history, np.asarray(amplitude), count)
        return fading

    @property
    def slow_std(self) -> float:
        """The deviation of the short average from the long, relative to the amplitude."""
        return float(abs(_BETWEEN_AVERAGES @ self.moments @ _BETWEEN_AVERAGES) ** 0.5)

    def update(self, changes: Doubles) -> None:
        self.count += 1
        weight = 1 / min(self.count, MEMORY)
        weights, next_var, _ = self._fit = self._fit or self._regress()
        error = abs(changes[0] - weights[1:] @ changes[1:]) / next_var**0.5
        self.sharpness += (min(error, 3) - self.sharpness) / min(self.count + 20, MEMORY)
        self.moments = self.moments + weight * (np.outer(changes, changes) - self.moments)
        if self.count < 16 or self.count % 8 == 0:
            self._fit = None

    def predict(self, history: Doubles, missed: float) -> tuple[Doubles, Doubles]:
        """The next amplitude and the scale of its error, after `missed` unmeasured SSBs."""
        weights, next_var, long_var = self._fit = self._fit or self._regress()
        memory = max(1 - next_var / long_var, 0.0) ** (missed / 2)
        usual = history[..., 3]
        var = long_var + memory**2 * (next_var - long_var) + missed * _WALK_VAR
        mean = usual + memory * (history @ weights - usual)
        return mean, np.hypot(
            usual * (min(self.sharpness, 0.9) / 0.95 * var**0.5), _LEAST_STD * mean
        )

    def _regress(self) -> tuple[Doubles, float, float]:
        """A history's weights, and the variance about its prediction and about its long average."""
        moments = self.moments + _WALK
        long_var = _FROM_LONG_AVERAGE @ moments @ _FROM_LONG_AVERAGE
        # Fading is taken to have a steady mean until many SSBs have shown that it wanders.
        ridge = np.diag([0, long_var * 20 / min(self.count, MEMORY), 0])
        slopes = np.linalg.solve(moments[1:, 1:] + ridge, moments[1:, 0])
        unsure = 1 + 6 / min(self.count, MEMORY)  # three slopes fitted to so few SSBs
        next_var = (moments[0, 0] - slopes @ moments[1:, 0]) * unsure
        return np.r_[1 - slopes.sum(), slopes], next_var, max(long_var, next_var)
