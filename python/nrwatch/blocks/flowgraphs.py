"""The flowgraphs that the commands run."""

from collections.abc import Callable

from gnuradio import gr

from nrwatch.blocks.runtime import run
from nrwatch.blocks.sources import CaptureSource, SimulatedCell
from nrwatch.blocks.streams import Inlet, Tag
from nrwatch.detection import Detector, DetectorConfig
from nrwatch.detection.events import Event
from nrwatch.io.captures import Capture
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.receiver.health import is_alive
from nrwatch.receiver.types import Samples
from nrwatch.sim import Scene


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

    def deliver(events: list[Event]) -> None:
        if events:
            on_events(events)

    # One sink runs both, which spares each SSB two conversions and a change of thread.
    def push(samples: Samples, tags: list[Tag]) -> None:
        observations = receiver.push(samples)
        detector.hear(is_alive(samples))
        deliver(detector.push(observations, receiver.sample_count / rate_hz))
        if on_progress:
            on_progress(receiver.sample_count)

    def finish() -> None:
        deliver(detector.push(receiver.flush()) + detector.flush(receiver.sample_count / rate_hz))

    flowgraph = gr.top_block("nrwatch detect")
    flowgraph.connect(
        SimulatedCell(*source) if isinstance(source, tuple) else CaptureSource(source),
        Inlet("Detect", rate_hz, push, finish),
    )
    run(flowgraph)
    return receiver.sample_count
