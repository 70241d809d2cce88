"""The flowgraphs that the commands run."""

from collections.abc import Callable

from gnuradio import gr

from nrwatch.blocks.runtime import run
from nrwatch.blocks.sources import CaptureSource, SimulatedCell
from nrwatch.blocks.streams import Inlet, Tag
from nrwatch.detection import Detector, DetectorConfig
from nrwatch.detection.events import Event
from nrwatch.io.captures import Capture
from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.health import is_alive
from nrwatch.receiver.types import Samples
from nrwatch.sim import Scene

_JUDGE_EVERY_S = 0.25  # of a recording: each call of the model has a fixed cost


def run_detection(
    source: Capture | tuple[Scene, float],
    search_config: SearchConfig,
    detector_config: DetectorConfig,
    on_events: Callable[[list[Event]], None],
    on_progress: Callable[[int], None] | None = None,
) -> int:
    """Detect jamming in a recording, or in a scene for so many seconds. Returns the samples read.

    The callbacks run in a thread of the flowgraph; `on_progress` gets the samples read so far.
    What they or the blocks raise is raised here. So is KeyboardInterrupt, once the receiver has
    been flushed and open incidents closed.
    """
    receiver, detector = Receiver(search_config), Detector(detector_config)
    rate_hz = search_config.rate_hz
    every = _JUDGE_EVERY_S * rate_hz if isinstance(source, Capture) else 0
    waiting: list[Observation] = []
    judged = 0  # samples

    def deliver(events: list[Event]) -> None:
        if events:
            on_events(events)

    # One sink runs both, which spares each SSB a change of thread.
    def push(samples: Samples, tags: list[Tag]) -> None:
        nonlocal judged
        waiting.extend(receiver.read(window))
        detector.hear(is_alive(samples))
        if window.end - judged >= every:
            judged = window.end
            deliver(detector.push(waiting, window.end / rate_hz))
            waiting.clear()
        if on_progress:
            on_progress(window.end)

    def finish() -> None:
        end_s = window.end / rate_hz
        events = detector.push(waiting, end_s) + detector.push(receiver.finish(window))
        deliver(events + detector.flush(end_s))

    inlet = Inlet("Detect", rate_hz, push, finish)
    window = inlet.window
    flowgraph = gr.top_block("nrwatch detect")
    flowgraph.connect(
        SimulatedCell(*source) if isinstance(source, tuple) else CaptureSource(source), inlet
    )
    run(flowgraph)
    return window.end
