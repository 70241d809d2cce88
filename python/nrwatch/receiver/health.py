"""What the samples round an SSB say about the radio and the air, apart from the SSB itself."""

import numpy as np

from nrwatch.nr.numerology import CP_FRACTION, SSB_SYMBOLS
from nrwatch.receiver.types import Samples, Sighting
from nrwatch.receiver.window import Readable

CLIPPED = 0.003  # a smaller share at the extremes may be chance, and is not reported
_BINS, _FEW_BINS = 64, 14
_DROPOUT = 8  # zeros in a row
_EXPONENTS = np.uint64(0x7F800000_7F800000)  # of I and Q: clear only in zeros and denormals


def is_alive(samples: Samples) -> bool:
    """Whether a chunk is more than a constant, going by a few of its samples."""
    some = samples[:: len(samples) // 16 + 1]
    finite = some[np.isfinite(some)]
    return bool((finite != finite[:1]).any())


def has_dropout(window: Readable, rate_hz: float, sighting: Sighting) -> bool:
    """Whether zeros or denormals stand for part of the SSB, whose hole would pass for jamming."""
    length = int(SSB_SYMBOLS * (1 + CP_FRACTION) * rate_hz / sighting.scs_hz)
    words = window.take(round(sighting.sample), length).view(np.uint64)
    if (words[::_DROPOUT] & _EXPONENTS).all():
        return False
    exponents = words & _EXPONENTS
    zeros = length - np.count_nonzero(exponents)
    runs = np.diff(np.flatnonzero(exponents), prepend=-1, append=length) - 1
    # A converter with too little gain also gives zeros, but most of those are scattered.
    return bool(runs[runs >= _DROPOUT].sum() > zeros / 2)


def rounding_power(window: Readable, rate_hz: float, sighting: Sighting) -> float:
    """Per element, what a converter with far too little gain adds to the SSB. Otherwise 0.

    It is not the radio's steady noise, as it is gone wherever the input is under half a step.
    """
    values = window.take(round(sighting.sample), round(rate_hz / sighting.scs_hz))
    few = values.real[:: len(values) // _BINS]
    if not (np.isfinite(few).all() and is_coarse(few)):
        return 0.0
    step = float(np.diff(np.sort(few.astype(np.float64))).max())
    return step**2 / 6 * sighting.scs_hz / rate_hz


def is_coarse(values: np.ndarray) -> bool:
    """Whether real values lie on only a few of a converter's steps, even if DC removal has
    blurred those."""
    wide = values.astype(np.float64)
    bins = np.rint((wide - wide.min()) * _BINS / (np.ptp(wide) or 1.0))
    return len(np.unique(bins)) < _FEW_BINS
