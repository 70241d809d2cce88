"""Breaks in a stream: which moment on the air, and which tuning, each sample belongs to."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from nrwatch.sim.common import require_within


@dataclass(frozen=True, slots=True)
class Break:
    """At `time_s` of the stream, samples are dropped, or the radio is retuned, or both."""

    time_s: float
    lost_s: float = 0.0  # of the air, missing from the stream
    shift_hz: float | None = None  # the new centre, from the scene's frequency; None: no retune

    def __post_init__(self) -> None:
        require_within("the time of a drop or retune in s", self.time_s, 0, 1e6)
        require_within("the length of a drop in s", self.lost_s, 0, 1e6)
        require_within("a retune in Hz", self.shift_hz or 0, -1e11, 1e11)


class Stretch(NamedTuple):
    """Samples [start, stop) of the stream, which have no break among them."""

    start: int
    stop: int
    ahead: int  # the position on the air, less that in the stream
    shift_hz: float
    turns: float  # the phase at which the oscillator locked


class Timeline:
    def __init__(self, breaks: tuple[Break, ...], repeat_s: float | None, rate_hz: float) -> None:
        ordered = sorted(breaks, key=lambda each: each.time_s)
        self._loop = None if repeat_s is None else round(repeat_s * rate_hz)
        self._times = [round(each.time_s * rate_hz) for each in ordered]
        self._lost = list(accumulate((round(b.lost_s * rate_hz) for b in ordered), initial=0))
        self._tunings = [(0.0, 0.0)]
        for each in ordered:
            shift_hz, turns = self._tunings[-1]
            if each.shift_hz is not None:
                shift_hz, turns = each.shift_hz, (turns + math.sqrt(2)) % 1
            self._tunings.append((shift_hz, turns))

    def stretches(self, start: int, stop: int) -> Iterator[Stretch]:
        while start < stop:
            passed = bisect_right(self._times, start)
            end = min([stop, *self._times[passed : passed + 1]])
            ahead = self._lost[passed]
            if self._loop:
                origin = start - start % self._loop
                end, ahead = min(end, origin + self._loop), ahead - origin
            yield Stretch(start, end, ahead, *self._tunings[passed])
            start = end
