"""Channel estimates: a robust one from the pilots, to decode, and a close fit, to subtract."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.grid import layout, pilot_grid
from nrwatch.receiver import snippet
from nrwatch.receiver.snippet import CARRIERS, FFT_SIZE
from nrwatch.receiver.types import Samples

_APART = (CARRIERS[:, None] - CARRIERS) / FFT_SIZE
# The fit allows any paths from 14 snippet samples before the strongest to 24 after it.
_EARLIEST, _LATEST = -14.0, 24.0
_CENTRE = np.exp(1j * np.pi * CARRIERS * (_EARLIEST + _LATEST) / FFT_SIZE).astype(np.complex64)
OCCUPIED = layout(0).occupied


def _bases() -> NDArray[np.float32]:
    """(4, 240, n) for each symbol, orthonormal columns that span those channels to -50 dB."""
    bases = np.zeros((*OCCUPIED.shape, 40), np.float32)
    for basis, mask in zip(bases, OCCUPIED, strict=True):
        values, vectors = np.linalg.eigh(np.sinc(_APART[mask][:, mask] * (_LATEST - _EARLIEST)))
        kept = vectors[:, values > 1e-4 * values[-1]]
        basis[mask, : kept.shape[1]] = kept
    return bases[:, :, bases.any(axis=(0, 1))].copy()


BASES = _bases()
_BASES_T = np.ascontiguousarray(BASES.transpose(0, 2, 1))
# The part of each element's noise that is still in the residual: the fit absorbs the rest.
NOISE_SHARE: NDArray[np.float32] = 1 - (BASES**2).sum(axis=2)
FREEDOM = float(NOISE_SHARE.sum())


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
def _smoothers(comb: int) -> tuple[Samples, Samples, Samples]:
    """Wiener filters, in low rank, for the pilots of symbol 2 and of symbols 1 to 3 together."""
    prior = 0.7 * np.sinc(3 * _APART) + 0.3 / (1 + 2j * np.pi * 5 * _APART)
    values, vectors = np.linalg.eigh(prior)
    modes = (vectors * np.sqrt(np.abs(values)))[:, -32:]
    pilots = pilot_grid(comb, 0) != 0
    narrow, wide = (
        np.linalg.solve((modes.conj().T * count) @ modes + np.eye(32), modes.conj().T)
        for count in (pilots[2], pilots[1:].sum(axis=0))
    )
    return modes.astype(np.complex64), narrow.astype(np.complex64), wide.astype(np.complex64)


def from_pilots(grid: Samples, pci: int, dmrs_index: int) -> Samples:
    """(4, 240) the channel, from the SSS and DM-RS. Each symbol has a phase of its own."""
    modes, narrow, wide = _smoothers(pci % 4)
    gains = grid * pilot_grid(pci, dmrs_index).conj()
    turns = np.exp(1j * np.angle(gains @ (modes @ (narrow @ gains[2])).conj()))
    channel: Samples = np.outer(turns, modes @ (wide @ (turns[1:].conj() @ gains[1:])))
    return channel


def fit_pilots(grid: Samples, channel: Samples, pci: int, dmrs_index: int) -> Fit:
    """For an SSB that did not decode. Its PBCH stays in the residual, far below the rest."""
    channel = channel * OCCUPIED
    residual = grid - channel * pilot_grid(pci, dmrs_index)
    total = energy(residual) / residual.size
    # The Wiener filter passes about a fortieth of the noise.
    signal = max(energy(channel) / int(OCCUPIED.sum()) - total / 40, 0.0)
    unknown = len(layout(pci).pbch) / residual.size
    return Fit(channel, residual, signal, max(total - unknown * signal, total / 2), 0.0)


def smooth(gains: Samples) -> Samples:
    """(4, 240) each symbol's gains, projected onto the channels that the fit allows."""
    pairs = (gains * _CENTRE).view(np.float32).reshape(*gains.shape, 2)
    projected: Samples = (BASES @ (_BASES_T @ pairs)).view(np.complex64)[..., 0] * _CENTRE.conj()
    return projected


def fit(grid: Samples, sent: Samples) -> Fit:
    """Least squares, symbol by symbol, with all that was sent known and of unit power."""
    undo = sent.conj()
    channel = smooth(grid * undo)
    signal = channel * sent
    residual = grid - signal
    # What is left of the CFO spills each subcarrier into its neighbours, in a known pattern.
    spill = snippet.demodulate(snippet.modulate(signal) * snippet.OFFSET_RAMP)
    spill -= smooth(spill * undo) * sent
    cfo = complex(np.vdot(spill, residual)) / (energy(spill) + 1e-30)
    residual -= cfo * spill
    noise = energy(residual) / (FREEDOM - 1)
    power = (energy(channel) - noise * (grid.size - FREEDOM)) / int(OCCUPIED.sum())
    return Fit(channel, residual, max(power, 0.0), noise, cfo.real)
