"""Three classical detectors, each relative to the beam's baseline. None needs torch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nrwatch.detection.baseline import Comparison, Reading
from nrwatch.detection.residual import LEVEL_STD, SHAPES, decibels, power
from nrwatch.models.tail import Tail
from nrwatch.receiver.channel import NOISE_SHARE, OCCUPIED
from nrwatch.receiver.types import Observation

_OCCUPIED_SHARE = float(OCCUPIED.mean())
_FIT_SHARE = NOISE_SHARE * OCCUPIED
_BLOCK_FREEDOM = _FIT_SHARE.reshape(4, 20, 12).sum(axis=(0, 2))


def total_power(observation: Observation, comparison: Comparison) -> float:
    """The power in all 960 elements, in dB over the beam's mean."""
    usual = _OCCUPIED_SHARE * comparison.signal_power + comparison.expected
    return decibels(float(power(observation.grid.astype(np.complex128)).mean()) / usual)


def empty_energy(observation: Observation, comparison: Comparison) -> float:
    """The rise in the 130 elements that the cell leaves empty, in standard deviations."""
    rise = float(comparison.residual.grid[~OCCUPIED].mean()) * comparison.ratio
    # Their share of the level wanders too, and by more where a neighbour has traffic.
    share_std = _OCCUPIED_SHARE * comparison.shape_std[SHAPES.index("occupied")]
    return math.log(max(rise, 1e-6)) / math.hypot(comparison.level_std, share_std)


def block_evm(observation: Observation, comparison: Comparison) -> float:
    """How far the EVM of the 20 resource blocks lies above the usual, in standard deviations.

    Each block is held against the EVM that the baseline gives at the block's present gain, so a
    fade does not count. The rises are added in squares, to catch wide jammers and narrow ones.
    """
    errors = (comparison.residual.grid * _FIT_SHARE).reshape(4, 20, 12).sum(axis=(0, 2))
    rise = np.maximum(errors / _BLOCK_FREEDOM * comparison.ratio, 1e-6)
    variance = 1 / _BLOCK_FREEDOM + max(comparison.level_std**2 - LEVEL_STD**2, 0.0)
    return float(np.linalg.norm(np.maximum(np.log(rise), 0) / np.sqrt(variance)))


@dataclass(frozen=True)
class ClassicalScorer:
    """Scores each SSB with one statistic."""

    statistic: Callable[[Observation, Comparison], float]
    tail: Tail
    guarded: bool = True

    def score(self, readings: Sequence[Reading]) -> list[float]:
        return [
            self.statistic(r.observation, r.comparison) if r.comparison else self.tail.median
            for r in readings
        ]


# Fitted to 1,199 clean SSBs of 24 sites from `sim.draws.random_site`, and rounded. So few scores
# fix a slope poorly, so that of "empty" is a Gaussian's, which is the more cautious.
CLASSICAL = {
    "power": ClassicalScorer(total_power, Tail(-0.1, 5.8, 1.0)),
    "empty": ClassicalScorer(empty_energy, Tail(0.0, 2.0, 0.35)),
    "evm": ClassicalScorer(block_evm, Tail(2.6, 4.4, 0.36)),
}
