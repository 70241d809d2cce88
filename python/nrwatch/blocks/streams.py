"""The ends of a sample stream, from which the stream blocks are put together.

A block with both an input and an output hears that its input has ended only once it can no
longer produce. So a stage is an `Inlet`, which is told of the end, feeding an `Outlet`, which
stays open until it is closed. That lets a stage hold samples back and still pass on the last.
"""

import heapq
import itertools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from gnuradio import gr

from nrwatch.blocks.runtime import WORK_DONE, Supervised
from nrwatch.errors import InputError
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import HISTORY_S, BorrowedWindow

GATHER_S = 0.005
Paint = Callable[[Samples, int], None]


class Tag(NamedTuple):
    """A stream tag, in the order of `add_item_tag`'s arguments. All but the offset are PMTs."""

    offset: int
    key: Any
    value: Any
    source: Any


def batch_size(rate_hz: float) -> int:
    """Samples per call that make Python's overhead negligible: about 60 ms, 2^18 to 2^20."""
    if not 0 < rate_hz < math.inf:
        raise InputError(f"the sample rate must be positive, not {rate_hz}")
    return 1 << min(max(math.ceil(math.log2(rate_hz * 0.06)), 18), 20)


def stream_io(ports: int) -> gr.io_signature:
    return gr.io_signature(ports, ports, gr.sizeof_gr_complex if ports else 0)


