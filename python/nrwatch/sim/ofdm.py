"""Sampling the continuous-time OFDM signal of TS 38.211, 5.3.1, at any rate, through a channel.

Nothing is resampled or filtered. Each symbol's sum of subcarriers is evaluated at the very
instants when the radio takes its samples, so rate, clock drift and delays are all exact.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.nr.numerology import CP_FRACTION
from nrwatch.sim.common import Samples


class Modulator:
    """Turns rows of subcarriers into samples. Time is counted in samples throughout.

    `period` is the useful symbol's length, which need not be whole. Subcarrier k makes
    `lowest + k / period` turns a sample. `delays` are those of the channel's taps.
    Over the first `window` samples of a prefix, the symbol before fades out and this one fades in.
    """

    def __init__(
        self,
        subcarriers: int,
        period: float,
        lowest: float,
        delays: NDArray[np.float64],
        window: float = 0.0,
    ) -> None:
        # Room for a long prefix, which is less than twice a normal one.
        self._span = math.ceil(period * (1 + 2 * CP_FRACTION)) + 1
        least = subcarriers + self._span - 1
        size = min(odd << math.ceil(math.log2(least / odd)) for odd in (1, 3, 5))  # quick in FFTW
        self._kernel = _kernels.Modulator(
            subcarriers, period, lowest, delays, self._span, size, window
        )
        self.tail = self._kernel.tail  # how long a symbol's echoes last

    def middles(self, starts: NDArray[np.float64]) -> NDArray[np.float64]:
        """The instants round which the gains of symbols that begin at `starts` are expanded."""
        return np.ceil(starts) + self._span / 2

    def modulate(
        self,
        grid: Samples,
        starts: NDArray[np.float64],
        ends: NDArray[np.float64],
        turns: NDArray[np.float64],
        gains: Samples | None,
    ) -> Samples:
        """The samples from ceil(starts[0]) to the end of the last symbol's last echo.

        grid: (symbols, subcarriers), in order of time.
        starts, ends: (symbols,), fractional. Whatever exceeds `period` is the cyclic prefix.
        turns: (symbols,), the phase that all subcarriers share where the prefix ends.
        gains: (terms, symbols, taps) from Fading.gains, or None for no channel.
        """
        if gains is None:
            gains = np.ones((1, len(grid), 1), np.complex64)
        return self._kernel.run(grid, np.array([starts, ends, turns]), gains)
