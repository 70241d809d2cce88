"""Clipping in the radio's converter, and the distortion that it puts on an SSB.

A radio may remove DC after its converter. Each of the four rails, the highest and the lowest I
and Q, then has a level of its own, which may wander. So a rail is told by the values that pile
up at it, and not by its level.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.nr.numerology import SSB_SUBCARRIERS, SSB_SYMBOLS
from nrwatch.receiver.health import CLIPPED, is_coarse
from nrwatch.receiver.types import Sighting
from nrwatch.receiver.window import Readable

Values = NDArray[np.float64]

_INSPECTED = 8192  # samples
# How far a rail may wander, over the range of its values, and how many must then lie that close
# to it: Gaussian values do that less than once in 10^4 SSBs.
_FEWEST = {0.0: 3, 0.001: 4, 0.003: 6, 0.01: 8, 0.03: 14, 0.06: 22}
_NEAR, _FAR = 0.003, 0.06
_LEVELS = 4  # of the converter, below a rail, whose counts it is compared with
_DEVIATIONS = 3.5
_PILE = 3.0  # a constant envelope puts up to 2.4 times more values in its outermost band
_MARGIN = 2.2  # on the distortion: the signal's power is not steady, and the count is rough
_NORMAL = NormalDist()


def measure(window: Readable, rate_hz: float, sighting: Sighting) -> tuple[float, float]:
    """The share of I and Q values that are at a rail, 1 if the input is stuck, and the most
    distortion per resource element that this may have caused."""
    length = min(int(SSB_SYMBOLS * rate_hz / sighting.scs_hz), _INSPECTED)
    samples = window.take(round(sighting.sample), length)
    near, far = _kernels.crowd_at_rails(samples, _NEAR, _FAR)
    if (near < _FEWEST[0.0] and far < _FEWEST[0.03]) or not np.isfinite(samples).all():
        return 0.0, 0.0
    if (samples == samples[0]).all():
        return 1.0, 0.0

    parts = np.array([samples.real, samples.imag], np.float64)
    parts -= parts.mean(axis=1, keepdims=True)
    apart_hz = np.fft.fftfreq(length, 1 / rate_hz) - sighting.ssb_offset_hz
    in_band = np.abs(apart_hz) < SSB_SUBCARRIERS / 2 * sighting.scs_hz
    count, distortion = 0, 0.0
    for values, other in (parts, parts[::-1]):
        high, low = _at_rail(values, other), _at_rail(-values, other)
        if hits := int(high.sum() + low.sum()):
            count += hits
            # The distortion has about the spectrum of the instants at which it arises.
            marks = high.astype(np.float64) - low
            spectrum = np.abs(np.fft.fft(marks - marks.mean())) ** 2
            colour = max(spectrum[in_band].mean() / (spectrum.mean() + 1e-30), 0.1)
            spread, offset = _distortion(high.mean(), low.mean())
            spread *= _MARGIN * colour * sighting.scs_hz / rate_hz
            distortion += values.var() * (spread + in_band[0] * offset / SSB_SUBCARRIERS)
    share = min(count / parts.size, 1 - 1 / parts.size)  # 1 is kept for a stuck input
    return share * (share >= CLIPPED), float(distortion)


def _at_rail(values: Values, other: Values) -> NDArray[np.bool_]:
    """Which of one component's values are held at an upper rail. `other` is the other component."""
    ordered = np.sort(values)
    top, span = ordered[-1], ordered[-1] - ordered[0]
    best, level = 0.0, np.inf
    for wander, fewest in _FEWEST.items():
        first = int(ordered.searchsorted(top - wander * span))
        piled = len(ordered) - first
        if first == 0 or piled < fewest:
            continue
        held = values >= ordered[first]
        if wander and np.count_nonzero(held[1:] > held[:-1]) < fewest / 2:
            continue  # one crest of an oversampled signal holds many values
        below = _band_count(ordered[:first], wander * span)
        if is_coarse(ordered):
            if piled < 0.4 * len(ordered):
                continue  # too little gain, not too much
            below = 0.0  # a hard limiter leaves nothing between its rails
        excess = (piled - below) / (piled + below) ** 0.5
        # A tone or a sweep draws a circle, so where one component peaks the other has one value.
        circle = other[held].var() < 0.25 * other.var()
        steep = piled >= _PILE * below + circle * _DEVIATIONS * (piled + below) ** 0.5
        if (steep or (excess > _DEVIATIONS and not circle)) and excess > best:
            best, level = excess, ordered[first]
    return values >= level


def _band_count(ordered: Values, width: float) -> float:
    """How many of these sorted values lie in a band at their top: in the first band, or on average
    in the first few where counts are low. Each starts at a value, as a converter leaves gaps."""
    ends = [len(ordered)]
    while len(ends) <= _LEVELS and ends[-1]:
        ends.append(int(ordered.searchsorted(ordered[ends[-1] - 1] - width)))
    first = ends[0] - ends[1]
    return first if first > _LEVELS**2 else max(first, (ends[0] - ends[-1]) / (len(ends) - 1))


def _distortion(high: float, low: float) -> tuple[float, float]:
    """For Gaussian values with these shares at the two rails: the power that is no scaled copy
    of the input (Bussgang's theorem), and that of the DC offset, over the clipped variance."""
    passed = 1 - high - low
    if passed < 1e-3:
        return 1.0, 0.0
    mean, square = 0.0, passed
    for sign, share in ((1, high), (-1, low)):
        if share:
            level = -_NORMAL.inv_cdf(share)
            mean += sign * (level * share - _NORMAL.pdf(level))
            square += level * (level * share - _NORMAL.pdf(level))
    variance = square - mean**2
    return max(1 - passed**2 / variance, 0.0), mean**2 / variance