class Inlet(Supervised):
    """Hands each chunk and its tags to `push`, then calls `finish` and `close` at the end.

    The stream's last 8 ms stay unconsumed in GNU Radio's buffer, where `window` reads them and the
    chunk without a copy. Older samples are overwritten. `close` is called even after a failure.
    """

    def __init__(
        self,
        name: str,
        rate_hz: float,
        push: Callable[[Samples, list[Tag]], None],
        finish: Callable[[], None],
        close: Callable[[], None] = lambda: None,
        wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        self._batch = batch_size(rate_hz)
        self._gather_s = min(GATHER_S, self._batch / rate_hz / 4)
        super().__init__(name, [np.complex64], None)
        self._push, self._finish, self._close, self._wanted = push, finish, close, wanted
        self.window = BorrowedWindow()
        self._history = math.ceil(HISTORY_S * rate_hz)
        self._crumbs = 0  # small chunks in a row; one or two are just the rest of a batch
        self._kept = 0  # samples that have been pushed but not consumed
        # The block upstream, whoever wrote it, is given a buffer of twice this.
        self.set_output_multiple(self._batch + self._history // 2)
        # Short of input, the scheduler would halve its request and ask `forecast` again, 20 times.
        self.set_max_noutput_items(1)

    def prepare(self) -> None:
        # The buffer is allocated by now. Left in place, the multiple would drop the stream's tail.
        self.set_output_multiple(1)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [self._kept + 1]

    def general_work(self, inputs: list[Samples], outputs: list[Samples]) -> int:
        if self.failed or not self._wanted():
            return WORK_DONE
        with self.guard():
            # One batch at most, so that the block upstream writes the next meanwhile.
            samples = inputs[0][: self._kept + self._batch]
            chunk = samples[self._kept :]
            self.window.move(self.window.end - self._kept, samples)
            tags = self.get_tags_in_window(0, self._kept, len(samples))
            self._push(chunk, [Tag(tag.offset, tag.key, tag.value, tag.srcid) for tag in tags])
            self._kept = min(len(samples), self._history)
            self.consume_each(len(samples) - self._kept)
            self._crumbs = self._crumbs + 1 if len(chunk) < self._batch // 8 else 0
            if self._crumbs > 2:
                # A radio or a Throttle delivers crumbs, and each call has a fixed cost.
                time.sleep(self._gather_s)
        return 0

    def stop(self) -> bool:
        return self.wind_up(self._finish, self._close)


class _Producer(Supervised):
    """A block with one stream out and none in."""

    def __init__(self, name: str, rate_hz: float) -> None:
        self._batch = batch_size(rate_hz)
        super().__init__(name, None, [np.complex64])
        self.set_min_output_buffer(0, 2 * self._batch)
        # After a call that produced nothing, the scheduler would sleep for 250 ms.
        self.set_blkd_input_timer_value(1)


class Source(_Producer):
    """Produces what `fill(start, out)` writes. That returns a count, and 0 ends the stream."""

    def __init__(
        self,
        name: str,
        rate_hz: float,
        fill: Callable[[int, Samples], int],
        tags: Iterable[Tag] = (),
    ) -> None:
        super().__init__(name, rate_hz)
        self._fill, self._tags = fill, list(tags)

    def general_work(self, inputs: list[Samples], outputs: list[Samples]) -> int:
        if not self.failed:
            with self.guard():
                while self._tags:
                    self.add_item_tag(0, *self._tags.pop())
                return self._fill(self.nitems_written(0), outputs[0][: self._batch]) or WORK_DONE
        return WORK_DONE


class Outlet(_Producer):
    """Produces the samples and tags that another thread writes, as far as it releases them."""

    def __init__(self, name: str, rate_hz: float) -> None:
        super().__init__(name, rate_hz)
        self.running = True
        self._changed = threading.Condition()
        self._chunks: deque[tuple[Samples, Paint | None]] = deque()
        self._tags: list[tuple[int, int, Tag]] = []
        self._order = itertools.count()
        self._written = self._released = self._sent = 0
        self._closed = False

    def write(
        self,
        samples: Samples,
        tags: Iterable[Tag],
        settled: float = math.inf,
        paint: Paint | None = None,
    ) -> None:
        """Send `samples`. Those from `settled` on are held, as they may yet be tagged.

        Returns once the others have been copied out. Those held are not copied, and must stay as
        they are: an `Inlet`'s do for 8 ms. `paint(copy, start)` may change each piece as it goes
        out, which spares the caller a copy of its own.
        """
        with self._changed:
            self._chunks.append((samples, paint))
            self._written += len(samples)
            self.tag(tags)
            self._released = int(max(self._released, min(settled, self._written)))
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._sent == self._released or not self.running)

    def tag(self, tags: Iterable[Tag]) -> None:
        """Add `tags`. One that falls outside the samples still held moves to the nearest."""
        with self._changed:
            for tag in tags:
                offset = max(min(tag.offset, self._written - 1), self._released)
                heapq.heappush(self._tags, (offset, next(self._order), tag))

    def close(self) -> None:
        """End the stream after the last sample written."""
        with self._changed:
            self._released, self._closed = self._written, True
            self._changed.notify_all()

    def general_work(self, inputs: list[Samples], outputs: list[Samples]) -> int:
        with self.guard(), self._changed:
            # The scheduler can stop a block only between calls, hence the timeout.
            self._changed.wait_for(lambda: self._released > self._sent or self._closed, 0.05)
            if self._released == self._sent:
                return WORK_DONE if self._closed else 0
            count = min(len(outputs[0]), self._released - self._sent)
            self._move_to(outputs[0][:count])
            self._sent += count
            while self._tags and self._tags[0][0] < self._sent:
                offset, _, tag = heapq.heappop(self._tags)
                self.add_item_tag(0, *tag._replace(offset=offset))
            self._changed.notify_all()
            return count
        return WORK_DONE

    def _move_to(self, out: Samples) -> None:
        start = self._sent
        while len(out):
            chunk, paint = self._chunks.popleft()
            if len(chunk) > len(out):
                self._chunks.appendleft((chunk[len(out) :], paint))
            piece, out = out[: len(chunk)], out[len(chunk) :]
            piece[:] = chunk[: len(piece)]
            if paint:
                paint(piece, start)
            start += len(piece)

    def stop(self) -> bool:
        with self._changed:
            self.running = False
            self._changed.notify_all()
        return True


class StreamStage(gr.hier_block2):
    """A block with one stream in and one out. Subclasses write to `outlet` from `push`."""

    def __init__(self, name: str, rate_hz: float) -> None:
        gr.hier_block2.__init__(self, name, stream_io(1), stream_io(1))
        self.outlet = outlet = Outlet(name, rate_hz)
        inlet = Inlet(name, rate_hz, self.push, self.finish, outlet.close, lambda: outlet.running)
        self.window = inlet.window
        self.connect(self, inlet)
        self.connect(outlet, self)

    def push(self, samples: Samples, tags: list[Tag]) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """The input has ended: write whatever is still owed."""
