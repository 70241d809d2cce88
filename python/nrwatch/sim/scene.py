"""A scene, and the samples that a radio would take of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nrwatch.errors import InputError
from nrwatch.sim.carrier import Carrier, Radio
from nrwatch.sim.cell import Cell, Ssb
from nrwatch.sim.common import MAX_DB, Samples, require_within
from nrwatch.sim.jammers import Jammer, add_jammer
from nrwatch.sim.noise import Reference, add_awgn
from nrwatch.sim.recording import Playback, Recording

RE_POWER = 1e-6  # of a cell at power_db=0: a full 20 MHz carrier is then 29 dB below full scale

_NOISE, _JAMMERS, _CELLS = 1, 2, 3  # keep the random streams apart


@dataclass(frozen=True, slots=True)
class Scene:
    """Everything that decides the samples."""

    rate_hz: float = 15.36e6
    frequency_hz: float | None = None  # None: no carrier, so the clock error gives no CFO
    cells: tuple[Cell, ...] = (Cell(),)
    snr_db: float | None = 20.0  # None: no noise
    clock_ppm: float = 0.0  # positive when the radio's one oscillator runs fast
    jammers: tuple[Jammer, ...] = ()
    seed: int = 0
    recording: Recording | None = None  # played in place of the cells

    def __post_init__(self) -> None:
        require_within("the sample rate in Hz", self.rate_hz, 1e6, 1e9)
        require_within("the frequency in Hz", self.frequency_hz or 0, 0, 1e11)
        require_within("the SNR in dB", self.snr_db or 0, -MAX_DB, MAX_DB)
        require_within("the clock error in ppm", self.clock_ppm, -1000, 1000)
        require_within("the seed", self.seed, 0, 2**64)
        if self.recording is not None and self.clock_ppm:
            raise InputError("a clock error can't be added to a recording")

    @property
    def reference(self) -> Reference:
        """What SNR and SJR refer to: the recording, or an unfaded RE at the first cell's SCS."""
        if self.recording is not None:
            return Reference(self.recording.re_power, self.rate_hz, self.recording.scs_hz)
        return Reference(RE_POWER, self.rate_hz, (self.cells[0] if self.cells else Cell()).scs_hz)


class Simulation:
    """Random access to a scene: each sample depends on the scene and on its own position alone."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._sources: list[Carrier | Playback]
        if scene.recording is not None:
            self._sources = [Playback(scene.recording, scene.rate_hz)]
        else:
            radio = Radio(scene.rate_hz, scene.frequency_hz, scene.clock_ppm)
            self._sources = [
                Carrier(cell, radio, RE_POWER, (scene.seed, _CELLS, number))
                for number, cell in enumerate(scene.cells)
            ]

    def render(self, start: int, count: int) -> Samples:
        """Samples `start` to `start + count`, as a new array."""
        scene, reference, start = self.scene, self.scene.reference, int(start)
        out = np.zeros(count, np.complex64)
        for source in self._sources:
            source.add_to(out, start)
        if scene.snr_db is not None:
            add_awgn(out, start, scene.snr_db, reference, (scene.seed, _NOISE))
        for number, jammer in enumerate(scene.jammers):
            add_jammer(out, start, jammer, reference, (scene.seed, _JAMMERS, number))
        return out

    def chunks(self, count: int, size: int = 1 << 18) -> Iterator[Samples]:
        """The first `count` samples, `size` at a time."""
        for start in range(0, count, size):
            yield self.render(start, min(size, count - start))

    def ssbs(self, start: int, stop: int) -> list[Ssb]:
        """The SSBs that begin in [start, stop), in order of time. The last may end after `stop`."""
        found = [ssb for source in self._sources for ssb in source.ssbs(start, stop)]
        return sorted(found, key=lambda ssb: ssb.sample)
