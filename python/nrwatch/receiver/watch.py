"""Where to search in each half-frame: on one budget until a cell is found, then on a smaller one.

The schedule counts half-frames and never reads a clock, so a recording always gives the same
result. Every stride is odd and every period a power of two, so a strided search comes to each
half-frame of a period in turn.
"""

import math

from nrwatch.nr.numerology import HALF_FRAME_S
from nrwatch.receiver.config import SearchConfig
from nrwatch.receiver.search import Band, Searcher
from nrwatch.receiver.track import LONGEST_PERIOD, Track

Plan = list[tuple[Searcher, list[Band]]]

_DEFAULT_PERIOD = 4  # half-frames: the 20 ms that a phone assumes (TS 38.213, 4.1)
_OPENING_CPU_S = 0.4  # spent on the whole band after the first cell, looking for slower ones
_LOST_LOAD = 0.1  # cores for the whole band, at least, while no cell is in sight
_LOST_NEAR_LOAD = 0.02  # and for the tracked frequencies
_RETUNE_REACH = 6.5  # subcarriers: while no cell is in sight, the radio may have been fine-tuned
_NEAR_LOAD = 0.145  # by default the tracked frequencies get one half-frame in fifteen


def _stride(load: float, budget: float) -> int:
    return math.ceil(load / budget) | 1


class Watch:
    """Plans the search of the whole band, and of the frequencies where cells are tracked."""

    def __init__(self, config: SearchConfig) -> None:
        self._searchers = {scs: Searcher(config.rate_hz, scs) for scs in config.spacings_hz}
        self._wide = [(s, s.bands(config.spans_hz(scs))) for scs, s in self._searchers.items()]
        self._load = sum(searcher.load(bands) for searcher, bands in self._wide)
        budget = config.watch_load
        self._strides = _stride(self._load, budget), _stride(_NEAR_LOAD, budget)
        self._lost_strides = (
            _stride(self._load, max(budget, _LOST_LOAD)),
            _stride(_NEAR_LOAD, max(budget, _LOST_NEAR_LOAD)),
        )
        affordable = int(_OPENING_CPU_S / (self._load * HALF_FRAME_S))
        self._opening = min(max(affordable, _DEFAULT_PERIOD), LONGEST_PERIOD)
        self._wide_until = self._near_until = 0
        self._blind_stride = _stride(self._load, config.blind_load)
        self._regain: Plan = []
        self._regain_until = -1

    def regain(self, index: int, tracks: list[Track]) -> None:
        """A gap has cost these tracks their timing: search their frequencies for a period."""
        self._regain = self._near(tracks, 0.5) or self._regain
        self._regain_until = index + LONGEST_PERIOD + 1 if self._regain else -1

    def look_closer(self, index: int, half_frames: int = LONGEST_PERIOD) -> None:
        """Search the tracked frequencies without a break, for a while after half-frame `index`."""
        self._near_until = max(self._near_until, index + half_frames)

    def plan(self, index: int, tracks: list[Track]) -> Plan:
        """What to search in half-frame `index`."""
        if index <= self._regain_until:
            return self._regain
        if not tracks:
            self._wide_until = index + self._opening
            return self._wide if index % self._blind_stride == 0 else []
        in_sight = any(not track.misses for track in tracks)
        stride, near_stride = self._strides if in_sight else self._lost_strides
        near_due = index <= self._near_until or index % near_stride == 0
        if not in_sight:  # the hints that narrowed the search may not reach a fine-tuned cell
            wide = self._wide if index <= self._wide_until or index % stride == 0 else []
            return wide + (self._near(tracks, _RETUNE_REACH) if near_due else [])
        if stride <= 2 * near_stride:  # so narrow a search that it can stand for both
            stride, near_due = min(stride, near_stride), index <= self._near_until
        if index <= self._wide_until or index % stride == 0:
            return self._wide
        return self._near(tracks, 0.5) if near_due else []

    def _near(self, tracks: list[Track], reach: float) -> Plan:
        plan = []
        for scs, searcher in self._searchers.items():
            centres: list[float] = []
            for track in tracks:
                apart = all(abs(track.frequency_hz - centre) > scs / 2 for centre in centres)
                if track.scs_hz == scs and apart:
                    centres.append(track.frequency_hz)
            if centres:
                plan.append(
                    (searcher, searcher.bands((c - reach * scs, c + reach * scs) for c in centres))
                )
        return plan
