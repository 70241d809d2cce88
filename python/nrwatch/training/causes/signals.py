"""Building blocks for a stretch of samples round one SSB, at 384 samples to a useful symbol.

Times are in samples. Frequencies are in the SSB's subcarriers, with 0 at its centre.
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from nrwatch.nr.numerology import CP_FRACTION, SSB_SYMBOLS
from nrwatch.receiver.snippet import CARRIERS, EARLY, FFT_SIZE, PREFIX, SYMBOL
from nrwatch.receiver.types import Samples
from nrwatch.sim.common import phasor, qam
from nrwatch.sim.conditions import log_uniform, pick

LENGTH = 2304
SSB_LENGTH = SSB_SYMBOLS * SYMBOL
START = (LENGTH - SSB_LENGTH) // 2  # of the SSB
EDGE = len(CARRIERS) // 2  # the SSB reaches this far on each side of its centre
TIMES = np.arange(LENGTH, dtype=np.float64)
# (4, 384) the samples that the receiver transforms
WINDOWS = START + PREFIX - EARLY + SYMBOL * np.arange(SSB_SYMBOLS)[:, None] + np.arange(FFT_SIZE)

_FREQUENCIES = fft.fftfreq(LENGTH, 1 / FFT_SIZE)
_CONSTELLATIONS = tuple(qam(order) for order in (4, 16, 64, 256))


def in_samples(time_s: float, scs_hz: int) -> float:
    return time_s * scs_hz * FFT_SIZE


def noise(rng: Generator, count: int = LENGTH) -> Samples:
    """White Gaussian noise of power 1."""
    parts = rng.standard_normal(2 * count, np.float32) * np.float32(math.sqrt(0.5))
    return parts.view(np.complex64)


def band_noise(rng: Generator, low: float, high: float) -> Samples:
    """Noise between two frequencies, whose density does not depend on them."""
    inside = (low <= _FREQUENCIES) & (high > _FREQUENCIES)
    spectrum = np.zeros(LENGTH, np.complex64)
    spectrum[inside] = noise(rng, int(inside.sum()))
    samples: Samples = fft.ifft(spectrum, norm="ortho")
    return samples


def carrier(rng: Generator, frequency: float) -> Samples:
    """A tone of power 1 and random phase."""
    return phasor(TIMES * (frequency / FFT_SIZE) + rng.random())


def between(begin: float, end: float) -> NDArray[np.bool_]:
    return (begin <= TIMES) & (end > TIMES)


def data(rng: Generator, symbols: int, subcarriers: int) -> Samples:
    """A grid of one random QAM constellation."""
    return pick(rng, _CONSTELLATIONS).take(rng.integers(256, size=(symbols, subcarriers)))


def ofdm(grid: Samples, start: int, size: int = FFT_SIZE) -> Samples:
    """A centred (symbols, subcarriers) grid from sample `start`, at `size` samples to a symbol."""
    spectra = np.zeros((len(grid), size), np.complex64)
    spectra[:, np.arange(grid.shape[1]) - grid.shape[1] // 2] = grid
    useful = fft.ifft(spectra, norm="ortho")
    stream = np.concatenate([useful[:, -round(size * CP_FRACTION) :], useful], axis=1).ravel()
    out = np.zeros(LENGTH, np.complex64)
    part = stream[max(-start, 0) : max(LENGTH - start, 0)]
    out[max(start, 0) :][: len(part)] = part
    return out


def multipath(rng: Generator, samples: Samples, scs_hz: int) -> Samples:
    """Through Rayleigh or Rician echoes, whose power falls off over 30 to 600 ns."""
    spread = in_samples(log_uniform(rng, 30e-9, 600e-9), scs_hz)
    profile = np.exp(-np.arange(math.ceil(5 * spread) + 1) / spread)
    taps = noise(rng, len(profile)) * np.sqrt(profile / profile.sum())
    taps[0] += pick(rng, (0.0, 0.0, rng.uniform(1, 4)))
    return np.convolve(samples, (taps / np.linalg.norm(taps)).astype(np.complex64))[:LENGTH]


def grid_power(samples: Samples) -> tuple[float, float]:
    """The mean power of the SSB's resource elements, and their total in a symbol."""
    grid = fft.fft(samples[WINDOWS], norm="forward")[:, CARRIERS]
    energy = float(np.vdot(grid, grid).real)
    return energy / grid.size, energy / SSB_SYMBOLS
