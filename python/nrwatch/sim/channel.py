"""The tapped delay line channels of TR 38.901, 7.7.2."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.errors import InputError
from nrwatch.sim.common import Samples, Seed, amplitude, require_within

# Tables 7.7.2-1 to 7.7.2-5: normalized delays, then powers in dB.
# The first entry of TDL-D and TDL-E is the line of sight.
# fmt: off
PROFILES: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "TDL-A": (
        (0, 0.3819, 0.4025, 0.5868, 0.4610, 0.5375, 0.6708, 0.5750, 0.7618, 1.5375, 1.8978, 2.2242,
         2.1718, 2.4942, 2.5119, 3.0582, 4.0810, 4.4579, 4.5695, 4.7966, 5.0066, 5.3043, 9.6586),
        (-13.4, 0, -2.2, -4, -6, -8.2, -9.9, -10.5, -7.5, -15.9, -6.6, -16.7,
         -12.4, -15.2, -10.8, -11.3, -12.7, -16.2, -18.3, -18.9, -16.6, -19.9, -29.7),
    ),
    "TDL-B": (
        (0, 0.1072, 0.2155, 0.2095, 0.2870, 0.2986, 0.3752, 0.5055, 0.3681, 0.3697, 0.5700, 0.5283,
         1.1021, 1.2756, 1.5474, 1.7842, 2.0169, 2.8294, 3.0219, 3.6187, 4.1067, 4.2790, 4.7834),
        (0, -2.2, -4, -3.2, -9.8, -1.2, -3.4, -5.2, -7.6, -3, -8.9, -9,
         -4.8, -5.7, -7.5, -1.9, -7.6, -12.2, -9.8, -11.4, -14.9, -9.2, -11.3),
    ),
    "TDL-C": (
        (0, 0.2099, 0.2219, 0.2329, 0.2176, 0.6366, 0.6448, 0.6560, 0.6584, 0.7935, 0.8213, 0.9336,
         1.2285, 1.3083, 2.1704, 2.7105, 4.2589, 4.6003, 5.4902, 5.6077, 6.3065, 6.6374, 7.0427,
         8.6523),
        (-4.4, -1.2, -3.5, -5.2, -2.5, 0, -2.2, -3.9, -7.4, -7.1, -10.7, -11.1,
         -5.1, -6.8, -8.7, -13.2, -13.9, -13.9, -15.8, -17.1, -16, -15.7, -21.6,
         -22.8),
    ),
    "TDL-D": (
        (0, 0, 0.035, 0.612, 1.363, 1.405, 1.804, 2.596, 1.775, 4.042, 7.937, 9.424, 9.708, 12.525),
        (-0.2, -13.5, -18.8, -21, -22.8, -17.9, -20.1, -21.9, -22.9, -27.8, -23.6, -24.8, -30,
         -27.7),
    ),
    "TDL-E": (
        (0, 0, 0.5133, 0.5440, 0.5630, 0.5440, 0.7112, 1.9092, 1.9293, 1.9589, 2.6426, 3.7136,
         5.4524, 12.0034, 20.6519),
        (-0.03, -22.03, -15.8, -18.1, -19.8, -22.9, -22.4, -18.6, -20.8, -22.6, -22.3, -25.6,
         -20.2, -29.8, -29.2),
    ),
}
# fmt: on
_LINE_OF_SIGHT = ("TDL-D", "TDL-E")
_LINE_OF_SIGHT_DOPPLER = 0.7  # of the maximum shift
_RAYS = 24  # sinusoids per tap
_SHADOW_WAVES = 12  # sinusoids in the shadowing
_MAX_DELAY_S = 30e-6  # an echo must end within the next symbol
_TAYLOR_ERROR = 2e-3  # at a symbol's ends, on the fastest ray; the mean is far less


@dataclass(frozen=True, slots=True)
class Channel:
    """A fading channel. Without shadowing, its mean power is 1."""

    profile: str = "TDL-A"
    delay_spread_s: float = 100e-9
    doppler_hz: float = 5.0  # the maximum shift; 0 freezes one random draw
    shadowing_db: float = 0.0  # the deviation of a slow log-normal gain, shared by all beams
    shadowing_s: float = 2.0  # in which its correlation falls to 1/e

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise InputError(f"unknown channel {self.profile!r}; try {', '.join(PROFILES)}")
        longest = max(PROFILES[self.profile][0])
        require_within("the delay spread in s", self.delay_spread_s, 0, _MAX_DELAY_S / longest)
        require_within("the Doppler shift in Hz", self.doppler_hz, 0, 5000)
        require_within("the shadowing in dB", self.shadowing_db, 0, 20)
        require_within("the shadowing's correlation time in s", self.shadowing_s, 0.01, 1e6)

    @property
    def delays_s(self) -> NDArray[np.float64]:
        return np.array(PROFILES[self.profile][0], np.float64) * self.delay_spread_s

    @property
    def powers(self) -> NDArray[np.float64]:
        """The mean power of each tap; they add up to 1."""
        powers = 10 ** (np.array(PROFILES[self.profile][1], np.float64) / 10)
        return powers / float(powers.sum())


class Fading:
    """Independent draws of a channel, one per link. Each tap is a sum of rays (Clarke's model)."""

    def __init__(self, channel: Channel, links: int, symbol_s: float, seed: Seed) -> None:
        self.delays_s = channel.delays_s
        shape = (links, len(self.delays_s), _RAYS)
        draws = np.random.default_rng(seed).random((links, 2, *shape[1:]))
        # One ray in each slice of the half circle gives the Jakes spectrum with few rays.
        arrival = np.pi * (np.arange(_RAYS) + draws[:, 0]) / _RAYS
        shifts_hz = channel.doppler_hz * np.cos(arrival)
        weights = np.ones(shape) * np.sqrt(channel.powers / _RAYS)[:, None]
        if channel.profile in _LINE_OF_SIGHT:
            weights[:, 0] = 0
            weights[:, 0, 0] = math.sqrt(channel.powers[0])
            shifts_hz[:, 0] = _LINE_OF_SIGHT_DOPPLER * channel.doppler_hz
        self._rays = np.stack([shifts_hz, draws[:, 1], weights], axis=1).swapaxes(2, 3).copy()
        self._symbol_s, self._apart_s = symbol_s, 1 / (math.pi * max(channel.doppler_hz, 1))

        swing = math.pi * channel.doppler_hz * symbol_s
        self._terms = 2 if swing else 1
        while swing**self._terms / math.factorial(self._terms) > _TAYLOR_ERROR:
            self._terms += 1

        # Gaussian rates give a Gaussian autocorrelation.
        random = np.random.default_rng((*seed, 1))
        self._shadow_rates = random.normal(0, math.sqrt(2) / channel.shadowing_s, _SHADOW_WAVES)
        self._shadow_phases = random.uniform(0, 2 * np.pi, _SHADOW_WAVES)
        self._shadow_nepers = math.log(amplitude(channel.shadowing_db)) * (2 / _SHADOW_WAVES) ** 0.5

    def gains(self, links: NDArray[np.int64], times_s: NDArray[np.float64]) -> Samples:
        """Each tap's gain round each time, as a power series in symbols: (terms, times, taps)."""
        gains = _kernels.sum_rays(
            self._rays, links, times_s, self._terms, self._symbol_s, self._apart_s
        )
        if self._shadow_nepers:
            waves = np.cos(times_s[:, None] * self._shadow_rates + self._shadow_phases)
            gains *= np.exp(self._shadow_nepers * waves.sum(axis=1, keepdims=True), dtype="f")
        return gains
