"""Finds preambles with two equal halves in a stream, by the paper's equations 17 to 19.

NR sends no such symbol, so this finds no SSB. It is for signals that do, and for comparison.
"""

from dataclasses import dataclass

import numpy as np

from nrwatch.errors import InputError
from nrwatch.receiver.timing import two_halves_metric
from nrwatch.receiver.types import Samples

MAX_HALF_LENGTH = 1 << 16
STRIDE = 1 << 14  # positions searched at a time; fixed, so that chunking changes nothing


@dataclass(frozen=True, slots=True)
class Preamble:
    sample: int  # start of the first half; with a cyclic prefix, somewhere in that prefix
    cfo_hz: float  # unambiguous within rate / (2 x half length) either way
    metric: float  # M of equation 17


class PreambleFinder:
    """Reports the peak that follows each rise of the metric through `threshold`."""

    def __init__(self, rate_hz: float, half_length: int, threshold: float = 0.5) -> None:
        if not 2 <= half_length <= MAX_HALF_LENGTH:
            raise InputError(f"half length must be 2 to {MAX_HALF_LENGTH}, not {half_length}")
        self.rate_hz = rate_hz
        self.half_length = half_length
        self.threshold = threshold
        self.settled = 0  # no preamble will be reported before this sample
        self._rest = np.empty(0, np.complex64)  # the stream from `settled` on
        self._resume = 0  # the end of the last preamble

    @property
    def threshold(self) -> float:
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not 0 < value < 1:
            raise InputError(f"the threshold must lie between 0 and 1, not {value}")
        self._threshold = value

    def push(self, samples: Samples) -> list[Preamble]:
        self._rest = np.concatenate([self._rest, samples])
        found = []
        # A rise at the stride's last position peaks within a symbol, and M needs one more.
        while len(self._rest) >= (needed := STRIDE + 4 * self.half_length):
            found += self._search(self._rest[:needed], STRIDE)
        return found

    def flush(self) -> list[Preamble]:
        if len(self._rest) < 2 * self.half_length:
            return []
        return self._search(self._rest, len(self._rest))

    def _search(self, samples: Samples, stride: int) -> list[Preamble]:
        half = self.half_length
        metric, correlation = two_halves_metric(samples, half)
        # Equation 19 takes the second half's energy alone, so M soars wherever a burst ends.
        # Capping it by the same ratio for the first half leaves true preambles as they are.
        energy = np.cumsum(np.abs(np.append(0, samples)) ** 2, dtype=np.float64)
        first = (energy[half:] - energy[:-half])[: len(metric)]
        cap = np.divide(np.abs(correlation), first, out=np.zeros(len(first)), where=first > 0)
        score = np.minimum(metric, cap**2)

        found = []
        above = np.flatnonzero(score[:stride] >= self.threshold)
        while (index := np.searchsorted(above, self._resume - self.settled)) < len(above):
            rise = int(above[index])
            peak = rise + int(np.argmax(score[rise : rise + 2 * half]))
            cfo_hz = float(np.angle(correlation[peak])) * self.rate_hz / (2 * np.pi * half)
            found.append(Preamble(self.settled + peak, cfo_hz, float(metric[peak])))
            self._resume = self.settled + peak + 2 * half
        self.settled += stride
        self._rest = self._rest[stride:]
        return found
