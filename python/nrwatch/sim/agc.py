"""Automatic gain control, with a fast attack and a hold."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nrwatch.sim.common import Samples, add_overlap
from nrwatch.sim.frontend import Agc

_INTERVALS = 16  # measurements of power in the hold time
_PAGE_SAMPLES = 1 << 17
_RANGE_DB = 40.0  # each way


class GainControl:
    """Sets each interval's gain from the strongest of the intervals before it.

    The input is made in fixed pages, so that the gain does not depend on how the output is read.
    `heard(start, count)` gives the input, and `gain_db` is what the radio amplifies it by anyway.
    """

    def __init__(
        self, agc: Agc, gain_db: float, rate_hz: float, heard: Callable[[int, int], Samples]
    ) -> None:
        self._agc, self._gain_db = agc, gain_db
        self._interval = max(1, round(agc.hold_s * rate_hz / _INTERVALS))
        self._per_page = max(1, _PAGE_SAMPLES // self._interval)
        self._page = page = self._interval * self._per_page
        self._samples = lru_cache(maxsize=4)(lambda number: heard(number * page, page))
        self._powers = lru_cache(maxsize=4 * _INTERVALS)(self._measure)

    def render(self, start: int, count: int) -> Samples:
        out = np.zeros(count, np.complex64)
        for number in range(start // self._page, -(-(start + count) // self._page)):
            gains = 10 ** (self._gains_db(number) / 20)
            page = self._samples(number).reshape(self._per_page, -1) * gains[:, None]
            add_overlap(out, start, page.ravel(), number * self._page)
        return out

    def gain_db(self, sample: int) -> float:
        """What it adds to the radio's gain. This is quick for samples that were just rendered."""
        page, within = divmod(sample, self._page)
        return float(self._gains_db(page)[within // self._interval])

    def _measure(self, number: int) -> NDArray[np.float32]:
        """The mean square of I and of Q in each interval of a page."""
        parts = self._samples(number).view(np.float32).reshape(self._per_page, -1)
        return np.asarray(np.square(parts).mean(axis=1))

    def _gains_db(self, number: int) -> NDArray[np.float32]:
        first = number * self._per_page
        # The radio is taken to have settled on the first interval before the stream began.
        earlier = np.maximum(np.arange(first - _INTERVALS, first + self._per_page - 1), 0)
        pages = range(earlier[0] // self._per_page, earlier[-1] // self._per_page + 1)
        powers = np.concatenate([self._powers(page) for page in pages])
        powers = powers[earlier - pages[0] * self._per_page]
        held = np.lib.stride_tricks.sliding_window_view(powers, _INTERVALS).max(axis=1)
        wanted_db = self._agc.level_db - self._gain_db - 10 * np.log10(np.maximum(held, 1e-30))
        gains_db = np.rint(wanted_db / self._agc.step_db) * self._agc.step_db
        return np.asarray(gains_db.clip(-_RANGE_DB, _RANGE_DB), np.float32)
