"""Small pieces that the simulator's parts share."""

import math
from functools import lru_cache
from typing import Any, TypeVar, cast

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.errors import InputError

Samples = NDArray[np.complex64]
Seed = tuple[int, ...]  # the scene's seed, then what tells one random stream from the others
Spans = tuple[tuple[float, float], ...]  # (start_s, end_s), in the time of the stream

MAX_DB = 200.0  # keeps every level within float32

_T = TypeVar("_T", int, float)
_FINE = 256  # samples of an oscillator that share one exact phase


def require_within(name: str, value: float, low: float, high: float) -> None:
    """Raise InputError unless low <= value <= high. NaN is refused too."""
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")


def amplitude(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def phasor(turns: NDArray[Any]) -> Samples:
    """exp(2j pi turns)."""
    return _kernels.phasor(np.asarray(turns, np.float64).ravel()).reshape(turns.shape)


def add_overlap(out: Samples, start: int, piece: Samples, piece_start: int) -> None:
    """Add to `out`, which begins at sample `start`, the part of `piece` that falls in it."""
    low, high = max(start, piece_start), min(start + len(out), piece_start + len(piece))
    if low < high:
        out[low - start : high - start] += piece[low - piece_start : high - piece_start]


def require_spans(name: str, spans: Spans) -> None:
    for start_s, end_s in spans:
        if not 0 <= start_s < end_s:
            raise InputError(f"{name} needs 0 <= start < end, not {start_s} s to {end_s} s")


def inside(spans: Spans, start: int, stop: int, rate_hz: float) -> list[tuple[int, int]]:
    """The half-open ranges of samples in [start, stop) that `spans` cover, sorted and disjoint."""
    ranges: list[tuple[int, int]] = []
    for start_s, end_s in sorted(s for s in spans if s[1] * rate_hz > start):
        if start_s * rate_hz > stop:
            break
        low, high = (round(min(max(t * rate_hz, start), stop)) for t in (start_s, end_s))
        if ranges and low <= ranges[-1][1]:
            ranges[-1] = (ranges[-1][0], max(high, ranges[-1][1]))
        elif low < high:
            ranges.append((low, high))
    return ranges


def outside(spans: Spans, start: int, stop: int, rate_hz: float) -> list[tuple[int, int]]:
    """The ranges that `inside` leaves."""
    edges = [start, *(n for each in inside(spans, start, stop, rate_hz) for n in each), stop]
    return [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]


def oscillator(start: int, count: int, step: float, turns: float = 0.0) -> Samples:
    """Part of a complex exponential that makes `step` turns a sample, and `turns` at sample 0."""
    first, skip = divmod(start, _FINE)
    coarse = phasor(np.arange(first, first + (skip + count) // _FINE + 1) * (_FINE * step) + turns)
    return (coarse[:, None] * phasor(np.arange(_FINE) * step)).ravel()[skip : skip + count]


def latest(steps: tuple[tuple[float, _T], ...], time_s: float, initial: _T) -> _T:
    """The value of the last (time_s, value) in `steps` that has come, or else `initial`."""
    return max((s for s in steps if s[0] <= time_s), default=(0, initial))[1] if steps else initial


class _Hashed(ISeedSequence):
    """A seed that is hashed once, as that costs more than a short draw."""

    def __init__(self, seed: int | Seed) -> None:
        self._hash = lru_cache(np.random.SeedSequence(seed).generate_state)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[Any]:
        return self._hash(n_words, dtype)


_hashed = lru_cache(maxsize=256)(_Hashed)


def random_words(seed: int | Seed, first: int) -> np.random.PCG64:
    """The seed's stream of 64-bit words, from number `first`. Its period is 2^128."""
    words = np.random.PCG64(cast(Any, _hashed(seed)))
    words.advance(int(first) % 2**128)
    return words


def random_bytes(seed: Seed, first: int, count: int, width: int) -> NDArray[np.uint8]:
    """Rows `first` to `first + count` of an endless random table, `width` bytes wide."""
    per_row = -(-width // 8)
    return (
        random_words(seed, first * per_row).random_raw((count, per_row)).view(np.uint8)[:, :width]
    )


def qam(order: int) -> Samples:
    """A square constellation of unit mean power, repeated so that any byte picks a point."""
    side = math.isqrt(order)
    levels = np.arange(1 - side, side, 2) / math.sqrt(2 * (order - 1) / 3)
    return np.resize(levels[:, None] + 1j * levels, 256).astype(np.complex64)
