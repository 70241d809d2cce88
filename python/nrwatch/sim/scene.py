"""A scene, and the samples that a radio would take of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from nrwatch.errors import InputError
from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS, SSB_SYMBOLS
from nrwatch.sim.agc import GainControl
from nrwatch.sim.carrier import Carrier, Radio
from nrwatch.sim.cell import Cell, Ssb
from nrwatch.sim.common import (
    MAX_DB,
    Samples,
    Spans,
    amplitude,
    inside,
    oscillator,
    outside,
    random_bytes,
    require_within,
)
from nrwatch.sim.frontend import Frontend, Impairments
from nrwatch.sim.jammers import Jammer, Target
from nrwatch.sim.machinery import Machinery, add_bursts
from nrwatch.sim.noise import Reference, add_awgn
from nrwatch.sim.recording import Playback, Recording, Underlay
from nrwatch.sim.timeline import Break, Stretch, Timeline
from nrwatch.sim.waveforms import add_jammer

RE_POWER = 1e-6  # of a cell at power_db=0: a full 20 MHz carrier is then 29 dB below full scale

_UNDERFLOW_S = 5e-3  # an underflowing cell leaves one gap in each, of a tenth to seven tenths of it
_NOISE, _JAMMERS, _CELLS, _FRONTEND, _MACHINERY, _GAPS = range(1, 7)  # keep random streams apart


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
    frontend: Frontend = field(default_factory=Frontend)
    breaks: tuple[Break, ...] = ()  # dropped samples and retunes
    repeat_s: float | None = None  # the first this much, with its noise, is played over and over
    machinery: Machinery | None = None
    underlay: Underlay | None = None

    def __post_init__(self) -> None:
        require_within("the sample rate in Hz", self.rate_hz, 1e6, 1e9)
        require_within("the frequency in Hz", self.frequency_hz or 0, 0, 1e11)
        require_within("the SNR in dB", self.snr_db or 0, -MAX_DB, MAX_DB)
        require_within("the clock error in ppm", self.clock_ppm, -1000, 1000)
        require_within("the seed", self.seed, 0, 2**64)
        if self.repeat_s is not None:
            require_within("the length repeated in s", self.repeat_s, 1e-3, 1e6)
        if self.recording is not None and self.clock_ppm:
            raise InputError("a clock error can't be added to a recording")
        if self.cells and self.cells[0].lte:
            raise InputError("the first cell must be an NR cell")

    @property
    def reference(self) -> Reference:
        """`antenna_reference` as it comes out of the radio, before any gain step."""
        heard = self.antenna_reference
        return replace(heard, re_power=heard.re_power * amplitude(self.frontend.gain_db) ** 2)

    @property
    def antenna_reference(self) -> Reference:
        """What SNR and SJR refer to: the recording, or an unfaded RE at the first cell's SCS."""
        if self.recording is not None:
            return Reference(self.recording.re_power, self.rate_hz, self.recording.scs_hz)
        return Reference(RE_POWER, self.rate_hz, (self.cells[0] if self.cells else Cell()).scs_hz)


@dataclass(frozen=True, slots=True)
class Silence:
    """The truth about a stretch in which the first cell can't be heard."""

    start_s: float
    end_s: float
    cause: str  # "off_air", "underflow", "dead_input" or "retuned"


