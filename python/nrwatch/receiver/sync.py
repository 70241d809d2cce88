"""Whether a known cell's SSB is in a snippet, and how far off it is in time and frequency."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from nrwatch.nr.grid import SYNC, layout
from nrwatch.nr.sequences import PCI_COUNT, pbch_dmrs, pss, sss
from nrwatch.receiver import snippet
from nrwatch.receiver.types import Samples

MAX_DELAY = 48  # snippet samples either way: an eighth of a symbol
_OTHER_CELL_SCORE = 26.0  # of its SSS and DM-RS; noise passes once in some thousands
_DELAYS = np.arange(-MAX_DELAY, MAX_DELAY + 1)
_ADVANCE = np.exp(2j * np.pi * np.outer(_DELAYS, snippet.CARRIERS) / snippet.FFT_SIZE).astype(
    np.complex64
)
_SYNC_ADVANCE = np.ascontiguousarray(_ADVANCE[:, SYNC].T)


@dataclass(frozen=True, slots=True)
class Sync:
    """Scores are correlations squared over energy: on noise, each symbol's has mean 1."""

    pss: float
    sss: float
    dmrs: list[float]  # of symbols 1 and 3 together, for each of the eight DM-RS indices
    delay: float  # snippet samples
    cfo: float  # subcarriers


@lru_cache(maxsize=256)
def _references(pci: int) -> tuple[Samples, Samples]:
    """The PSS and SSS (2, 127), and the conjugate DM-RS of symbols 1 and 3 (8, 2, 60)."""
    dmrs = np.stack([pbch_dmrs(pci, index) for index in range(8)]).conj()
    sync = np.stack([pss(pci % 3), sss(pci)]).astype(np.complex64)
    return sync, np.stack([dmrs[:, :60], dmrs[:, -60:]], axis=1)


def _power(values: Samples) -> np.ndarray:
    power: np.ndarray = values.real**2 + values.imag**2
    return power


def _dmrs_scores(grid: Samples, pci: int, at: int) -> list[float]:
    comb = layout(pci).dmrs[:60] - grid.shape[1]
    pilots = grid[1:4:2, comb] * _ADVANCE[at, comb]
    matches = _power((_references(pci)[1] * pilots).sum(axis=2))
    scores: list[float] = (matches / (_power(pilots).sum(axis=1) + 1e-30)).sum(axis=1).tolist()
    return scores


@cache
def _every_sss() -> np.ndarray:
    return np.stack([sss(pci) for pci in range(PCI_COUNT)])


def other_cell(residual: Samples, known: list[int]) -> tuple[int, int, int] | None:
    """The PCI, DM-RS index and delay of the strongest SSB still in a (4, 240) residual."""
    coarse = slice(None, None, 3)
    shifted = np.ascontiguousarray(residual[2, SYNC, None] * _SYNC_ADVANCE[:, coarse])
    scores = _power((_every_sss() @ shifted.view(np.float32)).view(np.complex64))
    scores /= _power(residual[2, SYNC]).sum() + 1e-30
    scores[known] = 0
    found = []
    for pci in np.argpartition(scores.max(axis=1), -3)[-3:].tolist():
        at = 3 * int(scores[pci].argmax())
        dmrs = _dmrs_scores(residual, pci, at)
        found.append((scores[pci].max() + max(dmrs), pci, dmrs.index(max(dmrs)), at - MAX_DELAY))
    score, pci, dmrs_index, delay = max(found)
    return (pci, dmrs_index, delay) if score > _OTHER_CELL_SCORE else None


def advance(delay: int) -> Samples:
    """(240,) undoes a delay of so many snippet samples."""
    ramp: Samples = _ADVANCE[delay + MAX_DELAY]
    return ramp


def measure(samples: Samples, pci: int) -> Sync:
    """Correlate a snippet with the cell's signals. Symbols add as powers: their phases differ."""
    time = snippet.symbols(snippet.without_tones(samples))
    grid = snippet.demodulate(np.concatenate([time, time[::2] * snippet.OFFSET_RAMP]))
    sync, _ = _references(pci)

    gains = grid[0:4:2, SYNC] * sync
    energy = _power(gains).sum(axis=1) + 1e-30
    lags = gains @ _SYNC_ADVANCE
    scores = _power(lags) / energy[:, None]
    # Neighbours and forgers share the PSS, so it may only back up what the SSS says.
    profile = scores[1] + np.minimum(scores[0], 2 * scores[1])
    at = int(profile[1:-1].argmax()) + 1
    before, peak, after = profile[at - 1 : at + 2].tolist()
    bend = 2 * peak - before - after
    between = min(max((after - before) / (2 * bend), -0.5), 0.5) if bend > 0 else 0.0

    # An offset turns a symbol's late samples against its early ones.
    slopes = (grid[4:, SYNC] * sync) @ _ADVANCE[at, SYNC]
    turn = float((slopes * lags[:, at].conj() / energy).real.sum())
    cfo = -3 / math.pi**2 * turn / (float(scores[:, at].sum()) + 1e-9)

    return Sync(
        pss=float(scores[0, at]),
        sss=float(scores[1, at]),
        dmrs=_dmrs_scores(grid, pci, at),
        delay=at - MAX_DELAY + between,
        cfo=min(max(cfo, -0.5), 0.5),
    )
