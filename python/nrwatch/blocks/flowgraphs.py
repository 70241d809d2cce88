"""The flowgraphs that the commands run."""

import signal
from collections.abc import Callable, Iterable

from gnuradio import gr

from nrwatch.blocks import pmts
from nrwatch.blocks.runtime import run
from nrwatch.blocks.signals import handling, stop_request
from nrwatch.blocks.sources import CaptureSource, PipeSource, SimulatedCell
from nrwatch.blocks.streams import Inlet, Tag
from nrwatch.detection import Detector, DetectorConfig
from nrwatch.detection.events import Event
from nrwatch.detection.judge import LIVE_EVERY_S, RECORDING_EVERY_S, Judge
from nrwatch.io.captures import Capture
from nrwatch.io.live import LiveSource
from nrwatch.io.pipe import Pipe
from nrwatch.receiver import Observation, SearchConfig
from nrwatch.receiver.meter import Level, measure
from nrwatch.receiver.stream import StreamReceiver
from nrwatch.receiver.types import Samples
from nrwatch.sim import Scene


def run_detection(
    source: Capture | LiveSource | Pipe | tuple[Scene, float],
    search_config: SearchConfig,
    detector_config: DetectorConfig | Detector,
    on_events: Callable[[list[Event]], None],
    on_progress: Callable[[int], None] | None = None,
    on_samples: Callable[[int, Samples], None] | None = None,
) -> int:
    """Detect jamming in a recording, live, or in a scene for so many seconds.

    Returns the samples read. `on_samples(start, samples)` sees each chunk, valid only during the
    call, before its events. `on_progress` gets the samples read so far, during a stall too. The
    callbacks all run in one thread, and what they or the blocks raise is raised here.

    SIGINT and SIGTERM flush the receiver and close open incidents. Live, that is the normal end;
    otherwise KeyboardInterrupt follows.
    """
    every_s = LIVE_EVERY_S if isinstance(source, LiveSource | Pipe) else RECORDING_EVERY_S
    every_s = 0.0 if isinstance(source, tuple) else every_s
    detector = (
        detector_config if isinstance(detector_config, Detector) else Detector(detector_config)
    )
    judge = Judge(detector, every_s, on_events)

    def step(
        samples: Samples, heard: Iterable[Observation | Event], end: int, now_s: float
    ) -> None:
        if on_samples and len(samples):
            on_samples(end - len(samples), samples)
        judge.add(samples, heard, now_s)
        if on_progress:
            on_progress(end)

    if isinstance(source, LiveSource):
        from nrwatch.blocks.live import Listener

        with stop_request() as stop, Listener(source, search_config, stop) as listener:
            for samples, heard in listener:
                step(samples, heard, listener.end, listener.now_s)
            judge.finish([], listener.now_s)
        return listener.end

    receiver = StreamReceiver(search_config)
    time_s = receiver.continuity.time_s
    seen = False
    levels: list[Level] = []  # the last one, while no cell has been seen: it explains why

    # One sink runs both, which spares each SSB a change of thread.
    def push(samples: Samples, tags: list[Tag]) -> None:
        nonlocal seen, levels
        heard = receiver.read(window, pmts.marks_in(tags))
        seen = seen or any(isinstance(each, Observation) for each in heard)
        levels = [] if seen else [measure(samples)]
        step(samples, heard, window.end, time_s(window.end))

    def finish() -> None:
        judge.finish([*receiver.finish(window), *levels], time_s(window.end))

    inlet = Inlet("Detect", search_config.rate_hz, push, finish)
    window = inlet.window
    flowgraph = gr.top_block("nrwatch detect")
    if isinstance(source, tuple):
        flowgraph.connect(SimulatedCell(*source), inlet)
    else:
        played = PipeSource(source) if isinstance(source, Pipe) else CaptureSource(source)
        flowgraph.connect(played, inlet)
    with handling(signal.default_int_handler):
        run(flowgraph)
    return window.end
