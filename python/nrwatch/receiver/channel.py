"""Channel estimates: a robust one from the pilots, to decode, and a close fit, to subtract."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.nr.grid import layout, pilot_grid
from nrwatch.receiver.snippet import CARRIERS, FFT_SIZE
from nrwatch.receiver.types import Samples

_APART = (CARRIERS[:, None] - CARRIERS) / FFT_SIZE
# The fit allows any paths from 14 snippet samples before the strongest to 24 after it.
_EARLIEST, _LATEST = -14.0, 24.0
CENTRE = np.exp(1j * np.pi * CARRIERS * (_EARLIEST + _LATEST) / FFT_SIZE).astype(np.complex64)
OCCUPIED = layout(0).occupied
_OCCUPIED_COUNT = int(OCCUPIED.sum())
_LATER_COUNT = int(OCCUPIED[1:].sum())  # in the symbols after the PSS


def _bases() -> NDArray[np.float32]:
    """(4, n, 240) for each symbol, orthonormal rows that span those channels to -50 dB."""
    bases = np.zeros((*OCCUPIED.shape, 40), np.float32)
    for basis, mask in zip(bases, OCCUPIED, strict=True):
        values, vectors = np.linalg.eigh(np.sinc(_APART[mask][:, mask] * (_LATEST - _EARLIEST)))
        kept = vectors[:, values > 1e-4 * values[-1]]
        basis[mask, : kept.shape[1]] = kept
    return bases[:, :, bases.any(axis=(0, 1))].transpose(0, 2, 1).copy()


BASES = _bases()
# The part of each element's noise that is still in the residual: the fit absorbs the rest.
NOISE_SHARE: NDArray[np.float32] = 1 - (BASES**2).sum(axis=1)
FREEDOM = float(NOISE_SHARE.sum())
_LATER_FREEDOM = float(NOISE_SHARE[1:].sum())
WIENER_PARAMETERS = 16  # about how many elements' worth of noise a fit to the pilots takes
# The most that such a fit leaves of a cell's power: its PBCH, which is 0.45, and the error in that.
UNDECODED = 0.8


@dataclass(frozen=True, slots=True)
class Fit:
    """A grid, split into the cell's signal and the rest. Powers are per resource element."""

    channel: Samples
    residual: Samples
    signal_power: float
    noise_power: float
    cfo: float  # subcarriers


def energy(values: Samples) -> float:
    return float(np.vdot(values, values).real)


@lru_cache(maxsize=4)
def wiener_tables(comb: int) -> Samples:
    """(3, 32, 240) a channel's likeliest modes, and the Wiener filters that weigh them from the
    pilots of symbol 2, and from those of symbols 1 to 3 together."""
    prior = 0.7 * np.sinc(3 * _APART) + 0.3 / (1 + 2j * np.pi * 5 * _APART)
    values, vectors = np.linalg.eigh(prior)
    modes = (vectors * np.sqrt(np.abs(values)))[:, -32:]
    pilots = pilot_grid(comb, 0) != 0
    filters = [
        np.linalg.solve((modes.conj().T * count) @ modes + np.eye(32), modes.conj().T)
        for count in (pilots[2], pilots[1:].sum(axis=0))
    ]
    return np.array([modes.T, *filters], np.complex64, order="C")


def equalize(grid: Samples, pci: int, dmrs_index: int) -> tuple[Samples, Samples]:
    """(4, 240) the channel, from the SSS and DM-RS, and the soft symbols that it gives."""
    return _kernels.equalize(grid, pilot_grid(pci, dmrs_index), wiener_tables(pci % 4))


def fit_pilots(grid: Samples, channel: Samples, pci: int, dmrs_index: int) -> Fit:
    """For an SSB that did not decode. Its PBCH stays in the residual, far below the rest."""
    channel = channel * OCCUPIED
    residual = grid - channel * pilot_grid(pci, dmrs_index)
    total = energy(residual) / residual.size
    # The Wiener filter passes about a fortieth of the noise.
    signal = max(energy(channel) / _OCCUPIED_COUNT - total / 40, 0.0)
    unknown = len(layout(pci).pbch) / residual.size
    return Fit(channel, residual, signal, max(total - unknown * signal, total / 2), 0.0)


def fit(grid: Samples, sent: Samples) -> Fit:
    """Least squares, symbol by symbol, with all that was sent known and of unit power."""
    channel, residual, _, left, cfo = _kernels.fit(grid, sent, BASES, CENTRE)
    # Neighbours and forgers send the same PSS, so it has no say in the cell's power.
    absorbed = energy(residual[1:]) * (grid[1:].size / _LATER_FREEDOM - 1)
    power = (energy(channel[1:]) - absorbed) / _LATER_COUNT
    return Fit(channel, residual, max(power, 0.0), left / (FREEDOM - 1), cfo)


def middle(values: NDArray[np.floating]) -> float:
    """The upper median, which is far quicker than `np.median` on a short array."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
