"""Detection for a worker: in one thread, and reading only what the receiver looks at."""

from collections.abc import Callable

from nrwatch.detection import Detector
from nrwatch.detection.events import Event
from nrwatch.detection.judge import RECORDING_EVERY_S, Judge
from nrwatch.io.captures import Capture, CaptureReader
from nrwatch.receiver import SearchConfig
from nrwatch.receiver.stream import StreamReceiver

_GLIMPSE = 1024  # samples of each step, which show whether the input is alive


def detect_recording(
    capture: Capture,
    search: SearchConfig,
    detector: Detector,
    on_events: Callable[[list[Event]], None],
    on_progress: Callable[[int], None],
) -> None:
    """Gives the events that the flowgraph of `run_detection` would."""
    judge = Judge(detector, RECORDING_EVERY_S, on_events)
    receiver, reader, start = StreamReceiver(search), CaptureReader(capture), 0
    for end in reader.steps():
        heard = receiver.read(reader, capture.marks_between(start, end))
        judge.add(capture.read(start, _GLIMPSE), heard, receiver.continuity.time_s(end))
        on_progress(start := end)
    judge.finish(receiver.finish(reader), receiver.continuity.time_s(reader.end))
