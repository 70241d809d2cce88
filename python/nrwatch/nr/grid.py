"""The SS/PBCH block's resource grid: 4 symbols by 240 subcarriers (TS 38.211 7.4.3.1)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.numerology import SSB_SUBCARRIERS, SSB_SYMBOLS
from nrwatch.nr.pbch import Mib, encode
from nrwatch.nr.sequences import check_range, pbch_dmrs, pss, read_only, sss

SYNC = slice(56, 183)  # the subcarriers of the PSS (symbol 0) and the SSS (symbol 2)

_SHAPE = (SSB_SYMBOLS, SSB_SUBCARRIERS)


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a cell's signals lie. Indices are into the flattened grid, in mapping order."""

    dmrs: NDArray[np.intp]  # (144,)
    pbch: NDArray[np.intp]  # (432,)
    occupied: NDArray[np.bool_]  # (4, 240): false where the cell sends nothing


@lru_cache(maxsize=4)
def _shifted_layout(shift: int) -> Layout:
    occupied = np.zeros(_SHAPE, np.bool_)
    occupied[[1, 3]] = True
    occupied[2, :48] = occupied[2, 192:] = True
    broadcast = np.flatnonzero(occupied)
    is_dmrs = broadcast % 4 == shift
    occupied[[0, 2], SYNC] = True
    return Layout(
        read_only(broadcast[is_dmrs]), read_only(broadcast[~is_dmrs]), read_only(occupied)
    )


def layout(pci: int) -> Layout:
    """Table 7.4.3.1-1 for this cell."""
    return _shifted_layout(pci % 4)


def dmrs_index(ssb_index: int, half_frame: int, l_max: int) -> int:
    """The index that seeds the DM-RS (7.4.1.4.1). With four candidates it has the half-frame."""
    check_range("the SSB index", ssb_index, l_max)
    return ssb_index + 4 * half_frame if l_max == 4 else ssb_index


@lru_cache(maxsize=256)
def pilot_grid(pci: int, dmrs_index: int) -> NDArray[np.complex64]:
    """What is known without the MIB: PSS, SSS and DM-RS in a read-only (4, 240) grid."""
    grid = np.zeros(_SHAPE, np.complex64)
    grid[0, SYNC] = pss(pci % 3)
    grid[2, SYNC] = sss(pci)
    grid.ravel()[layout(pci).dmrs] = pbch_dmrs(pci, dmrs_index)
    return read_only(grid)


def ssb_grid(pci: int, ssb_index: int, l_max: int, mib: Mib) -> NDArray[np.complex64]:
    """A whole SSB as a new (4, 240) grid, every occupied RE at unit power."""
    grid = pilot_grid(pci, dmrs_index(ssb_index, mib.half_frame, l_max)).copy()
    grid.ravel()[layout(pci).pbch] = encode(mib, pci, ssb_index)
    return grid
