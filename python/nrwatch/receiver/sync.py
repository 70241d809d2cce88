"""Whether a known cell's SSB is in a snippet, and how far off it is in time and frequency."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nrwatch import _kernels
from nrwatch.nr.grid import SYNC
from nrwatch.nr.sequences import SSS_X0, SSS_X1, pbch_dmrs, pss, sss
from nrwatch.receiver import snippet
from nrwatch.receiver.types import Samples

MAX_DELAY = 48  # snippet samples either way: an eighth of a symbol
_OTHER_CELL_SCORE = 27.0  # of its SSS and DM-RS; noise passes once in some thousands
_OTHER_SSS_SCORE = 10.0  # of its SSS alone, for a cell not seen here before
_DELAYS = np.arange(-MAX_DELAY, MAX_DELAY + 1)
_ADVANCE = np.exp(2j * np.pi * np.outer(_DELAYS, snippet.CARRIERS) / snippet.FFT_SIZE).astype(
    np.complex64
)
_ADVANCE_SSS = _ADVANCE[:, SYNC].copy()
SSS_SIGNS = 1 - 2 * np.array([SSS_X0, SSS_X1], np.float32)


@dataclass(frozen=True, slots=True)
class Sync:
    """Scores are correlations squared over energy: on noise, each symbol's has mean 1."""

    pss: float
    sss: float
    dmrs: list[float]  # of symbols 1 and 3 together, for each of the eight DM-RS indices
    delay: float  # snippet samples
    cfo: float  # subcarriers


@lru_cache(maxsize=256)  # 9 kB each, and noise suggests every PCI in time
def _codes(pci: int) -> tuple[Samples, Samples, int]:
    """The PSS and SSS (2, 127), the DM-RS of symbols 1 and 3 (8, 2, 60), and where those begin."""
    dmrs = np.stack([pbch_dmrs(pci, index) for index in range(8)])
    sync = np.stack([pss(pci % 3), sss(pci)]).astype(np.complex64)
    return sync, np.stack([dmrs[:, :60], dmrs[:, -60:]], axis=1), pci % 4


def other_cell(
    residual: Samples, taken: Collection[int], likely: Collection[int] = ()
) -> tuple[int, int, int] | None:
    """The PCI, DM-RS index and delay of an SSB still in a (4, 240) residual, other than `taken`.

    The `likely` PCIs are tried first, which spares a search of all the rest.
    """
    if found := _strongest(residual, [pci for pci in likely if pci not in taken]):
        return found
    scores = _kernels.match_every_sss(residual, *SSS_SIGNS)
    scores[list(taken)] = 0
    best = np.argpartition(scores, -3)[-3:].tolist()
    return _strongest(residual, [pci for pci in best if scores[pci] > _OTHER_SSS_SCORE])


def _strongest(residual: Samples, pcis: list[int]) -> tuple[int, int, int] | None:
    row = residual[2, SYNC]
    best, found = _OTHER_CELL_SCORE, None
    for pci in pcis:
        codes = _codes(pci)
        matches = np.abs(_ADVANCE_SSS @ (row * codes[0][1]))
        at = int(matches.argmax())
        of_sss = float(matches[at]) ** 2 / (float(np.vdot(row, row).real) + 1e-30)
        # The DM-RS is twice as wide as the SSS, so it tells the delay more closely.
        for delay in _DELAYS[max(at - 1, 0) : at + 2].tolist():
            dmrs = _kernels.dmrs_scores(residual, *codes, delay)
            if (score := of_sss + max(dmrs)) > best:
                best, found = score, (pci, dmrs.index(max(dmrs)), delay)
    return found


def advance(delay: int) -> Samples:
    """(240,) undoes a delay of so many snippet samples."""
    ramp: Samples = _ADVANCE[delay + MAX_DELAY]
    return ramp


def measure(samples: Samples, pci: int) -> Sync:
    """Correlate a snippet with the cell's signals. Symbols add as powers: their phases differ."""
    return Sync(*_kernels.synchronize(samples, *_codes(pci)))
