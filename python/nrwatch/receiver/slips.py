"""Overflows that a source does not tag, told from the SSBs: they come at multiples of 5 ms."""

import math
from collections.abc import Iterable, Iterator

from nrwatch.nr.numerology import HALF_FRAME_S
from nrwatch.receiver.continuity import Gap
from nrwatch.receiver.stream import Heard
from nrwatch.receiver.types import Observation

_MULTIPATH_S = 20e-6
_DRIFT = 100e-6  # more than any radio's clock is off


def in_step(since_s: float) -> bool:
    """Whether two SSBs of a beam can be this far apart, with no samples lost between them."""
    if not math.isfinite(since_s):
        return False
    return abs(math.remainder(since_s, HALF_FRAME_S)) <= _MULTIPATH_S + _DRIFT * since_s


class Slips:
    """Puts a gap before the first SSB that is out of step with its beam's last."""

    def __init__(self) -> None:
        self._last_s: dict[tuple[float, int, int], float] = {}

    def mark(self, heard: Iterable[Heard], frequency_hz: float | None) -> Iterator[Heard]:
        for item in heard:
            if isinstance(item, Gap):
                self._last_s.clear()
            elif isinstance(item, Observation) and item.found and item.mib:
                beam = item.ssb_offset_hz, item.pci, item.ssb_index
                if not in_step(item.time_s - self._last_s.get(beam, item.time_s)):
                    self._last_s.clear()
                    yield Gap(item.time_s, item.sample, "overflow", None, frequency_hz)
                self._last_s[beam] = item.time_s
            yield item
