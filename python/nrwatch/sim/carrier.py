"""One cell's signal at the radio, made a subframe (1 ms) at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.nr.grid import ssb_grid
from nrwatch.nr.numerology import (
    SSB_SUBCARRIERS,
    SSB_SYMBOLS,
    default_l_max,
    first_symbols,
    symbol_start_s,
)
from nrwatch.nr.pbch import Mib
from nrwatch.sim.cell import Cell, Ssb
from nrwatch.sim.channel import Fading
from nrwatch.sim.common import (
    Samples,
    Seed,
    add_overlap,
    amplitude,
    qam,
    random_bytes,
    require_within,
)
from nrwatch.sim.ofdm import Modulator

_SLOT = 14  # symbols
_BLOCK = 12  # subcarriers in a resource block
_TRAFFIC_EDGE = 0.4  # of the sample rate, each side: where a radio's passband ends
# SSBs lie in the first four subframes of a half frame, which leaves the fifth for the uplink.
_UPLINK_SUBFRAME = 4
_GUARD_SYMBOLS = 2
# Symbol edges are rounded to this part of a sample, or float error would decide which symbol
# gets a sample that lies exactly on an edge.
_EDGE_STEPS = 1 << 14
_BATCH_SAMPLES = 1 << 15  # spreads the cost of each call, while the arrays still fit in cache
_QAM64 = qam(64)
_FADING, _TRAFFIC, _LOAD = 1, 2, 3  # keep the random streams apart


@dataclass(frozen=True, slots=True)
class Radio:
    """The receiving radio. One oscillator drives both its mixer and its sample clock."""

    rate_hz: float
    frequency_hz: float | None
    clock_ppm: float


class Carrier:
    """Renders a cell. Subframe 0 opens frame `first_sfn`; the cell was on the air before it too."""

    def __init__(self, cell: Cell, radio: Radio, re_power: float, seed: Seed) -> None:
        self._cell, self._seed = cell, seed
        self._level = math.sqrt(re_power) * amplitude(cell.power_db)
        self._frequency_hz = radio.frequency_hz or 0.0
        self._speed = 1 + radio.clock_ppm * 1e-6
        self._rate_hz = radio.rate_hz * self._speed
        self._cfo_hz = cell.cfo_hz - self._frequency_hz * radio.clock_ppm * 1e-6
        require_within("the CFO in Hz", cell.cfo_hz, -radio.rate_hz / 2, radio.rate_hz / 2)

        self._symbols = _SLOT * round(cell.scs_hz / 15_000)
        starts_ms = [1e3 * symbol_start_s(cell.scs_hz, n) for n in range(self._symbols)]
        self._edges_ms = np.array([*starts_ms, 1.0])
        self._l_max = cell.l_max or default_l_max(cell.scs_hz, radio.frequency_hz, cell.case)
        for index in cell.beams:
            require_within(f"with L_max {self._l_max}, an SSB index", index, 0, self._l_max - 1)
        candidates = first_symbols(cell.pattern, self._l_max)
        self._places = [divmod(candidates[index], self._symbols) for index in cell.beams]

        below, above = _blocks_beside_ssb(cell, radio.rate_hz)
        self._subcarriers = SSB_SUBCARRIERS + _BLOCK * (below + above)
        self._ssb_band = slice(_BLOCK * below, _BLOCK * below + SSB_SUBCARRIERS)
        lowest_hz = cell.ssb_offset_hz - (_BLOCK * below + SSB_SUBCARRIERS // 2) * cell.scs_hz
        # A link is a beam or, last, the uplink.
        self._fading = cell.channel and Fading(
            cell.channel, len(cell.beams) + 1, 1 / cell.scs_hz, (*seed, _FADING)
        )
        self._modulator = Modulator(
            self._subcarriers,
            period=self._rate_hz / cell.scs_hz,
            lowest=(lowest_hz + self._cfo_hz) / self._rate_hz,
            delays=self._fading.delays_s * self._rate_hz if self._fading else np.zeros(1),
        )
        self.centre_hz = (cell.ssb_offset_hz + self._cfo_hz) / self._speed  # of the SSB, as seen
        self._batch = max(1, round(_BATCH_SAMPLES * 1e3 / self._rate_hz))  # subframes
        self._gains = np.array([amplitude(gain) for gain in cell.gains_db], np.float32)
        self._cached_grid = lru_cache(maxsize=2)(self._grid)  # short reads come back to it

    def add_to(self, out: Samples, start: int) -> None:
        """Add the cell's signal to `out`, which begins at sample `start`."""
        low, high = start - self._modulator.tail, start + len(out)
        subframes = self._subframes(low, high)
        for first in range(0, len(subframes), self._batch):
            add_overlap(
                out, start, *self._render(subframes[first : first + self._batch], low, high)
            )

    def ssbs(self, start: int, stop: int) -> list[Ssb]:
        cell = self._cell
        cfo_hz = self.centre_hz - cell.ssb_offset_hz
        found = []
        for subframe in self._subframes(start, stop):
            for beam, symbol in self._ssbs_in(subframe):
                sample = float(self._edges(subframe)[symbol])
                if start <= sample < stop:
                    identity = (cell.pci, cell.beams[beam], *self._frame(subframe))
                    found.append(Ssb(sample, *identity, cell.ssb_offset_hz, cell.scs_hz, cfo_hz))
        return found

    def _subframes(self, start: int, stop: int) -> range:
        """Those that touch [start, stop), with a sample to spare each side for rounding."""
        first, last = (1e3 * (n / self._rate_hz - self._cell.delay_s) for n in (start - 1, stop))
        return range(math.floor(first), math.floor(last) + 1)

    def _edges(self, subframe: int | NDArray[np.intp]) -> NDArray[np.float64]:
        """The fractional sample at which each symbol begins, and at which the last ends."""
        edges = ((subframe + self._edges_ms) / 1e3 + self._cell.delay_s) * self._rate_hz
        return np.asarray(np.rint(edges * _EDGE_STEPS) / _EDGE_STEPS)

    def _frame(self, subframe: int) -> tuple[int, int]:
        """The SFN and the half frame."""
        return (self._cell.first_sfn + subframe // 10) % 1024, subframe // 5 % 2

    def _ssbs_in(self, subframe: int) -> Iterator[tuple[int, int]]:
        """The beam (its place in `cell.beams`) and first symbol of each SSB in a subframe."""
        for beam, (since_burst, symbol) in enumerate(self._places):
            if subframe % self._cell.period_ms == since_burst:
                yield beam, symbol

    def _render(self, subframes: range, low: int, high: int) -> tuple[Samples, int]:
        """The subframes' symbols that touch [low, high), with echoes, and where they begin."""
        numbers = np.array(subframes)
        edges = self._edges(numbers[:, None])
        grids, each_links = zip(*map(self._cached_grid, subframes), strict=True)
        grid, links = np.array(grids), np.array(each_links)
        sent = grid.view(np.float32).any(axis=2)
        used = rows, symbols = np.nonzero(sent & (edges[:, 1:] > low - 1) & (edges[:, :-1] < high))
        if not len(rows):
            return np.zeros(0, np.complex64), 0
        starts, ends = edges[used], edges[rows, symbols + 1]
        # TS 38.211, 5.4: the carrier's phase restarts where each prefix ends, but the radio's
        # mixer runs on.
        useful_ms = self._edges_ms[symbols + 1] - 1e3 / self._cell.scs_hz
        turns_per_ms = (self._cfo_hz - self._frequency_hz) / 1e3
        turns = (turns_per_ms % 1 * numbers[rows]) % 1 + turns_per_ms * useful_ms
        gains = None
        if self._fading:
            times_s = self._modulator.middles(starts) / self._rate_hz
            gains = self._fading.gains(links[used], times_s)
        values: Samples = grid[used]
        values *= self._level
        samples = self._modulator.modulate(values, starts, ends, turns, gains)
        return samples, math.ceil(starts[0])

    def _grid(self, subframe: int) -> tuple[Samples, NDArray[np.intp]]:
        """The subframe's REs, (symbols, subcarriers), and the link that carries each symbol."""
        cell = self._cell
        if cell.uplink_db is not None and subframe % 5 == _UPLINK_SUBFRAME:
            grid, links = self._traffic(subframe, load=1.0)
            grid *= amplitude(cell.uplink_db)
            grid[:_GUARD_SYMBOLS] = 0
            links[:] = len(cell.beams)
            return grid, links

        grid, links = self._traffic(subframe, self._load(subframe))
        sfn, half_frame = self._frame(subframe)
        for beam, symbol in self._ssbs_in(subframe):
            mib = Mib(sfn=sfn, half_frame=half_frame, scs_common_khz=round(cell.scs_hz / 1000))
            ssb = ssb_grid(cell.pci, cell.beams[beam], self._l_max, mib)
            ssb[0] *= amplitude(cell.pss_boost_db)
            symbols = slice(symbol, symbol + SSB_SYMBOLS)
            grid[symbols, self._ssb_band] = ssb
            links[symbols] = beam
        grid *= self._gains[links, None]
        return grid, links

    def _load(self, subframe: int) -> float:
        cell = self._cell
        if cell.traffic_hold_s is None:
            return cell.traffic
        spell = math.floor(subframe / 1e3 / cell.traffic_hold_s)
        return (0.0, cell.traffic, 1.0)[
            int(random_bytes((*self._seed, _LOAD), spell, 1, 1)[0, 0]) % 3
        ]

    def _traffic(self, subframe: int, load: float) -> tuple[Samples, NDArray[np.intp]]:
        """64-QAM on a random share of each slot's resource blocks, each slot on a random beam."""
        shape = (self._symbols, self._subcarriers)
        if not load:
            return np.zeros(shape, np.complex64), np.zeros(self._symbols, np.intp)
        slots, blocks = self._symbols // _SLOT, self._subcarriers // _BLOCK
        # A row of bytes for each symbol's points, and one more for the slot's schedule.
        rows = random_bytes(
            (*self._seed, _TRAFFIC), subframe * slots, slots, (_SLOT + 1) * shape[1]
        )
        rows = rows.reshape(slots, _SLOT + 1, -1)
        schedule = rows[:, _SLOT:, : 2 * blocks + 2].view(np.uint16)
        grid = _QAM64.take(rows[:, :_SLOT])
        grid *= (schedule[..., 1:] < load * 2**16).repeat(_BLOCK, axis=2).astype(np.complex64)
        links = schedule[:, 0, 0].astype(np.intp) % len(self._cell.beams)
        return grid.reshape(shape), links.repeat(_SLOT)


def _blocks_beside_ssb(cell: Cell, rate_hz: float) -> tuple[int, int]:
    """How many of the carrier's resource blocks lie below the SSB, and how many above."""
    half_ssb_hz = SSB_SUBCARRIERS / 2 * cell.scs_hz
    if not abs(cell.ssb_offset_hz) + half_ssb_hz <= rate_hz / 2:
        raise InputError(
            f"an SSB {2e-6 * half_ssb_hz:g} MHz wide and {1e-6 * cell.ssb_offset_hz:g} MHz from "
            f"the centre doesn't fit in {1e-6 * rate_hz:g} Msps"
        )
    spare = cell.resource_blocks - SSB_SUBCARRIERS // _BLOCK
    below, above = (
        max(0, int((_TRAFFIC_EDGE * rate_hz + offset_hz - half_ssb_hz) / (_BLOCK * cell.scs_hz)))
        for offset_hz in (cell.ssb_offset_hz, -cell.ssb_offset_hz)
    )
    below = min(below, max(spare // 2, spare - above))
    return below, min(above, spare - below)
