"""Finds steady tones in a residual, so that their leakage can be taken out of the rest of it.

A spur or a DC spike between two subcarriers leaks into all 240, and into the channel's fit. Left
there, it would hide any jammer weaker than that leakage.
"""

from dataclasses import dataclass

import numpy as np

from nrwatch import _kernels
from nrwatch.receiver.channel import BASES, CENTRE, NOISE_SHARE
from nrwatch.receiver.types import Samples

_KEPT = np.sqrt(NOISE_SHARE)  # of any amplitude, by the channel's fit


@dataclass(frozen=True, slots=True)
class Tones:
    spread: Samples  # (4, 240) as they are in the grid
    gathered: Samples  # (4, 240) the same power, on the two subcarriers nearest to each
    count: int

    def __add__(self, more: "Tones") -> "Tones":
        """With what a second look found left of the same tones."""
        count = max(self.count, more.count)
        return Tones(self.spread + more.spread, self.gathered + more.gathered, count)


def find(grid: Samples, sent: Samples | None) -> Tones | None:
    """In a grid or its residual. `sent` is the cell's SSB, or None if that did not decode."""
    count, spread, gathered = _kernels.find_tones(grid, sent, BASES, CENTRE)
    return Tones(spread, gathered * _KEPT, count) if count else None
