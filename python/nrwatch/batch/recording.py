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
    receiver, reader = StreamReceiver(search), CaptureReader(capture)
    for heard in reader.hear(receiver):
        glimpse = capture.read(max(reader.end - _GLIMPSE, 0), _GLIMPSE)
        judge.add(glimpse, heard, receiver.continuity.time_s(reader.end))
        on_progress(reader.end)
    judge.finish([], receiver.continuity.time_s(reader.end))
