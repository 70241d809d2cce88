"""What is left of an SSB once its cell's signal is removed, measured in every way that helps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.nr.grid import SYNC
from nrwatch.nr.sequences import pss
from nrwatch.receiver.channel import BASES, NOISE_SHARE, OCCUPIED
from nrwatch.receiver.snippet import CARRIERS
from nrwatch.receiver.types import Observation, Samples

Floats = NDArray[np.float32]

LEVEL_STD = 0.035  # of the weighted mean of the 960 powers, relative, on Gaussian noise
# How uneven the residual is. Each is the logarithm of: the variance between resource blocks; the
# strongest subcarrier, moment and symbol; occupied elements over empty ones; the best match to any
# PSS; and the mismatch between the PSS's channel and that of the other symbols.
SHAPES = ("blocks", "subcarrier", "burst", "symbol", "occupied", "pss_peak", "pss_gain")
SHAPE_MEAN = np.array([-2.42, 1.11, 0.8, 0.07, -0.02, 1.99, 0.0])  # on Gaussian noise
SHAPE_STD = np.array([0.17, 0.135, 0.11, 0.033, 0.1, 0.19, 0.25])  # on Gaussian noise

_BEST_SNR = 1e5  # what lies further below the cell than this is the receiver's own rounding
_TABLES = (
    np.array([NOISE_SHARE, OCCUPIED], np.float32),
    np.array([pss(n_id_2) for n_id_2 in range(3)], np.complex64),
    float(BASES[0].any(axis=1).sum()),
)


def power(values: NDArray[np.complexfloating]) -> Floats:
    squared: Floats = values.real**2 + values.imag**2
    return squared


def decibels(ratio: float) -> float:
    return 10 * math.log10(max(ratio, 1e-6))


def noise_left(o: Observation) -> float:
    """The residual's power per element, without neighbours' SSBs and tones."""
    least = (o.signal_power + o.noise_power) / _BEST_SNR
    return max(o.noise_power - o.neighbour_power - o.tone_power, least)


def near_dc(o: Observation) -> NDArray[np.bool_]:
    """(240,) the subcarriers that the radio's DC spike falls on."""
    near: NDArray[np.bool_] = np.abs(CARRIERS + (o.ssb_offset_hz + o.cfo_hz) / o.scs_hz) < 2
    return near


def shares_pss(observation: Observation) -> bool:
    """Whether a neighbour sent the same PSS, which then cannot be told from the cell's own."""
    return any(pci % 3 == observation.pci % 3 for pci in observation.neighbours)


def expected_pss(channel: Samples) -> Samples:
    """(127,) the PSS's channel, going by the other three symbols.

    The carrier turns each symbol by the same unknown step (TS 38.211, 5.4).
    """
    return _kernels.expected_pss(channel)


def usual_pss_gain(observations: Sequence[Observation]) -> complex:
    """The PSS's gain over `expected_pss`, or 0 if a neighbour shares it in all of these SSBs."""
    match, of_pss, of_rest = 0j, 0.0, 0.0
    for o in observations:
        if o.mib and not (shares_pss(o) or o.clipped or o.truncated):
            channel = o.channel[:, SYNC].astype(np.complex128)
            match += complex(np.vdot(expected_pss(o.channel), channel[0]))
            of_pss += float(power(channel[0]).sum())
            of_rest += float(power(channel[1:]).sum()) / 3
    # Noise shrinks a fitted gain, so take the nearer of the two in TS 38.213, 4.1: 0 and 3 dB.
    return match and match / abs(match) * (math.sqrt(2) if of_pss > 1.4 * of_rest else 1.0)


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
