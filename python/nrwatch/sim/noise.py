"""White Gaussian noise that is a function of its seed and the sample's position."""

import math
from dataclasses import dataclass

from nrwatch import _kernels
from nrwatch.sim.common import Samples, Seed, amplitude, random_words


@dataclass(frozen=True, slots=True)
class Reference:
    """The signal that an SNR or SJR is relative to.

    A resource element (RE) of power P is a complex exponential of mean square P in the samples,
    so white noise of variance s2 puts s2 * scs_hz / rate_hz in each.
    """

    re_power: float
    rate_hz: float
    scs_hz: float


def add_awgn(
    out: Samples, start: int, ratio_db: float, reference: Reference, seed: int | Seed = 0
) -> None:
    """Add noise, `ratio_db` below the reference per RE, to `out`, which begins at sample `start`.

    Sample n is the Box-Muller transform of word n of a random stream that can jump to any word,
    so the noise needs no state and never repeats.
    """
    variance = reference.re_power * reference.rate_hz / reference.scs_hz
    deviation = math.sqrt(variance) / amplitude(ratio_db)
    words = random_words(seed, start)
    _kernels.add_gaussian(words.capsule, deviation, out)
