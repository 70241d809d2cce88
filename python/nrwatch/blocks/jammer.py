"""A simulated jammer for any stream. It adds noise to samples and has no use for a transmitter."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pmt

from nrwatch.blocks import pmts
from nrwatch.blocks.streams import StreamStage, Tag
from nrwatch.errors import InputError
from nrwatch.nr.numerology import HALF_FRAME_S
from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import HISTORY_S
from nrwatch.sim import Jammer, Reference, add_jammer

MAX_HOLD_S = 0.2  # the longest SSB period, and time to measure the burst


class _Meter:
    """Measures the strongest SSB of the stream's first burst."""

    def __init__(self, config: SearchConfig) -> None:
        self._rate_hz = config.rate_hz
        self._receiver = Receiver(config)
        self._seen: list[Observation] = []

    def push(self, samples: Samples) -> Reference | None:
        self._seen += self._receiver.push(samples)
        reported_s = self._receiver.sample_count / self._rate_hz - HISTORY_S
        if self._seen and reported_s > self._seen[0].time_s + HALF_FRAME_S:
            return self._strongest()
        return None

    def flush(self) -> Reference | None:
        self._seen += self._receiver.flush()
        return self._strongest() if self._seen else None

    def _strongest(self) -> Reference:
        burst = [ssb for ssb in self._seen if ssb.time_s < self._seen[0].time_s + HALF_FRAME_S]
        best = max(burst, key=lambda ssb: ssb.signal_power)
        return Reference(best.signal_power, self._rate_hz, best.scs_hz)


class AwgnJammer(StreamStage):
    """Adds white noise, `sjr_db` below the SSB per resource element, and tags each change.

    It is on while `active` and within `schedule`, a list of (start_s, end_s) that means always
    when empty. The SSB's level is `ssb_power` at `scs_hz` if given, or else the stream's
    `ssb_power` tag, or else measured on the input.
    """

    def __init__(
        self,
        rate_hz: float,
        sjr_db: float = 0.0,
        active: bool = True,
        schedule: Sequence[tuple[float, float]] = (),
        seed: int = 0,
        ssb_power: float | None = None,
        scs_hz: int = 15_000,
    ) -> None:
        if ssb_power is not None and not (0 < ssb_power < math.inf and scs_hz > 0):
            raise InputError(f"an SSB can't have a power of {ssb_power} at {scs_hz} Hz")
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        self._jammer = Jammer(sjr_db=sjr_db)
        self.set_schedule(schedule)
        self._rate_hz, self._active, self._seed = rate_hz, active, seed
        self._reference = Reference(ssb_power, rate_hz, scs_hz) if ssb_power else None
        self._meter: _Meter | None = None
        self._held: list[tuple[Samples, list[Tag]]] = []
        self._position = 0  # of the first sample held
        self._tagged_sjr_db: float | None = None  # None while off
        super().__init__("AWGN Jammer", rate_hz)

    def set_sjr_db(self, sjr_db: float) -> None:
        self._jammer = replace(self._jammer, sjr_db=sjr_db)

    def set_active(self, active: bool) -> None:
        self._active = active

    def set_schedule(self, schedule: Sequence[tuple[float, float]]) -> None:
        self._jammer = replace(self._jammer, spans=tuple(schedule) or Jammer().spans)

    def push(self, samples: Samples, tags: list[Tag]) -> None:
        self._reference = self._reference or self._learn(samples, tags)
        self._held.append((samples.copy(), tags))
        self._release(patience=MAX_HOLD_S * self._rate_hz)

    def finish(self) -> None:
        if self._meter and not self._reference:
            self._reference = self._meter.flush()
        self._release(patience=0)

    def _learn(self, samples: Samples, tags: list[Tag]) -> Reference | None:
        frequency_hz = None
        for tag in tags:
            if pmt.eq(tag.key, pmts.SSB_POWER_TAG):
                return replace(pmts.decode(Reference, tag.value), rate_hz=self._rate_hz)
            if pmt.eq(tag.key, pmts.FREQUENCY_TAG):
                frequency_hz = pmt.to_double(tag.value)
        self._meter = self._meter or _Meter(SearchConfig(self._rate_hz, frequency_hz))
        return self._meter.push(samples)

    def _sweep(self, skip: int) -> Reference:
        """Search the held samples at every frequency: a last resort, as it is slow."""
        meter = _Meter(SearchConfig(self._rate_hz, sweep=True))
        for samples, _ in self._held:
            if reference := meter.push(samples[skip:]):
                return reference
            skip = 0
        if reference := meter.flush():
            return reference
        raise InputError("AWGN Jammer found no SSB to set its SJR by; give it the SSB power")

    def _release(self, patience: float) -> None:
        """Pass on what is held. Samples to be jammed stay until the SSB's level is known."""
        while self._held:
            samples, tags = self._held[0]
            start, stop = self._position, self._position + len(samples)
            jammer = self._jammer if self._active else replace(self._jammer, spans=())
            ranges = jammer.on_between(start, stop, self._rate_hz)
            if ranges:
                if not self._reference and sum(len(chunk) for chunk, _ in self._held) <= patience:
                    return
                self._reference = self._reference or self._sweep(skip=ranges[0][0] - start)
                add_jammer(samples, start, jammer, self._reference, self._seed)
            self.outlet.write(samples, tags + self._changes(start, stop, ranges, jammer.sjr_db))
            self._position = stop
            del self._held[0]

    def _changes(
        self, start: int, stop: int, ranges: list[tuple[int, int]], sjr_db: float
    ) -> list[Tag]:
        levels: dict[int, float | None] = {start: None}
        for low, high in ranges:
            levels |= {low: sjr_db, high: None}
        tags = []
        for offset, level in levels.items():
            if offset < stop and level != self._tagged_sjr_db:
                self._tagged_sjr_db = level
                state = {"on": level is not None, "sjr_db": float(sjr_db)}
                tags.append(pmts.make_tag(offset, pmts.JAMMER_TAG, state))
        return tags
