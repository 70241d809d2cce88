"""What is left of an SSB once its cell's signal is removed, measured in every way that helps."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.nr.sequences import pss
from nrwatch.receiver.channel import BASES, NOISE_SHARE, OCCUPIED, energy
from nrwatch.receiver.types import Observation, Samples

Floats = NDArray[np.float32]

LEVEL_STD = 0.035  # of the weighted mean of the 960 powers, relative, on Gaussian noise
# How uneven the residual is. Each is the logarithm of: the variance between resource blocks; the
# strongest subcarrier, moment and symbol; occupied elements over empty ones; the best match to any
# PSS; and the mismatch between the PSS's channel and that of the other symbols.
SHAPES = ("blocks", "subcarrier", "burst", "symbol", "occupied", "pss_peak", "pss_gain")
SHAPE_STD = np.array([0.17, 0.135, 0.11, 0.033, 0.1, 0.19, 0.25])  # on Gaussian noise

_TABLES = (
    np.array([NOISE_SHARE, OCCUPIED], np.float32),
    np.array([pss(n_id_2) for n_id_2 in range(3)], np.complex64),
    float(BASES[0].any(axis=1).sum()),
)
_LATER_SHARE = float(OCCUPIED[1:].sum() / OCCUPIED.sum())


def power(values: NDArray[np.complexfloating]) -> Floats:
    squared: Floats = values.real**2 + values.imag**2
    return squared


def later_share(channel: Samples) -> float:
    """The cell's power without its PSS, which anyone can send, over its power with it."""
    whole = energy(channel)
    return energy(channel[1:]) / (whole * _LATER_SHARE) if 0 < whole < math.inf else 0.0


def signal_power(observation: Observation) -> float:
    """The cell's power per element, without the PSS."""
    unit = np.float32(1 / (math.sqrt(observation.signal_power) or 1.0))  # keeps squares in range
    return observation.signal_power * later_share(observation.channel * unit)


def shares_pss(observation: Observation) -> bool:
    """Whether a neighbour sent the same PSS, which then cannot be told from the cell's own."""
    return any(pci % 3 == observation.pci % 3 for pci in observation.neighbours)


def expected_pss(channel: Samples) -> Samples:
    """(127,) the PSS's channel, going by the other three symbols.

    The carrier turns each symbol by the same unknown step (TS 38.211, 5.4).
    """
    return _kernels.expected_pss(channel)


@dataclass(frozen=True, slots=True)
class Residual:
    """Every array has mean 1 on noise of the site's usual colour, at any `level`."""

    level: float  # mean power per element, in the units of the floor
    planes: Floats  # (6, 240) the grid; the power against time; the match to each PSS by delay
    pss_excess: float  # energy that the fit took for the cell's own PSS, in units of `level`
    shape: NDArray[np.float64]  # `SHAPES`: logarithms of how uneven the arrays are

    @property
    def grid(self) -> Floats:
        """(4, 240) the power of each element."""
        return self.planes[:4]


def measure(
    residual: Samples, channel: Samples, n_id_2: int, whitening: Floats, pss_gain: complex | None
) -> Residual:
    """`whitening` is 1 over the usual amplitude of each element of `residual`.

    `pss_gain` is the PSS's usual gain over `expected_pss`, or None if a neighbour shares the PSS.
    """
    return Residual(
        *_kernels.measure_residual(residual, channel, whitening, n_id_2, pss_gain, *_TABLES)
    )
