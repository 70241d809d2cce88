"""Random access to the recent past of a stream."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from nrwatch.receiver.types import Samples

HISTORY_S = 8e-3  # a 5 ms slice, and all that the search and an SSB at its end read beyond it
_STEP_S = 0.1
_SPARE_S = 1e-5  # the stages read nearly the same stretch, so the first fetches a little more
_KEPT, _LONGEST_KEPT_S = 128, 1e-3  # stretches, each of an SSB
_NOTHING = np.zeros(0, np.complex64)


class Readable(Protocol):
    """What the receiver's stages read samples from."""

    @property
    def end(self) -> int:
        """How many samples have come so far."""

    def take(self, start: int, count: int) -> Samples:
        """Contiguous samples, valid until the stream moves on."""


class SampleWindow:
    """The newest chunk, which is not copied, and the 8 ms before it."""

    def __init__(self, rate_hz: float) -> None:
        self._keep = math.ceil(HISTORY_S * rate_hz)
        self._past = np.zeros(2 * self._keep, np.complex64)
        self._filled = 0
        self._chunk = _NOTHING
        self.end = 0

    @contextmanager
    def holding(self, chunk: Samples) -> Iterator[None]:
        """Make the next chunk of the stream readable. The caller may reuse its memory after."""
        self._chunk = np.ascontiguousarray(chunk, np.complex64)
        if self._chunk.ndim != 1:
            raise ValueError(f"samples must be one-dimensional, not of shape {self._chunk.shape}")
        self.end += len(self._chunk)
        try:
            yield
        finally:
            self._remember(self._chunk[-self._keep :])
            self._chunk = _NOTHING

    def _remember(self, tail: Samples) -> None:
        if len(tail) == self._keep or self._filled + len(tail) > len(self._past):
            older = self._keep - len(tail)
            self._past[:older] = self._past[self._filled - older : self._filled]
            self._filled = older
        self._past[self._filled : self._filled + len(tail)] = tail
        self._filled += len(tail)

    def take(self, start: int, count: int) -> Samples:
        """`count` samples from `start`, with zeros before the stream and past what has come."""
        chunk_start = self.end - len(self._chunk)
        past = (chunk_start - self._filled, self._past[: self._filled])
        return _take(start, count, past, (chunk_start, self._chunk))


class BorrowedWindow:
    """The recent past of a stream, in memory that its owner keeps: nothing is copied."""

    def __init__(self) -> None:
        self._samples = _NOTHING
        self.end = 0

    def move(self, origin: int, samples: Samples) -> None:
        """Read from `samples`, which begin at sample `origin`, from now on."""
        self._samples, self.end = samples, origin + len(samples)

    def take(self, start: int, count: int) -> Samples:
        """As `SampleWindow.take`."""
        return _take(start, count, (self.end - len(self._samples), self._samples))


class SparseWindow:
    """A stream with random access, of which only what is taken is fetched, up to `end`."""

    def __init__(self, fetch: Callable[[int, int], Samples], rate_hz: float) -> None:
        self.end = 0
        self._fetch, self._rate_hz = fetch, rate_hz
        self._spare = math.ceil(_SPARE_S * rate_hz)
        self._kept: deque[tuple[int, Samples]] = deque(maxlen=_KEPT)

    def steps(self, count: int) -> Iterator[int]:
        """Move `end` to `count`, 0.1 s at a time, and yield it."""
        while self.end < count:
            self._kept.clear()
            self.end = min(self.end + round(_STEP_S * self._rate_hz), count)
            yield self.end

    def take(self, start: int, count: int) -> Samples:
        for first, samples in self._kept:
            if first <= start and start + count <= first + len(samples):
                return samples[start - first : start - first + count]
        if count > _LONGEST_KEPT_S * self._rate_hz:
            return self._fetch(start, count)
        samples = self._fetch(start - self._spare, count + 2 * self._spare)
        self._kept.appendleft((start - self._spare, samples))
        return samples[self._spare : -self._spare]


class _Stretch:
    def __init__(self, window: Readable, first: int, end: int) -> None:
        self._window, self._first, self.end = window, first, end

    def take(self, start: int, count: int) -> Samples:
        low, high = max(start, self._first), min(start + count, self.end)
        part = self._window.take(low, high - low) if low < high else _NOTHING
        return _take(start, count, (start, _NOTHING), (low, part))


def stretch(window: Readable, first: int, end: int) -> Readable:
    """The samples between two gaps, with zeros beyond them."""
    return window if (first, end) == (0, window.end) else _Stretch(window, first, end)


def _take(start: int, count: int, *parts: tuple[int, Samples]) -> Samples:
    """Read from consecutive `parts`, each with the position of its first sample."""
    if max(start, 0) < parts[0][0]:
        raise IndexError(f"sample {start} has left the window, which starts at {parts[0][0]}")
    for origin, part in parts:
        if origin <= start and start + count <= origin + len(part):
            return part[start - origin : start - origin + count]
    out = np.zeros(count, np.complex64)
    for origin, part in parts:
        low, high = max(start, origin), min(start + count, origin + len(part))
        if low < high:
            out[low - start : high - start] = part[low - origin : high - origin]
    return out
