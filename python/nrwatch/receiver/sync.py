"""Whether a known cell's SSB is in a snippet, and how far off it is in time and frequency."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nrwatch import _kernels
from nrwatch.nr.sequences import SSS_X0, SSS_X1, pbch_dmrs, pss, sss
from nrwatch.receiver import snippet
from nrwatch.receiver.types import Samples

MAX_DELAY = 48  # snippet samples either way: an eighth of a symbol
_OTHER_CELL_SCORE = 27.0  # of its SSS and DM-RS; noise passes once in some thousands
_DELAYS = np.arange(-MAX_DELAY, MAX_DELAY + 1)
_ADVANCE = np.exp(2j * np.pi * np.outer(_DELAYS, snippet.CARRIERS) / snippet.FFT_SIZE).astype(
    np.complex64
)
SSS_SIGNS = 1 - 2 * np.array([SSS_X0, SSS_X1], np.float32)


@dataclass(frozen=True, slots=True)
class Sync:
    """Scores are correlations squared over energy: on noise, each symbol's has mean 1."""

    pss: float
    sss: float
    dmrs: list[float]  # of symbols 1 and 3 together, for each of the eight DM-RS indices
    delay: float  # snippet samples
    cfo: float  # subcarriers


@lru_cache(maxsize=256)
def _codes(pci: int) -> tuple[Samples, Samples, int]:
    """The PSS and SSS (2, 127), the DM-RS of symbols 1 and 3 (8, 2, 60), and where those begin."""
    dmrs = np.stack([pbch_dmrs(pci, index) for index in range(8)])
    sync = np.stack([pss(pci % 3), sss(pci)]).astype(np.complex64)
    return sync, np.stack([dmrs[:, :60], dmrs[:, -60:]], axis=1), pci % 4


def other_cell(residual: Samples, known: list[int]) -> tuple[int, int, int] | None:
    """The PCI, DM-RS index and delay of the strongest SSB still in a (4, 240) residual."""
    scores, delays = _kernels.match_every_sss(residual, *SSS_SIGNS)
    scores[known] = 0
    found = []
    for pci in np.argpartition(scores, -3)[-3:].tolist():
        at = int(delays[pci])
        # The DM-RS is twice as wide as the SSS, so it needs the delay twice as closely.
        for delay in range(max(at - 1, -MAX_DELAY), min(at + 1, MAX_DELAY) + 1):
            dmrs = _kernels.dmrs_scores(residual, *_codes(pci), delay)
            found.append((scores[pci] + max(dmrs), pci, dmrs.index(max(dmrs)), delay))
    score, pci, dmrs_index, delay = max(found)
    return (pci, dmrs_index, delay) if score > _OTHER_CELL_SCORE else None


def advance(delay: int) -> Samples:
    """(240,) undoes a delay of so many snippet samples."""
    ramp: Samples = _ADVANCE[delay + MAX_DELAY]
    return ramp


def measure(samples: Samples, pci: int) -> Sync:
    """Correlate a snippet with the cell's signals. Symbols add as powers: their phases differ."""
    return Sync(*_kernels.synchronize(samples, *_codes(pci)))
