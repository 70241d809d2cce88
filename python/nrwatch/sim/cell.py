"""What describes a simulated cell, and the truth about each of its SSBs."""

from dataclasses import dataclass

from nrwatch.errors import InputError
from nrwatch.nr.numerology import CP_FRACTION, PERIODS_MS
from nrwatch.sim.channel import Channel
from nrwatch.sim.common import MAX_DB, Spans, require_spans, require_within
from nrwatch.sim.downlink import Downlink

_CASES = {15_000: ("A",), 30_000: ("C", "B")}  # TS 38.213, 4.1; the first is the default


@dataclass(frozen=True, slots=True)
class Cell:
    """One carrier of one base station, as it arrives at the radio."""

    pci: int = 1
    scs_hz: int = 15_000
    case: str | None = None  # None: A at 15 kHz, C at 30 kHz
    l_max: int | None = None  # 4 or 8; None: the usual one at the scene's frequency
    beams: tuple[int, ...] = (0,)  # the SSB indices that are sent
    beam_gains_db: tuple[float, ...] | None = None
    period_ms: int = 20
    ssb_offset_hz: float = 0.0  # of SSB subcarrier 120, from the stream's centre
    power_db: float = 0.0  # per RE, above the level that SNR and SJR refer to
    delay_s: float = 0.0  # when frame `first_sfn` begins; may be negative
    cfo_hz: float = 0.0  # adds to what the radio's clock error gives
    first_sfn: int = 0
    pss_boost_db: float = 0.0
    traffic: float = 0.5  # the share of resource blocks in use
    uplink_db: float | None = None  # TDD: every fifth subframe is uplink, this far above the SSB
    channel: Channel | None = None
    resource_blocks: int = 106  # the carrier's width round the SSB, cut to the stream's band
    traffic_hold_s: float | None = None  # the load jumps this often: idle, `traffic` or full
    off_air: Spans = ()  # when it sends nothing
    underflows: Spans = ()  # when it runs out of samples, and leaves a gap in every 5 ms
    traffic_steps: tuple[tuple[float, float], ...] = ()  # (time_s, the new `traffic`)
    period_steps: tuple[tuple[float, int], ...] = ()  # (time_s, the new `period_ms`)
    lost_beams: tuple[tuple[float, int], ...] = ()  # (time_s, an SSB index that is sent no more)
    data_beams_db: tuple[float, ...] = ()  # above `power_db`; with none, data takes the SSBs' beams
    control: bool = False  # whether it sends control channels, SIB1, DM-RS and tracking signals
    evm: float = 0.0  # RMS, from peak limiting at full load
    window_s: float = 0.0  # the overlap in which each symbol fades into the next
    phones: int = 0  # that share the uplink, with timing advance; 0: one burst, in step
    lte: bool = False  # an LTE cell, centred on `ssb_offset_hz`; it has no SSB
    downlink: Downlink | None = None  # sent in place of data: its busy loop from half load up

    def __post_init__(self) -> None:
        require_within("the PCI", self.pci, 0, 1007)
        if self.scs_hz not in _CASES:
            raise InputError(f"the subcarrier spacing must be 15 or 30 kHz, not {self.scs_hz} Hz")
        if self.pattern not in _CASES[self.scs_hz]:
            raise InputError(f"there is no case {self.case} at {self.scs_hz // 1000} kHz")
        if self.l_max not in (None, 4, 8):
            raise InputError(f"l_max must be 4 or 8, not {self.l_max}")
        if not self.beams or len(set(self.beams)) != len(self.beams):
            raise InputError("a cell needs at least one beam, and each SSB index only once")
        if len(self.gains_db) != len(self.beams):
            raise InputError(f"{len(self.beams)} beams need as many gains")
        for _, period_ms in ((0.0, self.period_ms), *self.period_steps):
            if period_ms not in PERIODS_MS:
                raise InputError(f"the SSB period must be one of {PERIODS_MS} ms, not {period_ms}")
        beams_db = (*self.gains_db, *self.data_beams_db)
        for level_db in (self.power_db, self.pss_boost_db, self.uplink_db or 0, *beams_db):
            require_within("a level in dB", level_db, -MAX_DB, MAX_DB)
        require_within("the delay in s", self.delay_s, -1e6, 1e6)
        require_within("the first SFN", self.first_sfn, 0, 1023)
        for _, load in ((0.0, self.traffic), *self.traffic_steps):
            require_within("the traffic load", load, 0, 1)
        require_within("the number of resource blocks", self.resource_blocks, 20, 275)
        if self.traffic_hold_s is not None:
            require_within("the time that a load holds in s", self.traffic_hold_s, 1e-3, 1e6)
        require_spans("time off the air", self.off_air)
        require_spans("an underflow", self.underflows)
        require_within("the EVM", self.evm, 0, 0.3)
        require_within("the window in s", self.window_s, 0, CP_FRACTION / self.scs_hz)
        require_within("the number of phones", self.phones, 0, 16)
        if self.phones and self.uplink_db is None:
            raise InputError("phones need uplink_db")
        if any(index not in self.beams for _, index in self.lost_beams):
            raise InputError("a lost beam must be one of the cell's")
        if self.lte and self.scs_hz != 15_000:
            raise InputError("an LTE cell's subcarrier spacing is 15 kHz")
        if self.downlink and self.downlink.grids.shape[2] != 14 * self.scs_hz // 15_000:
            raise InputError("the downlink was recorded at another subcarrier spacing")

    @property
    def pattern(self) -> str:
        """The case of TS 38.213, 4.1, with the default filled in."""
        return self.case or _CASES[self.scs_hz][0]

    @property
    def gains_db(self) -> tuple[float, ...]:
        return (0.0,) * len(self.beams) if self.beam_gains_db is None else self.beam_gains_db


@dataclass(frozen=True, slots=True)
class Ssb:
    """The truth about one SSB."""

    sample: float  # where the PSS symbol's cyclic prefix begins, on the earliest path
    pci: int
    ssb_index: int
    sfn: int | None  # None for a recorded SSB whose MIB is unknown
    half_frame: int | None
    ssb_offset_hz: float
    scs_hz: int
    cfo_hz: float  # all of it, as measured with the radio's own clock
