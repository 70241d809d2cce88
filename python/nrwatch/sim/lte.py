"""What an FDD LTE cell with two antenna ports sends at any load (TS 36.211, 6.6, 6.10 and 6.11)."""

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.sequences import gold, qpsk
from nrwatch.sim.common import Samples, qam

_MAX_BLOCKS = 110
_PSS_ROOTS = (25, 29, 34)


class Frame:
    """One frame of reference and synchronization signals. The SSS and PBCH hold random points."""

    def __init__(self, pci: int, subcarriers: int, centre: int) -> None:
        self._values = values = np.zeros((10, 14, subcarriers), np.complex64)
        self._taken = taken = np.zeros(values.shape, np.bool_)
        self._centre = centre
        offsets = np.arange(subcarriers) - centre
        numbers = offsets - (offsets > 0)  # LTE's numbering skips the subcarrier at its centre
        random, cell = np.random.default_rng(pci), pci % 504

        middle, sync = abs(offsets) <= 36, (abs(offsets) <= 31) & (offsets != 0)
        n = np.delete(np.arange(63), 31)
        taken[::5, 5:7, middle] = taken[0, 7:11, middle] = True
        values[::5, 6, sync] = np.exp(-1j * np.pi * _PSS_ROOTS[cell % 3] * n * (n + 1) / 63)
        values[::5, 5, sync] = random.choice((-1, 1), (2, 62))
        values[0, 7:11, middle] = random.choice(qam(4), (73, 4))

        pilots = (numbers - cell) % 3 == 0
        places = (numbers[pilots] // 6 + _MAX_BLOCKS) % (2 * _MAX_BLOCKS)
        for slot in range(20):
            for symbol in (0, 4):
                start = 1024 * (7 * (slot + 1) + symbol + 1) * (2 * cell + 1) + 2 * cell + 1
                where = (slot // 2, 7 * (slot % 2) + symbol)
                values[where][pilots] = qpsk(gold(start, 4 * _MAX_BLOCKS))[places]
                taken[where][pilots] = True
        self._sent = np.asarray(taken.any(axis=2))

    def write(self, grid: Samples, sent: NDArray[np.bool_], subframes: NDArray[np.int64]) -> None:
        """Put the signals into `grid`, (subframes, 14, subcarriers), and mark them in `sent`."""
        np.copyto(grid, self._values[subframes % 10], where=self._taken[subframes % 10])
        grid[..., self._centre] = 0
        sent |= self._sent[subframes % 10]
