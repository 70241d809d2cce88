"""Tells a neighbour's traffic, falling on our SSB, from a jammer."""

import math
from collections import deque
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection import waveform
from nrwatch.detection.baseline import Comparison
from nrwatch.detection.residual import SHAPES
from nrwatch.receiver.snippet import PREFIX
from nrwatch.receiver.types import Observation

Reals = NDArray[np.float64]

MARGIN = 4.0  # traffic may be this much stronger than its cell's SSB
MEMORY_S = 60.0  # how long a cell that is out of sight may still be sending traffic
_FORGETTING = 0.8
_SURE_AFTER, _STEADY_AFTER = 3, 8  # SSBs
_IN_STEP = np.arange(-PREFIX // 3, PREFIX + 6)  # where a synchronized cell's prefixes start
_ELSEWHERE = slice(3 * PREFIX, -2 * PREFIX)
_FALSE_PSS_Z = 12.0
_CHANCE = 0.7  # a peak of the summed profile that noise does not reach
_BURST_Z = 15.0  # a lone block of data flickers by about half this
_PATCHY = 0.3  # a steady spectrum gives 0.1
_HIDDEN = 0.125  # of our cell's power: the search may miss a weaker one under our cell's traffic
_PART_VAR = 0.0062  # of the mean power of a fifth of the band, relative, on noise


class Source(Enum):
    TRAFFIC = auto()
    PERHAPS_TRAFFIC = auto()  # there are too few SSBs to say
    PERHAPS_OTHER = auto()
    OTHER = auto()


class TrafficTest:
    """Traffic is OFDM, with its prefixes in the same place each time.

    So is a jammer that copies it. Interference is therefore let off only if a neighbour strong
    enough is known to be there, or if it is in step with our cell and gives a neighbour away: it
    comes and goes by resource block, as scheduled data does, or it fades and is so weak that its
    cell could not have been found. That in turn makes a neighbour known.
    """

    def __init__(self) -> None:
        self._profile: waveform.Wave = np.zeros(1, np.complex128)
        self._expected = self._patchiness = 0.0
        self._blocks = np.zeros(0)
        self._parts: deque[Reals] = deque(maxlen=_STEADY_AFTER)
        self._drowned: deque[bool] = deque(maxlen=_STEADY_AFTER)  # whether echoes hid the prefixes
        self._count = self._other = 0  # SSBs examined, and those in a row that held no traffic
        self._last_s = self.inferred_s = -math.inf
        self.inferred_share = 0.0  # of our cell's power, so that it outlasts a change of gain

    def source(self, o: Observation, c: Comparison, neighbour_power: float) -> Source:
        """Of the interference in an SSB whose residual is raised."""
        if o.time_s - self.inferred_s > MEMORY_S:
            self.inferred_share = 0.0
        excess = (c.ratio - 1) * c.expected * c.unit
        known = excess < MARGIN * max(neighbour_power, self.inferred_share * c.signal_power)
        # An uncancelled neighbour's SSB has a PSS too, but it fills the other symbols as well.
        matches = c.shape_z[SHAPES.index("pss_peak")] > _FALSE_PSS_Z
        if (matches and c.ratio < 1.5) or (not known and excess > MARGIN * c.signal_power):
            return Source.OTHER
        if self._other >= _STEADY_AFTER and o.time_s - self._last_s < 3.5 * o.period_s:
            return Source.OTHER  # a look now and then will do, as each costs more than a detection
        source = self._examine(o, c, known, matches)
        self._other = self._other + 1 if source is Source.OTHER else 0
        return source

    def _examine(self, o: Observation, c: Comparison, known: bool, matches: bool) -> Source:
        """`known`: a neighbour could be this strong. `matches`: the residual looks like a PSS."""
        usual = c.expected * c.unit
        excess = (c.ratio - 1) * usual
        if o.time_s - self._last_s > 10 * o.period_s:
            self._profile, self._expected = 0 * self._profile, 0.0
            self._count = self._other = 0
            self._parts.clear()
            self._drowned.clear()
        self._last_s = o.time_s
        wave = waveform.normalized(waveform.interference(o, c))
        alone = c.residual.grid[0].mean() > 2
        if (matches or alone) and waveform.pss_share(wave) > waveform.PSS_SHARE:
            return Source.OTHER

        latest = waveform.prefix_profile(wave)
        like_data = self._add(c, latest)
        self._drowned.append(waveform.seams_drowned(wave))
        plausible = like_data and known
        profile = np.abs(self._profile)
        in_step = profile[_IN_STEP].max()
        hidden = excess < _HIDDEN * c.signal_power
        ofdm = (profile.max() if known else in_step) > 0.45 * self._expected
        if not (ofdm or (plausible and self._may_be_ofdm(profile, np.abs(latest), c))):
            if plausible and self._drowned[-1] and 2 * sum(self._drowned) >= len(self._drowned):
                return Source.TRAFFIC
            if self._count >= _SURE_AFTER or not (known or hidden):
                return Source.OTHER
            return Source.PERHAPS_TRAFFIC if known else Source.PERHAPS_OTHER
        # Pulses and sweeps are patchy too, and correlate by chance, but not at one place alone.
        distinct = in_step > max(0.6 * self._expected, 2.5 * profile[_ELSEWHERE].max())
        given_away = self._patchiness > _PATCHY or (hidden and self._fades(c))
        if self._count >= _SURE_AFTER and distinct and given_away and like_data:
            self._infer(o, min((self._blocks.max() * c.ratio - 1) * usual / c.signal_power, 1.0))
            return Source.TRAFFIC
        if known:
            if o.mib:  # its load and its fading may take it higher yet
                self._infer(o, min(excess / c.signal_power, 0.25))
            return Source.TRAFFIC
        if self._count < _SURE_AFTER:
            return Source.PERHAPS_TRAFFIC
        return Source.PERHAPS_OTHER if hidden and self._count < _STEADY_AFTER else Source.OTHER

    def _may_be_ofdm(self, profile: Reals, latest: Reals, c: Comparison) -> bool:
        """By all the SSBs so far or, as those may have held something else, by the latest."""
        least = max(0.3 * self._expected, min(0.45 * self._expected, _CHANCE))
        if self._count >= _SURE_AFTER:
            least = min(least, 2.5 * profile[_ELSEWHERE].max())
        return bool(
            profile.max() > least or latest[profile.argmax()] > max(0.6 * (1 - 1 / c.ratio), 0.4)
        )

    def _infer(self, o: Observation, share: float) -> None:
        self.inferred_share, self.inferred_s = max(self.inferred_share, share), o.time_s

    def _fades(self, c: Comparison) -> bool:
        """Whether the power differs more over the band and the SSBs than flat, steady noise's."""
        if len(self._parts) <= _SURE_AFTER:
            return False
        parts = np.array(self._parts)
        spread = np.median(np.square((parts - np.median(parts)) / c.residual.level).mean(axis=1))
        return bool(spread > 3.5 * (_PART_VAR + (c.level_std / c.ratio) ** 2))

    def _add(self, c: Comparison, profile: waveform.Wave) -> bool:
        """Returns whether the SSB's interference is laid out as data is: steadily on every symbol,
        and on most blocks or else on others than before."""
        self._profile = _FORGETTING * self._profile + profile
        self._expected = _FORGETTING * self._expected + max(1 - 1 / c.ratio, 0.0)
        blocks = c.residual.grid.reshape(4, 20, 12).mean(axis=(0, 2))
        symbols = c.residual.grid.mean(axis=1) - 1 / c.ratio
        raised = blocks > (1 + 1 / c.ratio) / 2
        moved = not self._count or (raised & (self._blocks < 1)).any()
        if self._count:
            # Between neighbouring blocks, since fading changes a spectrum smoothly.
            change = float(np.square(np.diff(blocks - self._blocks)).mean())
            self._patchiness += (change - self._patchiness) / min(self._count, 4)
        self._blocks = blocks
        # The usual level moves with our own cell's fading, which is no sign of another's.
        self._parts.append(blocks.reshape(5, -1).mean(axis=1) * c.residual.level - c.expected)
        self._count += 1
        steady = (
            symbols.min() > 0.25 * symbols.max() and c.shape_z[SHAPES.index("burst")] < _BURST_Z
        )
        return bool(steady and (moved or raised.mean() > 0.5))
