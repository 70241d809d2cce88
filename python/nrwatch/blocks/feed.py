"""Live samples, through a bounded queue: a radio can't wait, so what doesn't fit is dropped."""

import itertools
import queue
import threading
import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gnuradio import gr

from nrwatch.blocks import pmts
from nrwatch.blocks.radios import open_block
from nrwatch.blocks.runtime import live_blocks
from nrwatch.blocks.streams import Inlet, Tag
from nrwatch.io.live import LiveSource
from nrwatch.receiver.continuity import Mark
from nrwatch.receiver.types import Samples

BUFFER_S = 3.0  # rides out the search that follows the first cell, which takes about 0.5 s
STALL_S = 2.0
_MAX_BUFFER = 1 << 26  # samples: 512 MiB
_TICK_S = 0.1
_STOP_S = 2.0  # a driver that takes longer is left behind
_NOTHING = np.zeros(0, np.complex64)


@dataclass(frozen=True, slots=True)
class Piece:
    """The next samples, or none if none came. Marks count the samples that were not dropped."""

    samples: Samples
    marks: tuple[Mark, ...] = ()
    stalled_s: float = 0.0  # the length of a stall that has just ended


class Backlog:
    """Between the radio's thread, which calls `put` and never waits, and the reader's."""

    def __init__(self, source: LiveSource) -> None:
        self._rate_hz = source.rate_hz
        self._tuned_hz = source.frequency_hz if source.is_radio else None
        self._is_soapy = source.scheme == "soapy"
        self._limit = min(BUFFER_S * source.rate_hz, _MAX_BUFFER)
        self._pieces: queue.SimpleQueue[Piece] = queue.SimpleQueue()
        self._offered = self._kept = self._taken = 0  # samples
        self._missed: Mark | None = None  # sums up what has been dropped since the last piece
        self._last_s = time.monotonic()

    @property
    def stalled_s(self) -> float:
        """How long no sample has come, if that is long enough to be a stall."""
        silent_s = time.monotonic() - self._last_s
        return silent_s if silent_s >= STALL_S else 0.0

    def put(self, samples: Samples, tags: list[Tag]) -> None:
        first, self._offered = self._offered, self._offered + len(samples)
        stalled_s, self._last_s = self.stalled_s, time.monotonic()
        marks = {m.sample - first: self._meaning(m) for m in pmts.marks_in(tags)}
        # Once full, it drops until half empty: one long gap costs less than many short ones.
        if self._kept - self._taken > self._limit / (2 if self._missed else 1):
            self._drop(len(samples), marks)
            return
        if self._missed:
            marks[0], self._missed = _overlay(self._missed, marks.get(0)), None
        elif first == 0 or stalled_s:
            marks[0] = _overlay(Mark(0, cause="overflow" if first else None), marks.get(0))
        began_s = time.time() - len(samples) / self._rate_hz
        placed = tuple(
            replace(mark, sample=self._kept + at, system_s=began_s + at / self._rate_hz)
            for at, mark in sorted(marks.items())
        )
        self._kept += len(samples)
        self._pieces.put(Piece(samples.copy(), placed, stalled_s))

    def get(self) -> Piece:
        try:
            piece = self._pieces.get(timeout=_TICK_S)
        except queue.Empty:
            return Piece(_NOTHING)
        self._taken += len(piece.samples)
        return piece

    def _meaning(self, mark: Mark) -> Mark:
        """What a radio's tags mean, given that nothing retunes it while it streams."""
        # The Soapy source repeats its tags after an overflow. Without a clock, that is all it says.
        if self._is_soapy and mark.sample and mark.clock_s is None:
            mark = replace(mark, cause="overflow")
        # A synthesizer's rounding of the frequency that we asked for is CFO, not a retune.
        if self._tuned_hz and abs((mark.frequency_hz or 0) - self._tuned_hz) <= 1e3:
            return replace(mark, frequency_hz=self._tuned_hz)
        return mark

    def _drop(self, count: int, marks: dict[int, Mark]) -> None:
        missed = self._missed or Mark(0, cause="dropped", lost_s=0.0)
        edges = sorted({0, count, *marks})
        for start, stop in itertools.pairwise(edges):
            missed = _overlay(missed, marks.get(start))
            span_s = (stop - start) / (missed.rate_hz or self._rate_hz)
            clock_s = None if missed.clock_s is None else missed.clock_s + span_s
            missed = replace(missed, clock_s=clock_s, lost_s=(missed.lost_s or 0.0) + span_s)
        self._missed = missed


def _overlay(mark: Mark, newer: Mark | None) -> Mark:
    names = ("clock_s", "rate_hz", "frequency_hz")
    said = {name: value for name in names if (value := getattr(newer, name, None)) is not None}
    return replace(mark, **said)


def pieces(
    source: LiveSource, stop: threading.Event, block: Any = None
) -> Generator[Piece, None, None]:
    """Stream `source` for its duration, or until `stop`. Yields ten times a second at least.

    `block` is its source block, if that is open already. Close the iterator to stop the radio.
    """
    block = block or open_block(source)
    backlog = Backlog(source)
    inlet = Inlet("Live", source.rate_hz, backlog.put, lambda: None)
    flowgraph = gr.top_block("nrwatch live")
    flowgraph.connect(block, inlet)
    left_s, rate_hz = source.duration_s, source.rate_hz
    flowgraph.start()
    try:
        while not stop.is_set() and left_s * rate_hz >= 0.5:
            piece = backlog.get()
            if not len(piece.samples) and backlog.stalled_s >= left_s:
                break
            for mark in piece.marks:
                rate_hz = mark.rate_hz or rate_hz
            left_s -= piece.stalled_s
            count = round(max(min(len(piece.samples), left_s * rate_hz), 0))
            left_s -= count / rate_hz
            yield replace(piece, samples=piece.samples[:count])
        yield Piece(_NOTHING, stalled_s=backlog.stalled_s)
    finally:
        flowgraph.stop()
        waiter = threading.Thread(target=flowgraph.wait, daemon=True)
        waiter.start()
        waiter.join(_STOP_S)
        if not waiter.is_alive():
            flowgraph.disconnect_all()
            live_blocks.discard(inlet)
