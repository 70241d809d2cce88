"""How much should be left of a clean SSB."""

import math
from dataclasses import dataclass

from nrwatch.detection.residual import LEVEL_STD

MEMORY = 200  # SSBs, over which a site's habits are averaged
_WANDER = 0.002  # of each term, in one SSB. Changes of gain are the filter's to follow.
_MOST_LINE_STD = 0.15  # of the line, far from the signal powers seen so far
_WIDEST = 0.4  # deviation: however unsteady the site, a rise of 7 dB stands out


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
    spread: float = 0.1**2  # the variance of ln(level) about the line
    count: int = 2

    def expect(self, signal: float) -> tuple[float, float]:
        """The level, and the deviation of its logarithm."""
        level = max(self.floor + self.slope * signal, 1e-3)
        line_var = self.floor_var + signal * (2 * self.cross_var + signal * self.slope_var)
        line_var = min(max(line_var, 0.0) / level**2, _MOST_LINE_STD**2)
        return level, min(math.sqrt(max(self.spread, LEVEL_STD**2) + line_var), _WIDEST)

    def update(self, signal: float, level: float) -> None:
        expected, _ = self.expect(signal)
        self.floor_var += (_WANDER * self.floor) ** 2
        self.slope_var += (_WANDER * self.slope) ** 2
        with_floor = self.floor_var + signal * self.cross_var
        with_slope = self.cross_var + signal * self.slope_var
        noise_var = max(self.spread, LEVEL_STD**2) * expected * max(expected, level)
        total = with_floor + signal * with_slope + noise_var
        error = level - expected
        self.floor += error * with_floor / total
        self.slope += error * with_slope / total
        self.floor_var -= with_floor**2 / total
        self.cross_var -= with_floor * with_slope / total
        self.slope_var -= with_slope**2 / total
        self._keep_positive()

        self.count = min(self.count + 1, MEMORY)
        surprise = math.log(level / expected) * math.log(level / self.expect(signal)[0])
        self.spread += (abs(surprise) - self.spread) / self.count

    def _keep_positive(self) -> None:
        """A term that is put back to 0 takes the other with it, or the filter would run away."""
        if self.slope < 0 < self.slope_var:
            self.floor -= self.slope * self.cross_var / self.slope_var
        elif self.floor < 0 < self.floor_var:
            self.slope -= self.floor * self.cross_var / self.floor_var
        self.floor, self.slope = max(self.floor, 0.05), max(self.slope, 0.0)

    def scale_slope(self, factor: float) -> None:
        """The signal is now measured in a unit this many times the old one."""
        self.slope *= factor
        self.cross_var *= factor
        self.slope_var *= factor**2
