"""What a cell and its phones send on each resource element, a subframe (1 ms) at a time."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.errors import InputError
from nrwatch.nr.grid import ssb_grid
from nrwatch.nr.numerology import SSB_SUBCARRIERS, SSB_SYMBOLS, default_l_max, first_symbols
from nrwatch.nr.pbch import Mib
from nrwatch.sim import lte
from nrwatch.sim.cell import Cell
from nrwatch.sim.common import Samples, Seed, amplitude, latest, qam, random_bytes, require_within
from nrwatch.sim.peaks import limit_peaks

Subframes = NDArray[np.int64]

_SLOT = 14  # symbols
_BLOCK = 12  # subcarriers in a resource block
_TRAFFIC_EDGE = 0.4  # of the sample rate, each side: where a radio's passband ends
# SSBs lie in the first four subframes of a half frame, which leaves the fifth for the uplink.
_UPLINK_SUBFRAME = 4
_GUARD_SYMBOLS = 2
_ADVANCE_S = 25600 / (480e3 * 4096)  # N_TA,offset of TS 38.133, table 7.1.2-2: 13 microseconds
_BUNDLE = 6  # resource blocks in a control channel element
_SIB_BLOCKS = 48
_TRAFFIC, _LOAD, _PHONES, _ACTIVITY = 2, 3, 4, 5  # keep the random streams apart

# What a resource block can carry in one symbol: the points that each subcarrier picks from.
_SILENT, _DATA, _QPSK, _DMRS, _TRS, _TRS_AND_DATA = range(6)
_TABLES = np.zeros((6, _BLOCK, 64), np.complex64)
_TABLES[[_DATA, _TRS_AND_DATA]] = qam(64)[:64]
_TABLES[_QPSK] = _TABLES[_TRS, ::4] = _TABLES[_TRS_AND_DATA, ::4] = qam(4)[:64]
_TABLES[_DMRS, ::2] = qam(4)[:64] * math.sqrt(2)


class Symbols(NamedTuple):
    """Whole subframes from one transmitter."""

    grid: Samples  # (subframes, symbols, subcarriers), in units of an SSB's RE
    links: NDArray[np.int64]  # (subframes, symbols): the path that each takes to the radio
    sent: NDArray[np.bool_]  # (subframes, symbols): false where it is silent


class Schedule:
    """The links are numbered: SSB beams, the uplink as a whole, data beams, then phones."""

    def __init__(self, cell: Cell, rate_hz: float, frequency_hz: float | None, seed: Seed) -> None:
        self._cell, self._seed = cell, seed
        self._slots = round(cell.scs_hz / 15_000)
        self.symbols = _SLOT * self._slots  # in a subframe
        self._l_max = cell.l_max or default_l_max(cell.scs_hz, frequency_hz, cell.case)
        for index in cell.beams:
            require_within(f"with L_max {self._l_max}, an SSB index", index, 0, self._l_max - 1)
        candidates = first_symbols(cell.pattern, self._l_max)
        self._places = [divmod(candidates[index], self.symbols) for index in cell.beams]

        below, above = _blocks_beside_ssb(cell, rate_hz)
        self.subcarriers = SSB_SUBCARRIERS + _BLOCK * (below + above)
        self.centre = _BLOCK * below + SSB_SUBCARRIERS // 2  # where SSB subcarrier 120 lies
        self._blocks = self.subcarriers // _BLOCK
        self._ssb_band = slice(_BLOCK * below, _BLOCK * below + SSB_SUBCARRIERS)
        self._lte = lte.Frame(cell.pci, self.subcarriers, self.centre) if cell.lte else None
        self._recorded = cell.downlink.cut(self.subcarriers, self.centre) if cell.downlink else None

        draws = np.random.default_rng((*seed, _PHONES)).random((cell.phones, 3))
        # The base station hears all phones in step. A sensor elsewhere does not.
        self.leads_s = (_ADVANCE_S + 4e-6 * (draws[:, 0] - 0.5)).tolist()
        self._spells_ms = 50 * 40 ** draws[:, 1]  # how long each stays active, or silent
        phones_db = (cell.uplink_db or 0) - 20 * draws[:, 2] * (np.arange(cell.phones) > 0)
        levels_db = (*cell.gains_db, cell.uplink_db or 0, *cell.data_beams_db, *phones_db)
        self.amplitudes = np.array([amplitude(level) for level in levels_db])  # of each link

    def frame(self, subframe: int) -> tuple[int, int]:
        """The SFN and the half frame."""
        return (self._cell.first_sfn + subframe // 10) % 1024, subframe // 5 % 2

    def ssbs_in(self, subframe: int) -> Iterator[tuple[int, int]]:
        """The beam (its place in `cell.beams`) and first symbol of each SSB in a subframe."""
        cell = self._cell
        for beam, (since_burst, symbol) in enumerate(self._places):
            burst = subframe - since_burst
            if burst % 5 == 0 and not cell.lte:
                time_s = burst / 1e3 + cell.delay_s
                due = burst % latest(cell.period_steps, time_s, cell.period_ms) == 0
                if due and not any(
                    t <= time_s and cell.beams[beam] == i for t, i in cell.lost_beams
                ):
                    yield beam, symbol

    def is_uplink(self, subframes: Subframes) -> NDArray[np.bool_]:
        return np.asarray((subframes % 5 == _UPLINK_SUBFRAME) & (self._cell.uplink_db is not None))

    def downlink(self, subframes: Subframes) -> Symbols:
        """What the base station sends in consecutive subframes, and an uplink without phones."""
        cell, uplink = self._cell, self.is_uplink(subframes)
        loads = np.array([self._load(subframe) for subframe in subframes.tolist()])
        grid, links, sent = self._traffic(subframes, np.where(uplink, 1.0, loads))
        if self._lte:
            self._lte.write(grid, sent, subframes)
        if self._recorded is not None:
            busy, place = (loads >= 0.5).astype(int), subframes % self._recorded.shape[1]
            grid[~uplink] = self._recorded[busy, place][~uplink]
            sent[~uplink] = grid[~uplink].view(np.float32).any(axis=2)
        for row, subframe in enumerate(subframes.tolist()):
            for beam, symbol in self.ssbs_in(subframe):
                symbols = slice(symbol, symbol + SSB_SYMBOLS)
                grid[row, symbols, self._ssb_band] = self._ssb(subframe, beam)
                links[row, symbols], sent[row, symbols] = beam, True
        if cell.evm:
            limit_peaks(
                grid.reshape(-1, self.subcarriers), (sent & ~uplink[:, None]).ravel(), cell.evm
            )
        links[uplink] = len(cell.beams)
        sent[uplink, : self.symbols if cell.phones else _GUARD_SYMBOLS] = False
        return Symbols(grid, links, sent)

    def phone(self, number: int, subframes: Subframes) -> Symbols:
        """What a phone sends in some uplink subframes. Those that are active share the band."""
        active = np.zeros((len(subframes), len(self._spells_ms)), np.bool_)
        for phone, spell_ms in enumerate(self._spells_ms):
            spells = (subframes // spell_ms).astype(np.int64)
            seed = (*self._seed, _ACTIVITY, phone)
            draws = random_bytes(seed, spells[0], spells[-1] - spells[0] + 1, 1)
            active[:, phone] = draws[spells - spells[0], 0] < 160
        count = np.maximum(active.sum(axis=1), 1)[:, None]
        turn = (active[:, :number].sum(axis=1) + subframes // 5)[:, None] % count
        own = (np.arange(self._blocks) * count // self._blocks == turn) & active[:, number, None]
        uses = own[:, None].repeat(self.symbols, axis=1).astype(np.uint8)
        uses[:, 2::_SLOT] *= _DMRS
        uses[:, :_GUARD_SYMBOLS] = _SILENT
        seed, width = (*self._seed, _PHONES, number + 1), self.symbols * self.subcarriers
        picks = random_bytes(seed, subframes[0] // 5, len(subframes), width)
        link = len(self.amplitudes) - self._cell.phones + number
        return self._mapped(picks, uses, np.full(uses.shape[:2], link))

    def _ssb(self, subframe: int, beam: int) -> Samples:
        cell, (sfn, half_frame) = self._cell, self.frame(subframe)
        mib = Mib(sfn=sfn, half_frame=half_frame, scs_common_khz=round(cell.scs_hz / 1000))
        ssb = ssb_grid(cell.pci, cell.beams[beam], self._l_max, mib)
        ssb[0] *= amplitude(cell.pss_boost_db)
        return ssb

    def _load(self, subframe: int) -> float:
        cell = self._cell
        load = latest(cell.traffic_steps, subframe / 1e3 + cell.delay_s, cell.traffic)
        if cell.traffic_hold_s is None:
            return load
        spell = math.floor(subframe / 1e3 / cell.traffic_hold_s)
        return (0.0, load, 1.0)[_load_choice((*self._seed, _LOAD), spell)]

    def _traffic(self, subframes: Subframes, loads: NDArray[np.float64]) -> Symbols:
        """64-QAM on a random share of each slot's resource blocks, each slot on a random beam."""
        cell, first, count = self._cell, subframes[0] * self._slots, len(subframes) * self._slots
        # A row of bytes for each symbol's points, and one more for the slot's schedule.
        rows = random_bytes((*self._seed, _TRAFFIC), first, count, (_SLOT + 1) * self.subcarriers)
        rows = rows.reshape(count, _SLOT + 1, -1)
        draws = rows[:, _SLOT].view(np.uint16)
        loads = loads.repeat(self._slots)[:, None]
        used = draws[:, 1 : self._blocks + 1] < loads * 2**16
        uses = used[:, None].repeat(_SLOT, axis=1).astype(np.uint8)
        beams = draws[:, :1].astype(np.int64)
        links = (beams % len(cell.beams)).repeat(_SLOT, axis=1)
        if cell.data_beams_db:
            data = slice(2 if cell.control else 0, None)
            links[:, data] = len(cell.beams) + 1 + beams % len(cell.data_beams_db)
        if cell.control or cell.lte:
            chances = draws[:, self._blocks + 1 + np.arange(self._blocks) // _BUNDLE] / 2**16
            uses[:, :2] = (chances < 0.1 + 0.7 * loads)[:, None] * _QPSK
        if cell.lte:
            uses[:, 0, ::4] = _QPSK  # the PCFICH and PHICH are sent at any load
        elif cell.control:
            self._add_references(uses, first)
        return self._mapped(rows[:, :_SLOT], uses, links)

    def _add_references(self, uses: NDArray[np.uint8], first_slot: int) -> None:
        """DM-RS with the data, and every 20 ms two slots of tracking signals and one of SIB1."""
        place = (first_slot + np.arange(len(uses)) + self._cell.pci) % (20 * self._slots)
        uses[place == 2, 2:, :_SIB_BLOCKS] = _DATA
        uses[:, 2:12:9] *= _DMRS
        uses[place < 2, 4:9:4] += _TRS

    def _mapped(
        self, picks: NDArray[np.uint8], uses: NDArray[np.uint8], links: NDArray[np.int64]
    ) -> Symbols:
        blocks = np.ascontiguousarray(picks).reshape(-1, _BLOCK)
        grid = _kernels.map_points(blocks, _TABLES, uses.ravel())
        shape = (-1, self.symbols)
        sent = np.asarray(uses.any(axis=2)).reshape(shape)
        return Symbols(grid.reshape(*shape, self.subcarriers), links.reshape(shape), sent)


@lru_cache(maxsize=64)
def _load_choice(seed: Seed, spell: int) -> int:
    return int(random_bytes(seed, spell, 1, 1)[0, 0]) % 3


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
