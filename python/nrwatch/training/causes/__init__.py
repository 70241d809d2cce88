"""Random interference of each of the supplied model's classes, over one SSB.

These vary far more than the simulator's sources, and share no waveform with them, so that the
model learns each cause and not one way of making it.
"""

import math

import numpy as np
from numpy.random import Generator

from nrwatch.receiver.types import Samples
from nrwatch.training.causes import benign, jammers
from nrwatch.training.causes.signals import grid_power, multipath

_SOURCES = {**jammers.SOURCES, "traffic": benign.traffic, "impulse": benign.impulse}
_FADING_SHARE = 0.5
_LEAST_ON_SSB = 0.1  # of the stretch's mean power: with less, the source all but missed the SSB


def interference(rng: Generator, cause: str, scs_hz: int) -> Samples:
    """A stretch of samples that puts a mean power of 1 on the SSB's resource elements."""
    while True:
        samples = _SOURCES[cause](rng, scs_hz)
        if rng.random() < _FADING_SHARE:
            samples = multipath(rng, samples, scs_hz)
        mean, total = grid_power(samples)
        if total > _LEAST_ON_SSB * np.vdot(samples, samples).real / len(samples):
            return samples * np.float32(1 / math.sqrt(mean))
