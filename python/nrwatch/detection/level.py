"""How much should be left of a clean SSB, and how its cell's power wanders."""

import math
import statistics
from dataclasses import dataclass

from nrwatch.detection.residual import LEVEL_STD

_WANDER = 0.017  # of the floor, per root second: follows a drift of 1 dB in two seconds
_MEMORY = 200  # SSBs
_HEADROOM = 10**0.15  # how far the floor may run ahead of its anchor
_ANCHOR_RATE = 0.004  # per second, 1 dB a minute: a jammer that ramps up faster is not followed
_MOST_DOUBT = 0.15  # about the line, far from the signal powers seen so far
_WIDEST = 0.6  # deviation: however unsteady the site, a rise of 10 dB stands out
_CREEP_RATE = 0.004
_TOO_HIGH = -0.3  # a mean error of ln(level) that no drift explains


@dataclass(slots=True)
class Level:
    """A Kalman filter on: level = floor + slope * signal.

    The slope is the part that grows with the cell's own power: phase noise, Doppler spread and the
    like. At high SNR it is all that there is.
    """

    floor: float
    slope: float
    floor_var: float
    slope_var: float
    cross_var: float = 0.0
    spread: float = LEVEL_STD**2  # the variance of ln(level) about the line
    anchor: float = math.inf
    count: int = 0

    def expect(self, signal: float) -> tuple[float, float]:
        """The level, and the deviation of its logarithm."""
        level = max(self.floor + self.slope * signal, 1e-3)
        line_var = self.floor_var + signal * (2 * self.cross_var + signal * self.slope_var)
        doubt = min(max(line_var, 0.0) / level**2, _MOST_DOUBT**2)
        return level, min(math.sqrt(max(self.spread, LEVEL_STD**2) + doubt), _WIDEST)

    def update(self, signal: float, level: float, elapsed_s: float) -> None:
        expected, _ = self.expect(signal)
        self.floor_var += (_WANDER * expected) ** 2 * min(elapsed_s, 1.0)
        with_floor = self.floor_var + signal * self.cross_var
        with_slope = self.cross_var + signal * self.slope_var
        total = with_floor + signal * with_slope + max(self.spread, LEVEL_STD**2) * expected**2
        error = level - expected
        self.floor += error * with_floor / total
        self.slope += error * with_slope / total
        self.floor_var -= with_floor**2 / total
        self.cross_var -= with_floor * with_slope / total
        self.slope_var -= with_slope**2 / total
        self._keep_positive()

        self.count = min(self.count + 1, _MEMORY)
        self.spread += (math.log(level / expected) ** 2 - self.spread) / self.count
        if self.anchor < math.inf:
            usual = self.floor + self.slope
            step = _ANCHOR_RATE * min(elapsed_s, 1.0) * self.anchor
            self.anchor += min(max(usual - self.anchor, -step), step)
            ceiling = self.anchor * _HEADROOM * math.exp(2 * math.sqrt(self.spread))
            if usual > ceiling:
                self.floor *= ceiling / usual
                self.slope *= ceiling / usual

    def _keep_positive(self) -> None:
        """A term that is put back to 0 takes the other with it, or the filter would run away."""
        if self.slope < 0 < self.slope_var:
            self.floor -= self.slope * self.cross_var / self.slope_var
        elif self.floor < 0 < self.floor_var:
            self.slope -= self.floor * self.cross_var / self.floor_var
        self.floor, self.slope = max(self.floor, 0.0), max(self.slope, 0.0)

    def scale(self, factor: float) -> None:
        """Change the unit of the level."""
        self.floor, self.slope, self.anchor = (
            value * factor for value in (self.floor, self.slope, self.anchor)
        )
        self.floor_var, self.slope_var, self.cross_var = (
            value * factor**2 for value in (self.floor_var, self.slope_var, self.cross_var)
        )

    def settle(self, ratios: list[float]) -> None:
        """Come down to a run of low levels: a jammer was partly learnt, and counted as spread."""
        error = statistics.fmean(map(math.log, ratios))
        if error < _TOO_HIGH:
            self.scale(math.exp(error))
            self.spread = max(self.spread - error**2, self.spread / 3)

    def creep(self, elapsed_s: float) -> None:
        """Edge up towards a rise that is too sudden to follow and too slight to call jamming."""
        rise = _CREEP_RATE * min(elapsed_s, 1.0) * (self.floor + self.slope)
        self.floor += rise
        self.anchor += rise


@dataclass(slots=True)
class Fading:
    """The cell's power in dB, as a first-order autoregression from one burst to the next."""

    mean_db: float
    var: float
    step_var: float  # of the change from one SSB to the next
    last_db: float
    count: int

    def update(self, power_db: float) -> None:
        self.count += 1
        weight = 1 / min(self.count, _MEMORY)
        self.var += weight * ((power_db - self.mean_db) ** 2 - self.var)
        self.step_var += weight * ((power_db - self.last_db) ** 2 - self.step_var)
        self.mean_db += weight * (power_db - self.mean_db)
        self.last_db = power_db

    def evidence(
        self, power_db: float, last_db: float | None, rise_db: float, first: bool
    ) -> float:
        """The log odds, from one SSB, that the cell's power has risen by `rise_db` too."""
        var = self.var + 0.25
        memory = min(max(1 - self.step_var / (2 * var), 0.0), 1.0)
        if last_db is None:
            memory, last_db = 0.0, self.mean_db
        surprise = power_db - self.mean_db - memory * (last_db - self.mean_db)
        shift = rise_db if first else rise_db * (1 - memory)
        # The mean itself is only known so well, and a step never moves both by quite the same.
        noise = var * (1 - memory**2) + 0.25 + (0.15 * shift) ** 2
        return min(max((surprise - shift / 2) * shift / noise, -12.0), 12.0)
