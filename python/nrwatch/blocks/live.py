"""The receiver on live input."""

import threading
from collections.abc import Iterator
from typing import Any

from nrwatch.blocks.feed import pieces
from nrwatch.detection.events import Outage
from nrwatch.io.live import LiveSource
from nrwatch.receiver import SearchConfig
from nrwatch.receiver.meter import Level, measure
from nrwatch.receiver.slips import Slips
from nrwatch.receiver.stream import Heard, StreamReceiver
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import SampleWindow

_METER_EVERY_S = 0.25


class Listener:
    """Iterate over it for each chunk of samples, empty in a stall, with what was heard in it.

    `end` and `now_s` say how far the stream has come. The arguments are those of `pieces`.
    """

    def __init__(
        self, source: LiveSource, search: SearchConfig, stop: threading.Event, block: Any = None
    ) -> None:
        self._pieces = pieces(source, stop, block)
        self._receiver = StreamReceiver(search)
        self._window = SampleWindow(search.rate_hz)
        # Some SoapySDR drivers, such as the Pluto's, never report an overflow.
        self._slips = Slips() if source.scheme == "soapy" else None

    @property
    def end(self) -> int:
        return self._window.end

    @property
    def now_s(self) -> float:
        return self._receiver.continuity.time_s(self.end)

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *exception: object) -> None:
        self._pieces.close()

    def __iter__(self) -> Iterator[tuple[Samples, list[Heard | Outage | Level]]]:
        metered_s = -_METER_EVERY_S
        for piece in self._pieces:
            heard: list[Heard | Outage | Level] = []
            if piece.stalled_s:
                heard.append(Outage(self.now_s, self.now_s + piece.stalled_s, "input"))
            with self._window.holding(piece.samples):
                marks = [mark for mark in piece.marks if mark.sample < self.end]
                new = self._receiver.read(self._window, marks)
            tuned_hz = self._receiver.continuity.frequency_hz
            heard += self._slips.mark(new, tuned_hz) if self._slips else new
            if len(piece.samples) > 1 and self.now_s - metered_s >= _METER_EVERY_S:
                metered_s = self.now_s
                heard.append(measure(piece.samples))
            yield piece.samples, heard
        yield piece.samples[:0], [*self._receiver.finish(self._window)]
