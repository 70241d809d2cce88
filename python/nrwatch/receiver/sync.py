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
_SURE_SCORE = 40.0  # and this once in 10^9
_KNOWN_CELL_SCORE = 22.0  # for one PCI, once in 10^4
_PREDICTED_SCORE = 15.0  # of three whole symbols at one place, once in 10^4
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


@dataclass(frozen=True, slots=True)
class Match:
    """Another cell's SSB in a residual. `score` is of its SSS and DM-RS together."""

    pci: int
    dmrs_index: int
    delay: int  # snippet samples
    score: float

    @property
    def sure(self) -> bool:
        """Whether the score alone rules out a chance match."""
        return self.score > _SURE_SCORE


@lru_cache(maxsize=256)  # 9 kB each, and noise suggests every PCI in time
def _codes(pci: int) -> tuple[Samples, Samples, int]:
    """The PSS and SSS (2, 127), the DM-RS of symbols 1 and 3 (8, 2, 60), and where those begin."""
    dmrs = np.stack([pbch_dmrs(pci, index) for index in range(8)])
    sync = np.stack([pss(pci % 3), sss(pci)]).astype(np.complex64)
    return sync, np.stack([dmrs[:, :60], dmrs[:, -60:]], axis=1), pci % 4


def known_cell(residual: Samples, pci: int) -> Match | None:
    """The SSB of a cell that has been here before, if it is in a (4, 240) residual."""
    match = match_cell(residual, pci)
    return match if match.score > _KNOWN_CELL_SCORE else None


def holds(residual: Samples, sent: Samples, delay: int) -> bool:
    """Whether a (4, 240) residual holds the SSB `sent`, at about this delay.

    With its PBCH known as well, an SSB shows at a fifth of the power that `known_cell` needs.
    """
    at = delay + MAX_DELAY
    rows = residual[1:] * sent[1:].conj()
    matches = np.abs(_ADVANCE[max(at - 2, 0) : at + 3] @ rows.T) ** 2
    energies = (np.abs(rows) ** 2).sum(axis=1) + 1e-30
    return bool((matches / energies).sum(axis=1).max() > _PREDICTED_SCORE)


def other_cell(residual: Samples, taken: Collection[int]) -> Match | None:
    """The strongest SSB still in a (4, 240) residual, of any PCI but those `taken`."""
    scores = _kernels.match_every_sss(residual, *SSS_SIGNS)
    scores[list(taken)] = 0
    best = np.argpartition(scores, -3)[-3:].tolist()
    matches = (match_cell(residual, pci) for pci in best if scores[pci] > _OTHER_SSS_SCORE)
    match = max(matches, key=lambda each: each.score, default=None)
    return match if match and match.score > _OTHER_CELL_SCORE else None


def match_cell(residual: Samples, pci: int) -> Match:
    """Where this cell's SSB fits a (4, 240) residual best, however badly."""
    row, codes = residual[2, SYNC], _codes(pci)
    matches = np.abs(_ADVANCE_SSS @ (row * codes[0][1]))
    at = int(matches.argmax())
    of_sss = float(matches[at]) ** 2 / (float(np.vdot(row, row).real) + 1e-30)
    best = Match(pci, 0, 0, 0.0)
    # The DM-RS is twice as wide as the SSS, so it tells the delay more closely.
    for delay in _DELAYS[max(at - 1, 0) : at + 2].tolist():
        dmrs = _kernels.dmrs_scores(residual, *codes, delay)
        if (score := of_sss + max(dmrs)) > best.score:
            best = Match(pci, dmrs.index(max(dmrs)), delay, score)
    return best


def advance(delay: int) -> Samples:
    """(240,) undoes a delay of so many snippet samples."""
    ramp: Samples = _ADVANCE[delay + MAX_DELAY]
    return ramp


def measure(samples: Samples, pci: int) -> Sync:
    """Correlate a snippet with the cell's signals. Symbols add as powers: their phases differ."""
    return Sync(*_kernels.synchronize(samples, *_codes(pci)))
