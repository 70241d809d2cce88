"""Simulated scenes through the real receiver."""

from collections.abc import Iterator, Sequence

from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.stream import Heard, StreamReceiver
from nrwatch.receiver.window import SampleWindow, SparseWindow
from nrwatch.sim import Scene, Simulation

SPARSE_WATCH = 0.001  # a tenth of the default: making the samples that it reads is most of the cost

Step = tuple[Sequence[Heard], float]  # what the receiver returned, and how far it had come, in s


def hinted(scene: Scene, watch_load: float = SPARSE_WATCH) -> SearchConfig:
    """The search that someone who knows the scene's first carrier would ask for."""
    cell = scene.cells[0]
    error_hz = abs(cell.cfo_hz) + abs(scene.clock_ppm) * 1e-6 * (scene.frequency_hz or 0)
    return SearchConfig(
        scene.rate_hz,
        scene.frequency_hz,
        cell.scs_hz,
        cell.ssb_offset_hz,
        error_hz + 1e3,
        watch_load=watch_load,
    )


def hear(
    simulation: Simulation, duration_s: float, search: SearchConfig | None = None
) -> Iterator[Step]:
    """Every sample of the scene through the receiver, which is told the first cell's carrier."""
    scene, rate_hz = simulation.scene, simulation.scene.rate_hz
    receiver = StreamReceiver(search or hinted(scene, SearchConfig(rate_hz).watch_load))
    window = SampleWindow(rate_hz)
    for chunk in simulation.chunks(round(duration_s * rate_hz)):
        with window.holding(chunk):
            heard = receiver.read(window)
        yield heard, window.end / rate_hz
    yield receiver.finish(window), window.end / rate_hz


def observe(
    scene: Scene, duration_s: float, config: SearchConfig | None = None, whole_carrier: bool = True
) -> Iterator[Observation]:
    """The SSBs of the first `duration_s`, less its last few ms. Only the samples read are made."""
    receiver = Receiver(config or hinted(scene), whole_carrier)
    source = SparseWindow(Simulation(scene).render, scene.rate_hz)
    for _ in source.steps(round(duration_s * scene.rate_hz)):
        yield from receiver.read(source)
