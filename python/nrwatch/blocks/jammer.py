"""Simulated jammers for any stream. They add to samples and have no use for a transmitter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pmt

from nrwatch import sim
from nrwatch.blocks import pmts
from nrwatch.blocks.scout import Scout
from nrwatch.blocks.streams import Paint, StreamStage, Tag
from nrwatch.errors import InputError
from nrwatch.receiver import SearchConfig
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import HISTORY_S
from nrwatch.sim.jammers import MAX_LAG_S, SETTINGS

MAX_HOLD_S = 0.2  # the longest SSB period, and time to measure the burst


class Jammer(StreamStage):
    """Adds a jammer of `kind`, `sjr_db` below the SSB per resource element, and tags each change.

    It is on while `active` and within `schedule`, a list of (start_s, end_s) that means always
    when empty. `settings` are further fields of `nrwatch.sim.Jammer`. The SSB's level is
    `ssb_power` at `scs_hz` if given, or else the stream's `ssb_power` tag, or else measured on the
    input. Its frequency and timing, for the kinds that need them, are always measured.
    """

    _LABEL = "Jammer"

    def __init__(
        self,
        rate_hz: float,
        sjr_db: float = 0.0,
        active: bool = True,
        schedule: Sequence[tuple[float, float]] = (),
        seed: int = 0,
        ssb_power: float | None = None,
        scs_hz: int = 15_000,
        kind: str = "barrage",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        if ssb_power is not None and not (0 < ssb_power < math.inf and scs_hz > 0):
            raise InputError(f"an SSB can't have a power of {ssb_power} at {scs_hz} Hz")
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        for name in sorted(set(settings or ()).difference(*SETTINGS.values())):
            raise InputError(f"no jammer has a setting called {name!r}")
        self._jammer = sim.Jammer(kind, sjr_db, **(settings or {}))
        self.set_schedule(schedule)
        self._rate_hz, self._active, self._seed = rate_hz, active, seed
        self._reference = sim.Reference(ssb_power, rate_hz, scs_hz) if ssb_power else None
        self._frequency_hz: float | None = None
        self._centre_hz: float | None = None  # of the SSB
        self._scout: Scout | None = None
        self._swept = False
        self._held: list[tuple[Samples, list[Tag]]] = []
        self._position = 0  # of the first sample held
        self._tagged: tuple[str, float] | None = None  # the kind and SJR; None while off
        super().__init__(self._LABEL, rate_hz)

    def set_kind(self, kind: str) -> None:
        self._jammer = replace(self._jammer, kind=kind)

    def set_sjr_db(self, sjr_db: float) -> None:
        self._jammer = replace(self._jammer, sjr_db=sjr_db)

    def set_active(self, active: bool) -> None:
        self._active = active

    def set_schedule(self, schedule: Sequence[tuple[float, float]]) -> None:
        self._jammer = replace(self._jammer, spans=tuple(schedule) or sim.Jammer().spans)

    def push(self, samples: Samples, tags: list[Tag]) -> None:
        for tag in tags:
            if pmt.eq(tag.key, pmts.SSB_POWER_TAG) and not self._reference:
                given = pmts.decode(sim.Reference, tag.value)
                self._reference = replace(given, rate_hz=self._rate_hz)
            if pmt.eq(tag.key, pmts.FREQUENCY_TAG):
                self._frequency_hz = pmt.to_double(tag.value)
        self._held.append((samples, tags))
        if self._scout:
            self._scout.push(samples)
        self._release(ended=False)
        if self._held:
            self._held[-1] = samples.copy(), tags

    def finish(self) -> None:
        if self._scout:
            self._scout.flush()
        self._release(ended=True)

    def _listen(self, ended: bool) -> Scout:
        """A new scout, which has heard all that is held."""
        config = SearchConfig(self._rate_hz, self._frequency_hz, sweep=self._swept)
        scout = Scout(config, self._position)
        for samples, _ in self._held:
            scout.push(samples)
        if ended:
            scout.flush()
        return scout

    def _ready(self, jammer: sim.Jammer) -> bool:
        """Takes in what the scout has found, and says whether this jammer needs no more."""
        best = self._scout.strongest if self._scout else None
        if best:
            measured = sim.Reference(best.signal_power, self._rate_hz, best.scs_hz)
            self._reference = self._reference or measured
            self._centre_hz = best.ssb_offset_hz + best.cfo_hz
        if jammer.locks:
            return best is not None
        return self._reference is not None and (jammer.white or self._centre_hz is not None)

    def _release(self, ended: bool) -> None:
        """Pass on what is held. Samples to be jammed stay until enough is known of the SSB."""
        jammer = self._jammer if self._active else replace(self._jammer, spans=())
        if not self._ready(jammer):
            self._scout = self._scout or self._listen(ended)
        elif not jammer.locks:
            self._scout = None
        while self._held:
            samples, tags = self._held[0]
            start, stop = self._position, self._position + len(samples)
            ranges = jammer.on_between(start, stop, self._rate_hz)
            if ranges and not self._can_jam(jammer, ended):
                return
            tags = tags + self._changes(start, stop, ranges, jammer)
            self.outlet.write(samples, tags, paint=self._painter(jammer) if ranges else None)
            self._position = stop
            del self._held[0]
            if self._scout:
                self._scout.forget_before(stop - (MAX_LAG_S + HISTORY_S) * self._rate_hz)

    def _can_jam(self, jammer: sim.Jammer, ended: bool) -> bool:
        """Whether enough is known to jam the first chunk held."""
        later = sum(len(chunk) for chunk, _ in self._held[1:])
        if not self._ready(jammer):
            if not ended and later + len(self._held[0][0]) <= MAX_HOLD_S * self._rate_hz:
                return False
            self._swept = True  # a last resort, as it is slow
            self._scout = self._listen(ended)
            if not self._ready(jammer):
                hint = "; give it the SSB power" if jammer.white else " and to aim at"
                raise InputError(f"{self._LABEL} found no SSB to set its SJR by{hint}")
        # The receiver takes a while to report the SSBs in a chunk.
        return not jammer.locks or ended or later >= HISTORY_S * self._rate_hz

    def _painter(self, jammer: sim.Jammer) -> Paint:
        reference = self._reference
        assert reference
        target = sim.Target(self._centre_hz or 0.0)
        if self._scout:
            target = replace(target, ssbs=self._scout.ssbs)
        return lambda out, start: sim.add_jammer(out, start, jammer, reference, self._seed, target)

    def _changes(
        self, start: int, stop: int, ranges: list[tuple[int, int]], jammer: sim.Jammer
    ) -> list[Tag]:
        states: dict[int, tuple[str, float] | None] = {start: None}
        for low, high in ranges:
            states |= {low: (jammer.kind, jammer.sjr_db), high: None}
        tags = []
        for offset, state in states.items():
            if offset < stop and state != self._tagged:
                self._tagged = state
                value = {"on": bool(state), "kind": jammer.kind, "sjr_db": float(jammer.sjr_db)}
                tags.append(pmts.make_tag(offset, pmts.JAMMER_TAG, value))
        return tags


class AwgnJammer(Jammer):
    """The Jammer under the name that the paper gives it. Its default kind is white noise."""

    _LABEL = "AWGN Jammer"
