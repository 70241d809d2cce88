"""Impulsive noise from motors, switches and power lines."""

import math
from dataclasses import dataclass

import numpy as np

from nrwatch.sim.common import (
    MAX_DB,
    Samples,
    Seed,
    Spans,
    add_overlap,
    inside,
    random_bytes,
    require_spans,
    require_within,
)
from nrwatch.sim.noise import Reference, add_awgn

_CHANCES = 8  # random bursts have this many chances in their mean interval
_JITTER = 0.02  # of the interval, for bursts that are timed to the mains
_SPREAD_DB = 12.0
_DECAYS = 4  # time constants that a burst lasts


@dataclass(frozen=True, slots=True)
class Machinery:
    """Bursts of white noise that start at once and die away."""

    level_db: float = 20.0  # at the start of the strongest, per RE above the reference
    burst_s: float = 3e-6  # in which the power falls by a factor of e
    rate_hz: float = 100.0  # bursts a second
    mains: bool = False  # whether they come evenly, or at random
    spans: Spans = ((0.0, math.inf),)  # when it runs

    def __post_init__(self) -> None:
        require_within("the level of a burst in dB", self.level_db, -MAX_DB, MAX_DB)
        require_within("the length of a burst in s", self.burst_s, 1e-7, 1e-3)
        require_within("the number of bursts a second", self.rate_hz, 0.1, 1e4)
        require_spans("machinery", self.spans)

    @property
    def mean_power(self) -> float:
        """Per RE while it runs, as a ratio to the reference."""
        spread = _SPREAD_DB * math.log(10) / 10
        mean_peak = 10 ** (self.level_db / 10) * -math.expm1(-spread) / spread
        return mean_peak * self.burst_s * self.rate_hz


def add_bursts(
    out: Samples, start: int, machinery: Machinery, reference: Reference, seed: Seed
) -> None:
    """Add the bursts to `out`, which begins at sample `start`."""
    rate_hz, chances = reference.rate_hz, 1 if machinery.mains else _CHANCES
    decay, interval = machinery.burst_s * rate_hz, rate_hz / machinery.rate_hz / chances
    envelope = np.exp(-np.arange(math.ceil(_DECAYS * decay), dtype=np.float32) / (2 * decay))
    phase = int(random_bytes((*seed, 1), 0, 1, 1)[0, 0]) / 256
    for low, high in inside(machinery.spans, start, start + len(out), rate_hz):
        first = math.floor((low - len(envelope)) / interval) - 2
        count = math.ceil(high / interval) - first
        draws = random_bytes((*seed, 2), first, count, 8).view(np.uint16) / 2**16
        for row in np.flatnonzero(draws[:, 0] * chances < 1):
            _, late, weaker, _ = draws[row]
            late *= _JITTER if machinery.mains else 1
            begin = math.floor((first + row + phase + late) * interval)
            burst = np.zeros(len(envelope), np.complex64)
            add_awgn(burst, begin, _SPREAD_DB * weaker - machinery.level_db, reference, seed)
            add_overlap(out[low - start : high - start], low, burst * envelope, begin)
