"""Long simulated recordings, made cheaply: a loop of whole SSB periods under fresh noise."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from nrwatch.receiver.types import Samples
from nrwatch.sim import Cell, Channel, Scene, Simulation

PERIOD_S = 0.02
_LOOP_PERIODS = 4

EMPTY = Scene(15.36e6, 632.55e6, (), snr_db=0.0, seed=51)
EMPTY_N78 = Scene(122.88e6, 3549.6e6, (), snr_db=0.0, seed=52)
# The CFO turns a whole number of times in a loop, so the joins leave no step in phase.
CELL = Scene(
    15.36e6,
    632.55e6,
    (Cell(pci=417, delay_s=7.3e-3, cfo_hz=2150.0, channel=Channel("TDL-A", 100e-9, 0)),),
    snr_db=15.0,
    seed=53,
)


def noise(scene: Scene, count: int, rng: np.random.Generator) -> Samples:
    """White noise at the scene's SNR per resource element."""
    reference = scene.reference
    power = reference.re_power * scene.rate_hz / reference.scs_hz / 10 ** ((scene.snr_db or 0) / 10)
    parts = rng.standard_normal(2 * count, dtype=np.float32)
    parts *= np.float32(np.sqrt(power / 2))
    return parts.view(np.complex64)


def periods(scene: Scene, seconds: float) -> Iterator[Samples]:
    """The scene, 20 ms at a time."""
    count = round(PERIOD_S * scene.rate_hz)
    loop = Simulation(replace(scene, snr_db=None)).render(0, _LOOP_PERIODS * count)
    rng = np.random.default_rng(scene.seed)
    for number in range(round(seconds / PERIOD_S)):
        yield loop.reshape(-1, count)[number % _LOOP_PERIODS] + noise(scene, count, rng)


def write(path: Path, scene: Scene, seconds: float) -> None:
    with path.open("wb") as file:
        for samples in periods(scene, seconds):
            samples.tofile(file)


@contextmanager
def recording(scene: Scene, seconds: float) -> Iterator[Path]:
    """A cf32 file, in a folder of its own that is removed afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.cf32")
        write(path, scene, seconds)
        yield path
