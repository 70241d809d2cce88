"""Noise in a band, and how much of a signal's power the SSB's grid takes in.

`period` is the useful symbol's length in samples. Frequencies are in subcarriers from number 120.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.numerology import SSB_SUBCARRIERS
from nrwatch.sim.common import Samples, Seed
from nrwatch.sim.noise import Reference, add_awgn

_UNIT = Reference(1.0, 1.0, 1.0)


@lru_cache(maxsize=8)
def _response(period: float) -> NDArray[np.float64]:
    """The demodulator's power response, summed over the SSB's bins, from 0 to the sample rate."""
    length = round(period)
    size = 32 * length
    one_bin = np.abs(np.fft.fft(np.ones(length), size) / length) ** 2
    bins = np.arange(SSB_SUBCARRIERS) - SSB_SUBCARRIERS // 2
    comb = np.bincount(np.rint(bins * size / period).astype(int) % size, minlength=size)
    return np.fft.irfft(np.fft.rfft(one_bin) * np.fft.rfft(comb), size)


def share_in_grid(offsets: NDArray[np.float64], period: float) -> NDArray[np.float64]:
    """The share of a tone's power that lands on the SSB's 240 subcarriers, for each offset."""
    response = _response(period)
    return response.take(np.rint(offsets * len(response) / period).astype(int), mode="wrap")


@lru_cache(maxsize=32)
def _plan(low: float, high: float, period: float) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The bins of a block that carry the noise, and the block's window with the level in it."""
    size = 1 << math.ceil(math.log2(4 * period))
    bins = np.arange(math.ceil(low * size / period), math.ceil(high * size / period))
    total = share_in_grid(bins * period / size, period).sum()
    window = np.sin(np.pi * (np.arange(size) + 0.5) / size) * size / math.sqrt(total)
    return bins, window.astype(np.float32)


def band_noise(
    start: int, count: int, low: float, high: float, period: float, seed: Seed
) -> Samples:
    """Gaussian noise from `low` to `high`, whose power on the SSB's subcarriers adds up to 1.

    Independent blocks overlap by half under a sine window, which keeps the variance steady.
    """
    from scipy import fft

    bins, window = _plan(low, high, period)
    hop = len(window) // 2
    first = start // hop
    blocks = (start + count - 1) // hop - first + 2
    values = np.zeros(blocks * len(bins), np.complex64)
    add_awgn(values, first * len(bins), 0.0, _UNIT, seed)
    spectra = np.zeros((blocks, len(window)), np.complex64)
    spectra[:, bins] = values.reshape(blocks, -1)
    pieces = fft.ifft(spectra, overwrite_x=True) * window
    noise: Samples = (pieces[:-1, hop:] + pieces[1:, :hop]).ravel()
    return noise[start % hop : start % hop + count]
