"""Simulated scenes through the real receiver, making only the samples that it reads."""

from collections.abc import Iterator

from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.types import Samples
from nrwatch.sim import Scene, Simulation

SPARSE_WATCH = 0.001  # a tenth of the default: making the samples that it reads is most of the cost
_STEP_S = 0.1
_SPARE_S = 1e-4  # the stages read nearly the same stretch, so the first makes a little more


class OnDemand:
    """A simulation as a stream, of which a receiver may read up to `end`."""

    def __init__(self, simulation: Simulation) -> None:
        self.end = 0
        self._simulation = simulation
        self._spare = round(_SPARE_S * simulation.scene.rate_hz / 10)
        self._made: list[tuple[int, Samples]] = []

    def take(self, start: int, count: int) -> Samples:
        for first, made in reversed(self._made):
            if first <= start and start + count <= first + len(made):
                return made[start - first : start - first + count]
        made = self._simulation.render(start - self._spare, count + 2 * self._spare)
        self._made = [*self._made[-127:], (start - self._spare, made)]
        return made[self._spare : -self._spare]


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
    scene: Scene, duration_s: float, config: SearchConfig | None = None
) -> Iterator[Observation]:
    """What a receiver reports of the scene's first `duration_s`, less the last few milliseconds."""
    receiver, source = Receiver(config or hinted(scene)), OnDemand(Simulation(scene))
    total = round(duration_s * scene.rate_hz)
    while source.end < total:
        source.end = min(source.end + round(_STEP_S * scene.rate_hz), total)
        yield from receiver.read(source)
