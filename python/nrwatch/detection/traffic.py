"""Tells a neighbour's traffic, falling on our SSB, from a jammer."""

import math

import numpy as np

from nrwatch.detection import waveform
from nrwatch.detection.baseline import Comparison
from nrwatch.detection.residual import SHAPES
from nrwatch.receiver.snippet import PREFIX
from nrwatch.receiver.types import Observation

MARGIN = 4.0  # traffic may be this much stronger than its cell's SSB
MEMORY_S = 60.0  # how long a cell that is out of sight may still be sending traffic
_FORGETTING = 0.8
_SURE_AFTER = 3  # SSBs
_IN_STEP = np.arange(-PREFIX // 3, PREFIX + 6)  # where a synchronized cell's prefixes start
_ELSEWHERE = slice(3 * PREFIX, -2 * PREFIX)
_FALSE_PSS_Z = 12.0
_PATCHY = 0.3  # a steady spectrum gives 0.1


class TrafficTest:
    """Traffic is OFDM, with its prefixes in the same place each time.

    So is a jammer that copies it. Interference is therefore let off only if a neighbour strong
    enough is known to be there, or if it is in step with our cell and comes and goes by resource
    block, as scheduled data does. That in turn makes a neighbour known.
    """

    def __init__(self) -> None:
        self._profile: waveform.Wave = np.zeros(1, np.complex128)
        self._expected = self._patchiness = 0.0
        self._blocks = np.zeros(0)
        self._count = 0
        self._last_s = self._inferred_s = -math.inf
        self._inferred_power = 0.0

    def is_traffic(self, o: Observation, c: Comparison, neighbour_power: float) -> bool | None:
        """None while there are too few SSBs to say."""
        usual = c.expected * c.unit
        if o.time_s - self._inferred_s > MEMORY_S:
            self._inferred_power = 0.0
        excess = (c.ratio - 1) * usual
        known = excess < MARGIN * max(neighbour_power, self._inferred_power * c.signal_power)
        # An uncancelled neighbour's SSB has a PSS too, but it fills the other symbols as well.
        forged = c.shape_z[SHAPES.index("pss_peak")] > _FALSE_PSS_Z and (
            c.ratio < 1.5 or c.residual.grid[0].mean() > 2
        )
        if forged or (not known and excess > MARGIN * c.signal_power):
            return False

        self._add(o, c)
        profile = np.abs(self._profile)
        prefixes = profile.max() if known else profile[_IN_STEP].max()
        if prefixes < 0.45 * self._expected:
            return None if known and self._count < _SURE_AFTER else False
        # Pulses and sweeps are patchy too, and correlate by chance, but not at one place alone.
        distinct = profile[_IN_STEP].max() > max(
            0.6 * self._expected, 2.5 * profile[_ELSEWHERE].max()
        )
        if self._count >= _SURE_AFTER and distinct and self._patchiness > _PATCHY:
            # Over the cell's own power, so that it outlasts a change of gain.
            busiest = min((self._blocks.max() * c.ratio - 1) * usual / c.signal_power, 1.0)
            self._inferred_power, self._inferred_s = max(self._inferred_power, busiest), o.time_s
            return True
        if known and o.mib:  # its load and its fading may take it higher yet
            self._inferred_power, self._inferred_s = (
                max(self._inferred_power, min(excess / c.signal_power, 0.25)),
                o.time_s,
            )
        if known:
            return True
        return None if self._count < _SURE_AFTER else False

    def _add(self, o: Observation, c: Comparison) -> None:
        if o.time_s - self._last_s > 10 * o.period_s:
            self._profile, self._expected, self._count = 0 * self._profile, 0.0, 0
        self._last_s = o.time_s
        wave = waveform.normalized(waveform.interference(o, c))
        self._profile = _FORGETTING * self._profile + waveform.prefix_profile(wave)
        self._expected = _FORGETTING * self._expected + max(1 - 1 / c.ratio, 0.0)
        blocks = c.residual.grid.reshape(4, 20, 12).mean(axis=(0, 2))
        if self._count:
            # Between neighbouring blocks, since fading changes a spectrum smoothly.
            change = float(np.square(np.diff(blocks - self._blocks)).mean())
            self._patchiness += (change - self._patchiness) / min(self._count, 4)
        self._blocks = blocks
        self._count += 1