class Simulation:
    """Random access to a scene: each sample depends on the scene and on its own position alone."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._sources: list[Carrier | Playback]
        self._cells = scene.cells if scene.recording is None else (Cell(),)  # for their silences
        if scene.recording is not None:
            self._sources = [Playback(scene.recording, scene.rate_hz, (scene.seed, _CELLS))]
        else:
            radio = Radio(scene.rate_hz, scene.frequency_hz, scene.clock_ppm)
            self._sources = [
                Carrier(cell, radio, RE_POWER, (scene.seed, _CELLS, number))
                for number, cell in enumerate(scene.cells)
            ]
        self._reference = scene.antenna_reference
        self._timeline = Timeline(scene.breaks, scene.repeat_s, scene.rate_hz)
        self._impairments = Impairments(scene.frontend, scene.reference, (scene.seed, _FRONTEND))
        self._target = Target()
        if self._sources:
            self._target = Target(self._sources[0].centre_hz, self._aimed_at)
        agc, gain_db = scene.frontend.agc, scene.frontend.gain_db
        self._agc = agc and GainControl(agc, gain_db, scene.rate_hz, self._heard)

    def render(self, start: int, count: int) -> Samples:
        """Samples `start` to `start + count`, as a new array."""
        start = int(start)
        out = self._agc.render(start, count) if self._agc else self._heard(start, count)
        self._impairments.apply(out, start)
        return out

    def gain_db(self, sample: int) -> float:
        """The radio's whole gain at this sample."""
        controlled_db = self._agc.gain_db(sample) if self._agc else 0.0
        return self.scene.frontend.gain_db_at(sample / self.scene.rate_hz) + controlled_db

    def chunks(self, count: int, size: int = 1 << 18) -> Iterator[Samples]:
        """The first `count` samples, `size` at a time."""
        # Once it has freed a block this large, glibc keeps freed memory instead of returning it
        # to the system, which saves faulting every chunk's pages in again.
        np.empty(30 << 20, np.uint8)
        for start in range(0, count, size):
            yield self.render(start, min(size, count - start))

    def ssbs(self, start: int, stop: int) -> list[Ssb]:
        """The SSBs that begin in [start, stop), in order of time. The last may end after `stop`.

        One that a break or an outage cuts into is left out.
        """
        rate_hz, found = self.scene.rate_hz, []
        for number, source in enumerate(self._sources):
            for ssb in self._sent(source, start, stop):
                low = math.ceil(ssb.sample)
                high = low + round(SSB_SYMBOLS * (1 + CP_FRACTION) * rate_hz / ssb.scs_hz)
                silent = (*self._silent(number, low, high), *self.scene.frontend.dead)
                stretch, *others = self._timeline.stretches(low, high)
                if self._tuned_in(stretch) and not (others or inside(silent, low, high, rate_hz)):
                    found.append(replace(ssb, ssb_offset_hz=ssb.ssb_offset_hz - stretch.shift_hz))
        return sorted(found, key=lambda ssb: ssb.sample)

    def outages(self, start: int, stop: int) -> list[Silence]:
        """When, within samples [start, stop), the first cell is not heard. Causes may overlap."""
        rate_hz = self.scene.rate_hz
        away = (s for s in self._timeline.stretches(start, stop) if not self._tuned_in(s))
        causes = {
            "off_air": self._cells[0].off_air if self._cells else (),
            "underflow": self._cells[0].underflows if self._cells else (),
            "dead_input": self.scene.frontend.dead,
            "retuned": tuple((each.start / rate_hz, each.stop / rate_hz) for each in away),
        }
        found = [
            Silence(low / rate_hz, high / rate_hz, cause)
            for cause, spans in causes.items()
            for low, high in inside(spans, start, stop, rate_hz)
        ]
        return sorted(found, key=lambda each: each.start_s)

    def _heard(self, start: int, count: int) -> Samples:
        """The air and the radio's noise, before any gain."""
        scene, out = self.scene, np.zeros(count, np.complex64)
        for stretch in self._timeline.stretches(start, start + count):
            part = out[stretch.start - start : stretch.stop - start]
            if scene.snr_db is not None:
                on_air = stretch.start + stretch.ahead
                add_awgn(part, on_air, scene.snr_db, self._reference, (scene.seed, _NOISE))
                self._impairments.drift(part, stretch.start)
            if not (stretch.shift_hz or stretch.turns):
                self._add_air(part, stretch)
            elif self._tuned_in(stretch):
                air, step = np.zeros_like(part), -stretch.shift_hz / scene.rate_hz
                self._add_air(air, stretch)
                part += air * oscillator(stretch.start, len(air), step, stretch.turns)
        return out

    def _add_air(self, out: Samples, stretch: Stretch) -> None:
        """Add all that reaches the antenna, as it would be at the scene's frequency."""
        scene, start, stop = self.scene, stretch.start, stretch.stop
        for number, source in enumerate(self._sources):
            silent = self._silent(number, start, stop)
            for low, high in outside(silent, start, stop, scene.rate_hz):
                source.add_to(out[low - start : high - start], low + stretch.ahead)
        for number, jammer in enumerate(scene.jammers):
            seed = (scene.seed, _JAMMERS, number)
            add_jammer(out, start, jammer, self._reference, seed, self._target)
        if scene.machinery:
            add_bursts(out, start, scene.machinery, self._reference, (scene.seed, _MACHINERY))
        if scene.underlay:
            scene.underlay.add_to(out, start + stretch.ahead, self._reference)

    def _silent(self, number: int, start: int, stop: int) -> Spans:
        """When a cell sends nothing: its time off the air, and its gaps within [start, stop)."""
        cell, rate_hz = self._cells[number], self.scene.rate_hz
        spans = list(cell.off_air)
        for low, high in inside(cell.underflows, start, stop, rate_hz):
            low_s, high_s = low / rate_hz, high / rate_hz
            first = math.floor(low_s / _UNDERFLOW_S) - 1
            count = math.floor(high_s / _UNDERFLOW_S) + 1 - first
            draws = random_bytes((self.scene.seed, _GAPS, number), first, count, 4).view(np.uint16)
            for row, (late, length) in enumerate((draws / 2**16).tolist(), first):
                begin_s = (row + late) * _UNDERFLOW_S
                end_s = begin_s + (0.1 + 0.6 * length) * _UNDERFLOW_S
                spans.append((max(begin_s, low_s), min(end_s, high_s)))
        return tuple(spans)

    def _tuned_in(self, stretch: Stretch) -> bool:
        """Whether a retune has left the first cell's SSB within the band."""
        room_hz = (self.scene.rate_hz - SSB_SUBCARRIERS * self._reference.scs_hz) / 2
        return not stretch.shift_hz or abs(self._target.centre_hz - stretch.shift_hz) <= room_hz

    def _sent(self, source: Carrier | Playback, start: int, stop: int) -> list[Ssb]:
        """A source's schedule of SSBs, at their positions in the stream."""
        return [
            replace(ssb, sample=ssb.sample - each.ahead) if each.ahead else ssb
            for each in self._timeline.stretches(start, stop)
            for ssb in source.ssbs(each.start + each.ahead, each.stop + each.ahead)
        ]

    def _aimed_at(self, start: int, stop: int) -> list[Ssb]:
        source = self._sources[0]
        ssbs = self._sent(source, start, stop)
        return list(filter(source.aimed_at, ssbs)) if isinstance(source, Playback) else ssbs
