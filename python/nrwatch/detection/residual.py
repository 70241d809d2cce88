"""What is left of an SSB once its cell's signal is removed, measured in every way that helps."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.grid import SYNC
from nrwatch.nr.sequences import pss
from nrwatch.receiver.channel import BASES, NOISE_SHARE, OCCUPIED
from nrwatch.receiver.types import Observation, Samples

Floats = NDArray[np.float32]

WEIGHTS: Floats = NOISE_SHARE / NOISE_SHARE.sum()
LEVEL_STD = 0.035  # of the weighted mean of the 960 powers, relative, on Gaussian noise
SHAPES = ("blocks", "subcarrier", "burst", "symbol", "occupied", "pss_peak", "pss_gain")
SHAPE_STD = np.array([0.17, 0.135, 0.11, 0.033, 0.1, 0.19, 0.25])  # on Gaussian noise

_PSS = np.stack([pss(n_id_2) for n_id_2 in range(3)])
_PSS_DIMENSIONS = int(BASES[0].any(axis=0).sum())
# A straight line through symbols 1 to 3, carried back to symbol 0, and the noise that it gathers.
_BACKWARDS = np.array([4, 1, -2]) / 3
_MISMATCH_NOISE = 1 + float(_BACKWARDS @ _BACKWARDS)
_OCCUPIED_WEIGHTS = WEIGHTS * OCCUPIED / (WEIGHTS * OCCUPIED).sum()
_EMPTY_WEIGHTS = (~OCCUPIED / (~OCCUPIED).sum()).astype(np.float32)
_BLOCK_SHARE = NOISE_SHARE.reshape(4, 20, 12).sum(axis=2)
TINY = 1e-12


def power(values: NDArray[np.complexfloating]) -> Floats:
    squared: Floats = values.real**2 + values.imag**2
    return squared


def signal_power(observation: Observation) -> float:
    """The cell's power per element. The PSS is left out, because anyone can send one."""
    channel = observation.channel.astype(np.complex128)
    total = np.vdot(channel, channel).real
    rest = np.vdot(channel[1:], channel[1:]).real
    share = rest / total * OCCUPIED.sum() / OCCUPIED[1:].sum() if total else 0.0
    return float(observation.signal_power * share)


def shares_pss(observation: Observation) -> bool:
    """Whether a neighbour sent the same PSS, which then cannot be told from the cell's own."""
    return any(pci % 3 == observation.pci % 3 for pci in observation.neighbours)


def expected_pss(channel: Samples) -> Samples:
    """(127,) the PSS's channel, going by the other three symbols.

    The carrier turns each symbol by the same unknown step (TS 38.211, 5.4).
    """
    later = channel[1:, SYNC]
    step = np.angle(np.vdot(later[:-1], later[1:]))
    weights = (_BACKWARDS * np.exp(-1j * step * np.arange(1, 4))).astype(np.complex64)
    expected: Samples = weights @ later
    return expected


@dataclass(frozen=True, slots=True)
class Residual:
    """Every array has mean 1 on noise of the site's usual colour, at any `level`."""

    level: float  # mean power per element, in the units of the floor
    grid: Floats  # (4, 240)
    envelope: Floats  # (240,) against time, through the four symbols
    pss_delays: Floats  # (240,) the correlation with each of the three PSS, against delay
    pss_excess: float  # energy that the fit took for the cell's own PSS, in units of `level`
    shape: NDArray[np.float64]  # `SHAPES`: logarithms of how uneven the arrays are


def measure(
    residual: Samples, channel: Samples, n_id_2: int, whitening: Floats, pss_gain: complex | None
) -> Residual:
    """`whitening` is 1 over the usual amplitude of each element of `residual`.

    `pss_gain` is the PSS's usual gain over `expected_pss`, or None if a neighbour shares the PSS.
    """
    white = residual * whitening
    grid = power(white) + TINY
    level = float(np.vdot(WEIGHTS, grid))
    grid /= level

    envelope = power(np.fft.ifft(white, norm="ortho")).reshape(240, 4).mean(axis=1) / level

    # A forged PSS that lands on the real one looks like a change of channel, so the fit takes it.
    forged, mismatch_energy = white[0, SYNC], _MISMATCH_NOISE * _PSS_DIMENSIONS
    if pss_gain is not None:
        mismatch = channel[0, SYNC] - pss_gain * expected_pss(channel)
        mismatch *= whitening[0, SYNC].mean()
        mismatch_energy = float(np.vdot(mismatch, mismatch).real) / level
        forged = forged + mismatch * _PSS[n_id_2] / math.sqrt(_MISMATCH_NOISE)
    delays = power(np.fft.ifft(forged * _PSS, 160)) * (160**2 / 127 / level)
    pss_delays = delays.reshape(240, 2).max(axis=1)

    shared = grid * NOISE_SHARE
    blocks = shared.reshape(4, 20, 12).sum(axis=2)
    unevenness = [
        np.square(blocks / _BLOCK_SHARE - 1).mean(),
        grid.sum(axis=0).max() / 4,
        (envelope[1:] + envelope[:-1]).max() / 2,
        (blocks.sum(axis=1) / _BLOCK_SHARE.sum(axis=1)).max(),
        np.vdot(_OCCUPIED_WEIGHTS, grid) / np.vdot(_EMPTY_WEIGHTS, grid),
        pss_delays.max(),
        mismatch_energy / (_MISMATCH_NOISE * _PSS_DIMENSIONS),
    ]
    return Residual(
        level=level,
        grid=grid,
        envelope=envelope.astype(np.float32),
        pss_delays=pss_delays.astype(np.float32),
        pss_excess=mismatch_energy - _MISMATCH_NOISE * _PSS_DIMENSIONS,
        shape=np.log(np.array(unevenness, np.float64) + 1e-3),
    )
