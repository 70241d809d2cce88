"""One cell's signal at the radio: its schedule, modulated and sent through its channel."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.numerology import symbol_start_s
from nrwatch.sim.cell import Cell, Ssb
from nrwatch.sim.channel import Fading
from nrwatch.sim.common import Samples, Seed, add_overlap, amplitude, require_within
from nrwatch.sim.ofdm import Modulator
from nrwatch.sim.schedule import Schedule, Subframes, Symbols

# Symbol edges are rounded to this part of a sample, or float error would decide which symbol
# gets a sample that lies exactly on an edge.
_EDGE_STEPS = 1 << 14
_BATCH_SAMPLES = 1 << 17  # spreads the cost of each call, while the arrays still fit in cache
_FADING = 1  # keeps the random stream apart from the schedule's


@dataclass(frozen=True, slots=True)
class Radio:
    """The receiving radio. One oscillator drives both its mixer and its sample clock."""

    rate_hz: float
    frequency_hz: float | None
    clock_ppm: float


class Carrier:
    """Renders a cell. Subframe 0 opens frame `first_sfn`; the cell was on the air before it too."""

    def __init__(self, cell: Cell, radio: Radio, re_power: float, seed: Seed) -> None:
        self._cell = cell
        self._frequency_hz = radio.frequency_hz or 0.0
        speed = 1 + radio.clock_ppm * 1e-6
        self._rate_hz = radio.rate_hz * speed
        self._cfo_hz = cell.cfo_hz - self._frequency_hz * radio.clock_ppm * 1e-6
        require_within("the CFO in Hz", cell.cfo_hz, -radio.rate_hz / 2, radio.rate_hz / 2)

        self._schedule = schedule = Schedule(cell, radio.rate_hz, radio.frequency_hz, seed)
        level = math.sqrt(re_power) * amplitude(cell.power_db)
        self._levels = (level * schedule.amplitudes).astype(np.float32)
        starts_ms = [1e3 * symbol_start_s(cell.scs_hz, n) for n in range(schedule.symbols)]
        self._edges_ms = np.array([*starts_ms, 1.0])
        self._fading = cell.channel and Fading(
            cell.channel, len(self._levels), 1 / cell.scs_hz, (*seed, _FADING)
        )
        lowest_hz = cell.ssb_offset_hz - schedule.centre * cell.scs_hz
        self._modulator = Modulator(
            schedule.subcarriers,
            period=self._rate_hz / cell.scs_hz,
            lowest=(lowest_hz + self._cfo_hz) / self._rate_hz,
            delays=self._fading.delays_s * self._rate_hz if self._fading else np.zeros(1),
            window=cell.window_s * self._rate_hz,
        )
        self.centre_hz = (cell.ssb_offset_hz + self._cfo_hz) / speed  # of the SSB, as seen
        self._batch = max(1, round(_BATCH_SAMPLES * 1e3 / self._rate_hz))  # subframes

    def add_to(self, out: Samples, start: int) -> None:
        """Add the cell's signal to `out`, which begins at sample `start`."""
        schedule, low, high = self._schedule, start - self._modulator.tail, start + len(out)
        self._send(out, start, schedule.downlink, self._subframes(low, high), 0.0)
        for number, lead_s in enumerate(schedule.leads_s):
            subframes = self._subframes(low, high, lead_s)
            uplink = subframes[schedule.is_uplink(subframes)]
            self._send(out, start, partial(schedule.phone, number), uplink, lead_s)

    def ssbs(self, start: int, stop: int) -> list[Ssb]:
        cell = self._cell
        cfo_hz = self.centre_hz - cell.ssb_offset_hz
        found = []
        for subframe in self._subframes(start, stop).tolist():
            for beam, symbol in self._schedule.ssbs_in(subframe):
                sample = float(self._edges(subframe)[symbol])
                if start <= sample < stop:
                    identity = (cell.pci, cell.beams[beam], *self._schedule.frame(subframe))
                    found.append(Ssb(sample, *identity, cell.ssb_offset_hz, cell.scs_hz, cfo_hz))
        return found

    def _subframes(self, start: int, stop: int, lead_s: float = 0.0) -> Subframes:
        """Those that touch [start, stop), with a sample to spare each side for rounding."""
        delay_s = self._cell.delay_s - lead_s
        first, last = (1e3 * (n / self._rate_hz - delay_s) for n in (start - 1, stop))
        return np.arange(math.floor(first), math.floor(last) + 1)

    def _edges(self, subframe: int | Subframes, lead_s: float = 0.0) -> NDArray[np.float64]:
        """The fractional sample at which each symbol begins, and at which the last ends."""
        edges = ((subframe + self._edges_ms) / 1e3 + (self._cell.delay_s - lead_s)) * self._rate_hz
        return np.asarray(np.rint(edges * _EDGE_STEPS) / _EDGE_STEPS)

    def _send(
        self,
        out: Samples,
        start: int,
        symbols_of: Callable[[Subframes], Symbols],
        subframes: Subframes,
        lead_s: float,
    ) -> None:
        """Add one transmitter's symbols, which come `lead_s` before the downlink's, to `out`."""
        low, high = start - self._modulator.tail, start + len(out)
        batches = round(len(subframes) / self._batch) or 1
        for numbers in np.array_split(subframes, batches) if len(subframes) else ():
            grid, links, sent = symbols_of(numbers)
            edges = self._edges(numbers[:, None], lead_s)
            heard = sent & (edges[:, 1:] > low - 1) & (edges[:, :-1] < high)
            used = rows, symbols = np.nonzero(heard)
            if not len(rows):
                continue
            starts, ends = edges[used], edges[rows, symbols + 1]
            # TS 38.211, 5.4: the carrier's phase restarts where each prefix ends, but the radio's
            # mixer runs on.
            useful_ms = self._edges_ms[symbols + 1] - 1e3 / self._cell.scs_hz
            turns_per_ms = (self._cfo_hz - self._frequency_hz) / 1e3
            turns = (turns_per_ms % 1 * numbers[rows]) % 1 + turns_per_ms * useful_ms
            gains = self._levels[links[used]].astype(np.complex64)[None, :, None]
            if self._fading:
                times_s = self._modulator.middles(starts) / self._rate_hz
                gains = gains * self._fading.gains(links[used], times_s)
            samples = self._modulator.modulate(grid[used], starts, ends, turns, gains)
            add_overlap(out, start, samples, math.ceil(starts[0]))
