"""What describes a jammer, and what it is aimed at. Jammers are made in samples only."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from nrwatch.errors import InputError
from nrwatch.nr.numerology import SSB_SUBCARRIERS
from nrwatch.sim.cell import Ssb
from nrwatch.sim.channel import Channel
from nrwatch.sim.common import MAX_DB, Spans, inside, require_spans, require_within

# Each kind, and the fields of Jammer that shape it.
SETTINGS = {
    "barrage": (),
    "partial_band": ("band",),
    "tone": ("tones",),
    "multi_tone": ("tones",),
    "sweep": ("band", "period_s"),
    "pulsed": ("duty", "period_s"),
    "gated": ("part",),
    "ofdm": ("aligned", "order"),
    "false_pss": ("n_id_2", "delay_s", "cfo_hz"),
}
KINDS = tuple(SETTINGS)
# What a gated jammer covers: rectangles of symbols, then subcarriers (TS 38.211, 7.4.3.1).
PARTS = {
    "ssb": (((0, 4), (0, 240)),),
    "pss": (((0, 1), (56, 183)),),
    "sss": (((2, 3), (56, 183)),),
    "pbch": (((1, 2), (0, 240)), ((2, 3), (0, 48)), ((2, 3), (192, 240)), ((3, 4), (0, 240))),
}
MAX_LEAD_S = 1e-4  # how far a false PSS may come before the real one
MAX_LAG_S = 0.16

_TONES = {"tone": (137.3,), "multi_tone": (35.0, 88.6, 137.3, 190.5)}
_BANDS = {"partial_band": (30.0, 102.0), "sweep": (0.0, 240.0)}


@dataclass(frozen=True, slots=True)
class Jammer:
    """`sjr_db` is the reference's RE power over the jammer's, averaged over the 240 x 4 grid.

    For `sweep` and `pulsed` it is the mean over many SSBs. A false PSS that misses the SSB has the
    power that it would need on it. Frequencies are SSB subcarrier numbers, and may be fractional.
    """

    kind: str = "barrage"
    sjr_db: float = 0.0
    spans: Spans = ((0.0, math.inf),)  # when it is on
    band: tuple[float, float] | None = None  # partial_band, sweep: [low, high)
    tones: tuple[float, ...] | None = None  # tone, multi_tone
    period_s: float = 0.2371e-3  # sweep, pulsed: one that divides 20 ms hits every SSB alike
    duty: float = 0.3  # pulsed
    part: str = "ssb"  # gated: a key of PARTS
    aligned: bool = True  # ofdm: whether its symbols line up with the SSB's
    order: int = 16  # ofdm: of its QAM
    n_id_2: int | None = None  # false_pss: None for the cell's own
    delay_s: float = 0.5e-6  # false_pss: after each real PSS; milliseconds put it elsewhere
    cfo_hz: float = 300.0  # false_pss: from the cell's frequency
    channel: Channel | None = None  # `sjr_db` is then of its mean power
    approach_db: float = 0.0  # it comes on this much weaker, and grows evenly in dB
    approach_s: float = 1.0  # until it reaches `sjr_db`, this long after it came on

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"unknown jammer {self.kind!r}; the kinds are {', '.join(KINDS)}")
        require_within("the SJR in dB", self.sjr_db, -MAX_DB, MAX_DB)
        require_spans("a jammer", self.spans)
        if self.band is not None:
            low, high = self.band
            reach = 0 if self.kind == "partial_band" else 10 * SSB_SUBCARRIERS
            require_within("a band's first subcarrier", low, -reach, SSB_SUBCARRIERS - 1)
            require_within("a band's end", high, max(low, 0) + 1, SSB_SUBCARRIERS + reach)
        if self.tones is not None:
            require_within("the number of tones", len(set(self.tones)), 1, 64)
            for tone in self.tones:
                require_within("a tone's subcarrier", tone, 0, SSB_SUBCARRIERS - 1)
        require_within("a jammer's period in s", self.period_s, 5e-6, 20e-3)
        require_within("the duty cycle", self.duty, 0.01, 1)
        if self.part not in PARTS:
            raise InputError(f"unknown part {self.part!r}; the parts are {', '.join(PARTS)}")
        if self.order not in (4, 16, 64, 256):
            raise InputError(f"the QAM order must be 4, 16, 64 or 256, not {self.order}")
        if self.n_id_2 not in (None, 0, 1, 2):
            raise InputError(f"N_ID2 must be 0, 1 or 2, not {self.n_id_2}")
        require_within("a false PSS's delay in s", self.delay_s, -MAX_LEAD_S, MAX_LAG_S)
        require_within("a false PSS's CFO in Hz", self.cfo_hz, -1e5, 1e5)
        require_within("a jammer's approach in dB", self.approach_db, 0, MAX_DB)
        require_within("a jammer's approach in s", self.approach_s, 1e-3, 1e6)

    @property
    def white(self) -> bool:
        """Whether it fills the stream's band, and so need not know where the SSB is."""
        return self.kind in ("barrage", "pulsed")

    @property
    def locks(self) -> bool:
        """Whether it needs the SSBs' timing."""
        return self.kind in ("gated", "false_pss") or (self.kind == "ofdm" and self.aligned)

    @property
    def settings(self) -> dict[str, object]:
        """The fields that shape this kind, with its defaults filled in."""
        defaults = {"band": _BANDS.get(self.kind), "tones": _TONES.get(self.kind)}
        values = {name: getattr(self, name) for name in SETTINGS[self.kind]}
        return {name: defaults.get(name) if v is None else v for name, v in values.items()}

    @property
    def subcarriers(self) -> tuple[float, ...]:
        """Where the tones are, with the kind's default filled in."""
        return tuple(sorted(set(self.tones or _TONES[self.kind])))

    @property
    def edges(self) -> tuple[float, float]:
        """The band, with the kind's default filled in."""
        low, high = self.band or _BANDS[self.kind]
        return low, high

    def on_between(self, start: int, stop: int, rate_hz: float) -> list[tuple[int, int]]:
        """The half-open ranges of samples in [start, stop) when it is on, sorted and disjoint."""
        return inside(self.spans, start, stop, rate_hz)


@dataclass(frozen=True, slots=True)
class Target:
    """What a jammer knows of the cell."""

    centre_hz: float = 0.0  # where SSB subcarrier 120 lies in the stream, CFO included
    ssbs: Callable[[int, int], list[Ssb]] = lambda start, stop: []  # those that begin in a range
