"""The rows that networks are given. Datasets and the live detector both make them here."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nrwatch.detection.baseline import Reading
from nrwatch.detection.residual import LEVEL_STD, SHAPE_STD, SHAPES, Floats

_STATISTICS = 12
_TWO_SIDED = SHAPES.index("occupied")
# A level further below the baseline would flatten the planes, and hide their shape.
_LOWEST_Z = -6.0
_MAGNITUDES = 1096  # four symbols with their prefixes, at 256 samples to a symbol


@dataclass(frozen=True)
class Input:
    """`row` returns (planes, length), or None where it needs a baseline and there is none yet."""

    planes: int
    length: int
    statistics: int
    row: Callable[[Reading], Floats | None]


def _residual_row(reading: Reading) -> Floats | None:
    """Planes 0 to 3: the residual grid. 4: its envelope. 5: its PSS correlation. 6: statistics."""
    if (comparison := reading.comparison) is None:
        return None
    residual, shape_z = comparison.residual, comparison.shape_z.tolist()
    level_z = max(comparison.level_z, _LOWEST_Z)
    # The rise that would be as surprising at a steady site, so that all sites look alike.
    rise = math.exp(min(level_z * LEVEL_STD, 12.0))
    row = np.empty((7, 240), np.float32)
    np.log(residual.planes * np.float32(rise) + np.float32(1), out=row[:6])
    unsteadiness = (comparison.shape_std / SHAPE_STD).tolist()
    surprises = [math.asinh(z / 4) for z in (*shape_z, level_z)]
    statistics = [
        *surprises,
        math.log(comparison.level_std / LEVEL_STD),
        math.log(max(unsteadiness[:5])),
        math.log(max(unsteadiness[5:])),
        max(surprises[-1], math.asinh(max(*shape_z, -shape_z[_TWO_SIDED]) / 4)),
    ]
    row[6].reshape(_STATISTICS, -1).T[:] = statistics
    return row


def _magnitude_row(reading: Reading) -> Floats:
    """The paper's input (section II-B): |I/Q| of the four symbols, at the SSB's own bandwidth."""
    spectrum = np.fft.fft(reading.observation.samples, norm="forward")
    half = _MAGNITUDES // 2
    narrow = np.fft.ifft(np.concatenate([spectrum[:half], spectrum[-half:]]), norm="forward")
    row: Floats = np.abs(narrow).astype(np.float32)[None]
    return row


INPUTS = {
    "residual": Input(7, 240, _STATISTICS, _residual_row),
    "magnitude": Input(1, _MAGNITUDES, 0, _magnitude_row),
}
