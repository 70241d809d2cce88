"""A base station's peak limiting: each symbol is clipped, then filtered back into the carrier."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nrwatch.sim.common import Samples, qam


def limit_peaks(grid: Samples, chosen: NDArray[np.bool_], evm: float) -> None:
    """Limit the `chosen` rows of `grid`, (symbols, subcarriers), in place.

    `evm` is the RMS error that results when every subcarrier carries data at unit power. The
    limit is fixed, so a lightly loaded symbol is hardly touched.
    """
    rows = np.flatnonzero(chosen)
    clipped, error = _excess(grid[rows], _limit(grid.shape[1], evm))
    grid[rows[clipped]] -= error


def _excess(grid: Samples, limit: float) -> tuple[NDArray[np.intp], Samples]:
    """The rows that have a peak over `limit`, and what clipping takes from their subcarriers."""
    from scipy import fft

    width = grid.shape[1]
    samples = fft.ifft(grid, 1 << width.bit_length(), norm="forward")
    envelope = np.abs(samples)
    over = np.flatnonzero(envelope > limit)
    rows, columns = np.divmod(over, samples.shape[1])
    clipped, places = np.unique(rows, return_inverse=True)
    peaks = np.zeros((len(clipped), samples.shape[1]), np.complex64)
    peaks[places, columns] = samples.take(over) * (1 - np.float32(limit) / envelope.take(over))
    return clipped, fft.fft(peaks, norm="forward", overwrite_x=True)[:, :width]


@lru_cache(maxsize=32)
def _limit(width: int, evm: float) -> float:
    """The envelope at which random data suffers this EVM, found by bisection."""
    grid = np.random.default_rng(0).choice(qam(64), (1 + (1 << 17) // width, width))
    low, high = 0.0, 4 * width**0.5
    for _ in range(10):
        limit = (low + high) / 2
        error = np.sum(np.abs(_excess(grid, limit)[1]) ** 2) / grid.size
        low, high = (limit, high) if error > evm**2 else (low, limit)
    return float((low + high) / 2)
