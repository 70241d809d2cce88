"""Sampling the continuous-time OFDM signal of TS 38.211, 5.3.1, at any rate, through a channel.

Nothing is resampled or filtered. Each symbol's sum of subcarriers is evaluated at the very
instants when the radio takes its samples, so rate, clock drift and delays are all exact.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.numerology import CP_FRACTION
from nrwatch.sim.common import Samples, phasor

_FINE = 12  # subcarriers


class Modulator:
    """Turns rows of subcarriers into samples. Time is counted in samples throughout.

    `period` is the useful symbol's length, which need not be whole. Subcarrier k makes
    `lowest + k / period` turns a sample. `delays` are those of the channel's taps.
    """

    def __init__(
        self, subcarriers: int, period: float, lowest: float, delays: NDArray[np.float64]
    ) -> None:
        from scipy import fft

        self._period = period
        self._spacings = np.arange(subcarriers) / period
        self._lowest = lowest
        # Room for a long prefix, which is less than twice a normal one.
        self._span = math.ceil(period * (1 + 2 * CP_FRACTION)) + 1

        # Bluestein's chirp-z transform: an inverse DFT whose length need not be whole.
        self._size = fft.next_fast_len(subcarriers + self._span - 1, real=True)  # radices up to 5
        steps = np.arange(self._span)
        lags = np.arange(self._size)
        lags[self._span :] -= self._size
        self._chirp_in = phasor(np.arange(subcarriers) ** 2 / (2 * period))
        self._chirp = fft.fft(phasor(-(lags**2) / (2 * period)))
        self._chirp_out = phasor(steps**2 / (2 * period) + lowest * steps)
        self._from_middle = self._in_symbols(steps)

        self._responses = phasor(-np.outer(delays, self._spacings))
        # Every (step, tap) for which the tap may still carry the symbol before.
        self.tail = math.ceil(delays.max())
        self._edge_step, self._edge_tap = np.nonzero(np.arange(self.tail)[:, None] < delays)
        self._edge_lag = delays[self._edge_tap] - self._edge_step
        self._edge_basis = phasor(-np.outer(self._spacings, self._edge_lag))
        self._edge_basis *= phasor(lowest * self._edge_step)
        self._edge_groups = np.searchsorted(self._edge_step, np.arange(self.tail))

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
        firsts, stops = np.ceil(starts), np.ceil(ends)
        heads = self._advance(grid, firsts - (ends - self._period), turns)
        if gains is None:
            bodies = self._transform(heads)
        else:
            responses = gains.reshape(-1, gains.shape[-1]) @ self._responses
            terms = self._transform(heads * responses.reshape(-1, *heads.shape))
            bodies = _series(terms, self._from_middle)

        lows, highs = ((edge - firsts[0]).astype(int).tolist() for edge in (firsts, stops))
        out = np.zeros(highs[-1] + self.tail, np.complex64)
        for body, low, high in zip(bodies, lows, highs, strict=True):
            out[low:high] = body[: high - low]

        if gains is not None and self.tail:
            # So far every tap has switched symbols at the same instant. Make each switch late.
            tails = self._advance(grid, stops - (ends - self._period), turns)
            steps = np.arange(self.tail)
            early = self._late_taps(heads, gains, firsts - starts, np.zeros(len(grid)))
            late = self._late_taps(tails, gains, stops - ends, stops - firsts)
            out[np.add.outer(lows, steps)] -= early
            out[np.add.outer(highs, steps)] += late
        return out

    def _advance(
        self, grid: Samples, elapsed: NDArray[np.float64], turns: NDArray[np.float64]
    ) -> Samples:
        """Each subcarrier's value `elapsed` samples after its symbol's prefix ends."""
        # A ramp is the outer product of a coarse one and a fine one, which takes far fewer sines.
        shared = turns + self._lowest * elapsed
        coarse = phasor(np.outer(elapsed, self._spacings[::_FINE]) + shared[:, None])
        fine = phasor(np.outer(elapsed, self._spacings[:_FINE]))
        ramps: Samples = (coarse[:, :, None] * fine[:, None]).reshape(len(grid), -1)
        return grid * ramps[:, : grid.shape[1]]

    def _transform(self, values: Samples) -> Samples:
        from scipy import fft

        spectrum = fft.fft(values * self._chirp_in, self._size)
        spectrum *= self._chirp
        out: Samples = fft.ifft(spectrum, overwrite_x=True)[..., : self._span] * self._chirp_out
        return out

    def _late_taps(
        self, values: Samples, gains: Samples, past: NDArray[np.float64], step: NDArray[np.float64]
    ) -> Samples:
        """(symbols, tail): the sum of the taps that an edge has not yet reached.

        The first sample is `past` samples after the edge, and is number `step` of its symbol.
        """
        when = self._in_symbols(step[:, None] + self._edge_step)
        echoes = (values @ self._edge_basis) * _series(gains[..., self._edge_tap], when)
        echoes *= past[:, None] < self._edge_lag
        return np.add.reduceat(echoes, self._edge_groups, axis=1)

    def _in_symbols(self, steps: NDArray[np.float64] | NDArray[np.intp]) -> NDArray[np.float32]:
        return ((steps - self._span / 2) / self._period).astype(np.float32)


def _series(terms: Samples, x: NDArray[np.float32]) -> Samples:
    total: Samples = terms[-1]
    for term in terms[-2::-1]:
        total = total * x + term
    return total
