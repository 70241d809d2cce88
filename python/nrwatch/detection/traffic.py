"""Tells a neighbour's traffic, falling on our SSB, from a jammer."""

import numpy as np

from nrwatch.detection import waveform
from nrwatch.detection.baseline import Comparison
from nrwatch.receiver.types import Observation

_FORGETTING = 0.8
_SURE_AFTER = 3  # SSBs


class TrafficTest:
    """Traffic is OFDM, with its prefixes in the same place each time.

    So is a jammer that copies it, which is why this is asked only where a neighbour is known to
    be, and only of interference no stronger than that neighbour.
    """

    def __init__(self) -> None:
        self._profile: waveform.Wave = np.zeros(1, np.complex128)
        self._expected = 0.0
        self._count = 0
        self._last_s = -np.inf

    def is_traffic(self, observation: Observation, comparison: Comparison) -> bool | None:
        """None while there are too few SSBs to say that it is not."""
        if observation.time_s - self._last_s > 10 * observation.period_s:
            self._profile, self._expected, self._count = 0 * self._profile, 0.0, 0
        self._last_s = observation.time_s
        wave = waveform.normalized(waveform.interference(observation, comparison))
        self._profile = _FORGETTING * self._profile + waveform.prefix_profile(wave)
        self._expected = _FORGETTING * self._expected + max(1 - 1 / comparison.ratio, 0.0)
        self._count += 1
        if np.abs(self._profile).max() > 0.45 * self._expected:
            return True
        return False if self._count >= _SURE_AFTER else None
