"""Small pieces that the simulator's parts share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError

Samples = NDArray[np.complex64]
Seed = tuple[int, ...]  # the scene's seed, then what tells one random stream from the others

MAX_DB = 200.0  # keeps every level within float32


def require_within(name: str, value: float, low: float, high: float) -> None:
    """Raise InputError unless low <= value <= high. NaN is refused too."""
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")


def amplitude(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def phasor(turns: NDArray[Any]) -> Samples:
    """exp(2j pi turns). Whole turns go first, in double precision, so late times stay exact."""
    angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def add_overlap(out: Samples, start: int, piece: Samples, piece_start: int) -> None:
    """Add to `out`, which begins at sample `start`, the part of `piece` that falls in it."""
    low, high = max(start, piece_start), min(start + len(out), piece_start + len(piece))
    if low < high:
        out[low - start : high - start] += piece[low - piece_start : high - piece_start]
