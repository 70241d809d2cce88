"""Raw samples from standard input. Nothing is dropped: a sender that runs ahead is made to wait."""

import logging
import math
import os
import select
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.io.formats import SampleFormat, swap_iq

_GATHER_S = 0.05  # a pipe delivers crumbs, and each step of the receiver has a fixed cost

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class Pipe:
    """Can be read once. `limit` is the most samples to take."""

    sample_format: SampleFormat
    rate_hz: float
    frequency_hz: float | None = None
    swapped: bool = False
    limit: float = math.inf
    descriptor: int = 0
    name: str = "-"
    sample_count: None = None
    ended: bool = False
    _taken: int = 0
    _pending: bytearray = field(default_factory=bytearray)

    def read_into(self, out: NDArray[np.complex64]) -> int:
        """Write what comes within 50 ms, and return its count: 0 is the end only once `ended`."""
        size = self.sample_format.sample_bytes
        wanted = size * int(min(len(out), self.limit - self._taken))
        deadline_s, closed = time.monotonic() + _GATHER_S, False
        while len(self._pending) < wanted and not closed:
            left_s = deadline_s - time.monotonic()
            if left_s < 0 or not select.select([self.descriptor], [], [], left_s)[0]:
                break
            more = os.read(self.descriptor, min(wanted - len(self._pending), 1 << 20))
            self._pending += more
            closed = not more
        count = len(self._pending) // size
        whole, self._pending = self._pending, self._pending[count * size :]
        stored = np.frombuffer(whole, self.sample_format.component, 2 * count)
        self.sample_format.decode(stored, out[:count].view(np.float32))
        if self.swapped:
            swap_iq(out[:count])
        self._taken += count
        self.ended = closed or self._taken >= self.limit
        if closed and not self._taken:
            raise InputError("standard input is empty: it held no whole sample")
        if closed and self._pending:
            _log.warning("standard input is cut mid-sample; read its %d whole samples", self._taken)
        return count

    def chunks(self, size: int = 1 << 20) -> Iterator[NDArray[np.complex64]]:
        """Fresh arrays of up to `size` samples, until the sender closes the pipe."""
        while not self.ended:
            out = np.empty(size, np.complex64)
            if count := self.read_into(out):
                yield out[:count]
