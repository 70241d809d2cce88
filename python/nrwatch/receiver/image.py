"""The radio's I/Q image: it gives y = x + w conj(x), which mirrors the band about its centre.

The SSB's residual is compared with what lies at the mirrored frequency, and that in turn with the
SSB. As the cell's own signal is known, the error in w adds only a small part of the noise.
"""

import math

import numpy as np

from nrwatch.receiver.channel import FREEDOM, NOISE_SHARE, energy
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import Readable

_FIRST_STD = 0.05  # of w: an image 26 dB down
_WANDER = 5e-4  # of w, per root second, as the radio warms
_SURPRISE = 9.0  # variances: a larger error means that w has changed, as it may with the gain
_SIGNIFICANT = 6.0  # variances: a smaller w is left alone
_FIRST_LOOKS, _STRIDE = 4, 8  # every SSB is measured at first, and then one in so many
_RISE = 1.25  # of the residual since the last measurement, which calls for another


class Corrected:
    """A stream without its image."""

    def __init__(self, window: Readable, image: complex) -> None:
        self._window, self._image, self.end = window, np.complex64(image), window.end

    def take(self, start: int, count: int) -> Samples:
        samples = self._window.take(start, count)
        with np.errstate(all="ignore"):
            out = samples.conj()
            out *= -self._image
            out += samples
        return out


class ImageFilter:
    """A Kalman filter on w, at one SSB frequency. Powers are per element, in the input's units."""

    def __init__(self) -> None:
        self._estimate, self.variance = 0j, _FIRST_STD**2
        self._time_s: float | None = None
        self._looks = self._skipped = 0
        self._noise_power = self._mirror_power = 0.0

    @property
    def image(self) -> complex:
        """The w to remove: 0 until it stands clear of its own error."""
        return self._estimate if abs(self._estimate) ** 2 > _SIGNIFICANT * self.variance else 0j

    @property
    def error_power(self) -> float:
        """The most that may be left of the image on the SSB."""
        return (abs(self._estimate - self.image) ** 2 + 3 * self.variance) * self._mirror_power

    def due(self, noise_power: float) -> bool:
        """Whether to measure on this SSB, whose residual has this power. Ask once for each."""
        self._skipped += 1
        risen = noise_power > _RISE * self._noise_power
        return risen or self._looks < _FIRST_LOOKS or self._skipped >= _STRIDE

    def update(
        self, time_s: float, signal: Samples, residual: Samples, mirror: Samples, scale: float
    ) -> None:
        """Take in three (4, 240) grids of the stream without `image`, in units of `scale`: the
        cell's fitted signal, the residual, and the same place in the conjugate stream."""
        of_residual, of_mirror = _subcarrier_powers(residual), _subcarrier_powers(mirror)
        # Each subcarrier counts by the inverse of its noise, so tones and DC spikes count little.
        weighed = residual / of_residual + signal / of_mirror
        match = complex(np.vdot(mirror, weighed))
        slope = float(np.vdot(residual + signal, weighed).real)
        slope += float(np.vdot(mirror, mirror * NOISE_SHARE / of_residual).real)
        spread = 2 * energy(weighed * mirror)  # in a centred SSB, each product comes twice
        if not (slope > 0 and 0 < spread < math.inf):
            return
        error, noise = self.image + match / slope - self._estimate, spread / slope**2
        if self._time_s is not None:
            self.variance += _WANDER**2 * abs(time_s - self._time_s)
        if abs(error) ** 2 > _SURPRISE * (self.variance + noise):
            self.variance += abs(error) ** 2
            self._looks = 0
        self._estimate += error * self.variance / (self.variance + noise)
        self.variance *= noise / (self.variance + noise)
        self._time_s, self._looks, self._skipped = time_s, self._looks + 1, 0
        self._noise_power = energy(residual) / FREEDOM * scale**2
        self._mirror_power = energy(mirror) / mirror.size * scale**2


def _subcarrier_powers(grid: Samples) -> np.ndarray:
    """(240,) the mean over the symbols, but no less than is typical: four values are too few to
    trust a low one."""
    powers = (grid.real**2 + grid.imag**2).mean(axis=0)
    typical = np.partition(powers, 3 * len(powers) // 4)[3 * len(powers) // 4]
    floored: np.ndarray = np.maximum(powers, max(typical, 1e-12))
    return floored
