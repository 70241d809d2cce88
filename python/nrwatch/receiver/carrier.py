"""Gives each SSB what is known of the rest of its carrier: its levels, and its other cells."""

import math
from dataclasses import dataclass, replace

from nrwatch.nr.numerology import CP_FRACTION, HALF_FRAME_S, SSB_SYMBOLS, first_symbols
from nrwatch.receiver.prefixes import PERIOD_BLOCKS, PrefixMeter
from nrwatch.receiver.types import CarrierLevels, Cochannel, Observation
from nrwatch.receiver.window import Readable

_MAX_CARRIERS, _MAX_BEAMS = 16, 128
_SMOOTHING = 0.05  # of a beam's power, for each SSB
_SILENT_S = 0.35  # a beam that has not been found for two of the longest periods gives no timing
_FORGET_S = 60.0  # how long a cell that is out of sight may still be sending traffic
_IN_STEP = (-0.15, 0.35)  # prefixes after the strongest cell's, within which traffic cancels
_HANDOVER = 2.0  # how much stronger another beam must be to take over the timing


@dataclass(slots=True)
class _Beam:
    pci: int
    power: float  # smoothed
    time_s: float  # when last found
    period_s: float = 0.0
    aligned: bool = True


class _Carrier:
    """The cells that share one SSB frequency and spacing."""

    def __init__(self, rate_hz: float, first: Observation) -> None:
        self.meter = PrefixMeter(rate_hz, first.scs_hz, first.ssb_offset_hz)
        self.last_s = first.time_s
        self._prefix = CP_FRACTION * rate_hz / first.scs_hz
        self._symbol_s = (1 + CP_FRACTION) / first.scs_hz
        # Cases B and C differ by a fifth of a prefix, in two symbols of fourteen.
        self._first_symbols = first_symbols("A" if first.scs_hz == 15_000 else "C", 8)
        self._beams: dict[tuple[int, int], _Beam] = {}
        self._leader: _Beam | None = None  # whose timing the meter has
        self._levels: CarrierLevels | None = None
        self.restart(first)

    def restart(self, o: Observation) -> None:
        self.meter.restart(self._half_frame(o), o.sample, o.signal_power + o.noise_power)
        self._levels = None

    def measure(
        self, window: Readable, o: Observation, image: complex
    ) -> tuple[float | None, CarrierLevels | None, Cochannel]:
        meter, self.last_s = self.meter, o.time_s
        if meter.blocks > 0.75 * PERIOD_BLOCKS:
            self._levels = meter.summarize(meter.close(o.signal_power + o.noise_power))
        leads = o.found and self._follow(o)
        start = o.sample - (0 if leads or not self._leader else self._lateness(o))
        prefix_power = None if o.blank else meter.ssb_interference(window, start, image, leads)
        return prefix_power, self._levels, self._others(o)

    def _half_frame(self, o: Observation) -> float:
        """The sample at which this SSB's half-frame starts."""
        blocks, symbol = divmod(self._first_symbols[o.ssb_index], len(self.meter.prefixes))
        return o.sample - blocks * self.meter.block - float(self.meter.prefixes[symbol])

    def _lateness(self, o: Observation) -> float:
        """How many samples this SSB's symbols come after the nearest of the strongest cell."""
        since = self.meter.slip(o.sample) % self.meter.block
        starts = [*self.meter.prefixes.tolist(), self.meter.block + self.meter.prefixes[0]]
        return min((since - start for start in starts), key=abs)

    def _follow(self, o: Observation) -> bool:
        """Note a beam that was found. Returns whether it is the one that gives the timing."""
        key = o.pci, o.ssb_index
        beam = self._beams.pop(key, None) or _Beam(o.pci, o.signal_power, o.time_s)
        self._beams[key] = beam  # last, so that the first is the longest unseen
        if len(self._beams) > _MAX_BEAMS:
            del self._beams[next(iter(self._beams))]
        beam.power += _SMOOTHING * (o.signal_power - beam.power)
        beam.time_s, beam.period_s = o.time_s, o.period_s
        leader = self._leader or beam
        if o.time_s - leader.time_s > _SILENT_S or beam.power > _HANDOVER * leader.power:
            leader = beam
        self._leader = leader
        if leader is beam:
            if abs(self.meter.slip(self._half_frame(o))) > self._prefix:
                self.restart(o)
            else:
                self.meter.align(self._half_frame(o))
        beam.aligned = _IN_STEP[0] <= self._lateness(o) / self._prefix <= _IN_STEP[1]
        return leader is beam

    def _others(self, o: Observation) -> Cochannel:
        power = unaligned = overlap = 0.0
        for beam in self._beams.values():
            if beam.pci != o.pci and o.time_s - beam.time_s < _FORGET_S:
                power = max(power, beam.power)
                unaligned = max(unaligned, 0.0 if beam.aligned else beam.power)
                apart_s = math.remainder(o.time_s - beam.time_s, beam.period_s or HALF_FRAME_S)
                if abs(apart_s) < SSB_SYMBOLS * self._symbol_s and beam.pci not in o.neighbours:
                    overlap += beam.power
        return Cochannel(power, unaligned, overlap)


class CarrierWatch:
    """Follows each carrier at one tuning of the radio."""

    def __init__(self, rate_hz: float, frequency_hz: float | None) -> None:
        self._rate_hz, self._frequency_hz = rate_hz, frequency_hz or None
        self._carriers: dict[tuple[float, int], _Carrier] = {}
        self._broken: set[tuple[float, int]] = set()
        self._image = 0j

    def measure(self, window: Readable, o: Observation, image: complex) -> Observation:
        """`o` with its carrier's measurements. `image` is the radio's, as `Extractor` has it."""
        self.advance(window, o.sample)
        key, self._image = (o.ssb_offset_hz, o.scs_hz), image
        if key not in self._carriers:
            if len(self._carriers) == _MAX_CARRIERS:
                del self._carriers[min(self._carriers, key=lambda k: self._carriers[k].last_s)]
            self._carriers[key] = _Carrier(self._rate_hz, o)
        elif key in self._broken:
            self._carriers[key].restart(o)
        self._broken.discard(key)
        prefix_power, levels, others = self._carriers[key].measure(window, o, image)
        return replace(
            o,
            prefix_power=prefix_power,
            carrier=levels,
            cochannel=others,
            centre_hz=self._frequency_hz,
        )

    def advance(self, window: Readable, until: float) -> None:
        """Measure up to sample `until`, before which no more SSBs will come."""
        for key, carrier in self._carriers.items():
            if key not in self._broken:
                carrier.meter.advance(window, until, self._image)

    def interrupt(self) -> None:
        """Samples have gone missing, so each carrier waits for an SSB to give its timing."""
        self._broken = set(self._carriers)
