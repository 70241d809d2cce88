"""Simulated scenes through the real receiver, making only the samples that it reads."""

from collections.abc import Iterator

from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.window import SparseWindow
from nrwatch.sim import Scene, Simulation

SPARSE_WATCH = 0.001  # a tenth of the default: making the samples that it reads is most of the cost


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


def observe(
    scene: Scene, duration_s: float, config: SearchConfig | None = None, whole_carrier: bool = True
) -> Iterator[Observation]:
    """What a receiver reports of the scene's first `duration_s`, less the last few milliseconds."""
    receiver = Receiver(config or hinted(scene), whole_carrier)
    source = SparseWindow(Simulation(scene).render, scene.rate_hz)
    for _ in source.steps(round(duration_s * scene.rate_hz)):
        yield from receiver.read(source)
