"""A recording on repeat, in place of simulated cells."""

import math
from dataclasses import dataclass, replace

from nrwatch.errors import InputError
from nrwatch.nr.numerology import HALF_FRAME_S
from nrwatch.sim.cell import Ssb
from nrwatch.sim.common import Samples, add_overlap

_USUAL_PERIOD_S = 20e-3


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    """Samples at the scene's rate. They keep their level, and the noise that they came with."""

    samples: Samples
    re_power: float  # of the SSB that SNR and SJR refer to
    scs_hz: int
    period_s: float | None = None  # None: its length if that is whole half frames, else padded
    ssbs: tuple[Ssb, ...] = ()  # those in `samples`, if known; jammers aim at the first's cell

    def __post_init__(self) -> None:
        if self.samples.ndim != 1 or not len(self.samples):
            raise InputError("a recording needs a one-dimensional array of samples")
        if not (0 < self.re_power < math.inf and self.scs_hz > 0):
            raise InputError("a recording needs a positive RE power and subcarrier spacing")


class Playback:
    """Plays a recording over and over, with zeros from its end to the end of its period."""

    def __init__(self, recording: Recording, rate_hz: float) -> None:
        self._recording = recording
        length = len(recording.samples)
        self.centre_hz = sum(ssb.ssb_offset_hz + ssb.cfo_hz for ssb in recording.ssbs[:1])
        half_frame, usual = HALF_FRAME_S * rate_hz, _USUAL_PERIOD_S * rate_hz
        if recording.period_s is not None:
            self._period = round(recording.period_s * rate_hz)
        elif round(round(length / half_frame) * half_frame) == length:
            self._period = length
        else:
            self._period = round(math.ceil(length / usual) * usual)
        if self._period < length:
            raise InputError(f"the recording is longer than its period, {recording.period_s} s")

    def add_to(self, out: Samples, start: int) -> None:
        for origin in self._origins(start, start + len(out)):
            add_overlap(out, start, self._recording.samples, origin)

    def ssbs(self, start: int, stop: int) -> list[Ssb]:
        return [
            replace(ssb, sample=origin + ssb.sample)
            for origin in self._origins(start, stop)
            for ssb in self._recording.ssbs
            if start <= origin + ssb.sample < stop
        ]

    def aimed_at(self, ssb: Ssb) -> bool:
        first = self._recording.ssbs[0]
        return (ssb.pci, ssb.ssb_offset_hz) == (first.pci, first.ssb_offset_hz)

    def _origins(self, start: int, stop: int) -> range:
        return range(start - start % self._period, stop, self._period)
