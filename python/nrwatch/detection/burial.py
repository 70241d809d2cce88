"""Tells an SSB that a jammer has buried from a window that no longer holds it.

After a drop or retune that nothing tagged, the window may hold traffic, or an uplink far stronger
than the cell. That lasts until the search finds the beam again.
"""

import math

import numpy as np

from nrwatch.detection import waveform
from nrwatch.detection.baseline import Comparison
from nrwatch.detection.standing import Company, Standing
from nrwatch.detection.traffic import MARGIN
from nrwatch.receiver.slips import in_step
from nrwatch.receiver.types import Observation

_PATIENCE, _PATIENCE_WITH_OFDM = 5, 25  # SSBs
_PREFIXES = 0.45  # of a mean prefix profile: OFDM gives 1, and noise 0.15 after five SSBs
_SILENT = 2  # misses with nothing in the window, after which the cell is taken to be gone
_LARGEST_STEP = 400.0  # of gain, in one go


class Burial:
    """One beam's present run of SSBs that were not found."""

    def __init__(self) -> None:
        self._found_s = -math.inf
        self._misses = self._silent = 0
        self._loud: list[float] = []  # what was in the last windows, while it outdid the cell
        self._profile: waveform.Wave = np.zeros(1, np.complex128)  # summed over those

    def note(self, o: Observation) -> int:
        """To be told of every SSB. Returns how many just before it this one shows to have been
        buried: it has come when it was due, and what was in its place has gone."""
        if not o.found:
            self._misses += 1
            if not in_step(o.time_s - self._found_s):
                self._found_s = -math.inf  # the window was somewhere else
            return 0
        gone = self._loud and o.noise_power + o.signal_power < max(self._loud) / 2
        buried = len(self._loud) if gone and in_step(o.time_s - self._found_s) else 0
        self._found_s, self._misses, self._silent, self._loud = o.time_s, 0, 0, []
        return buried

    def standing(self, o: Observation, c: Comparison, company: Company) -> Standing:
        """Of an SSB that was not found."""
        if self._silent >= _SILENT and c.ratio < _LARGEST_STEP:
            return Standing.UNSEEN  # with no cell to go by, this may be a change of gain
        excess = (c.ratio - 1) * c.expected * c.unit / MARGIN
        if o.signal_power > _LARGEST_STEP * c.signal_power:
            excess += o.signal_power  # a false PSS that was fitted as the cell's own
        if excess < max(c.signal_power, o.neighbour_power, company.neighbour_power):
            self._silent += c.ratio < 2 and not self._loud
            self._loud = []
            return Standing.UNSEEN
        if len(self._loud) < _PATIENCE_WITH_OFDM:
            profile = waveform.prefix_profile(waveform.normalized(waveform.interference(o, c)))
            self._profile = self._profile + profile if self._loud else profile
            self._loud.append(o.noise_power)
        if self._misses == 1 or excess < company.strongest_power:
            return Standing.UNSEEN
        ofdm = np.abs(self._profile).max() > _PREFIXES * len(self._loud)
        if len(self._loud) >= (_PATIENCE_WITH_OFDM if ofdm else _PATIENCE):
            return Standing.PLAIN
        return Standing.UNSEEN if ofdm and len(self._loud) < _PATIENCE else Standing.LIKELY
