"""Feeds a detector from a stream."""

from collections.abc import Callable, Iterable

from nrwatch.detection.detector import Detector
from nrwatch.detection.events import Event
from nrwatch.receiver.health import is_alive
from nrwatch.receiver.types import Observation, Samples

RECORDING_EVERY_S = 0.25
LIVE_EVERY_S = 0.04


class Judge:
    """Gathers what the receiver hears for `every_s`, as each call of the model has a fixed cost."""

    def __init__(
        self, detector: Detector, every_s: float, on_events: Callable[[list[Event]], None]
    ) -> None:
        self._detector, self._every_s, self._on_events = detector, every_s, on_events
        self._waiting: list[Observation | Event] = []
        self._judged_s = 0.0

    def add(self, samples: Samples, heard: Iterable[Observation | Event], now_s: float) -> None:
        """`samples` are some of the newest, to tell a dead input by; none means a stall."""
        self._waiting += heard
        self._detector.hear(is_alive(samples))
        if now_s - self._judged_s >= self._every_s or not len(samples):
            waiting, self._waiting, self._judged_s = self._waiting, [], now_s
            self._deliver(self._detector.push(waiting, now_s))

    def finish(self, heard: Iterable[Observation | Event], end_s: float) -> None:
        events = self._detector.push(self._waiting, end_s) + self._detector.push(heard)
        self._deliver(events + self._detector.flush(end_s))

    def _deliver(self, events: list[Event]) -> None:
        if events:
            self._on_events(events)
