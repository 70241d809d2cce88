"""Recordings on repeat, in place of simulated cells or under them."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from nrwatch.errors import InputError
from nrwatch.nr.numerology import HALF_FRAME_S, USUAL_PERIOD_S
from nrwatch.sim.cell import Ssb
from nrwatch.sim.channel import Channel
from nrwatch.sim.common import MAX_DB, Samples, Seed, add_overlap, amplitude, phasor, require_within
from nrwatch.sim.multipath import Multipath
from nrwatch.sim.noise import Reference


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    """Samples at the scene's rate. They keep their level, and the noise that they came with."""

    samples: Samples
    re_power: float  # of the SSB that SNR and SJR refer to
    scs_hz: int
    period_s: float | None = None  # None: its length if that is whole half frames, else padded
    ssbs: tuple[Ssb, ...] = ()  # those in `samples`, if known; jammers aim at the first's cell
    channel: Channel | None = None  # fades the recording's own noise too

    def __post_init__(self) -> None:
        if self.samples.ndim != 1 or not len(self.samples):
            raise InputError("a recording needs a one-dimensional array of samples")
        if not (0 < self.re_power < math.inf and self.scs_hz > 0):
            raise InputError("a recording needs a positive RE power and subcarrier spacing")


@dataclass(frozen=True, slots=True, eq=False)
class Underlay:
    """Real air that is played over and over under the cells."""

    samples: Samples = field(repr=False)  # at the scene's rate, with a mean square of 1
    level_db: float = -10.0  # per RE above the reference, as a mean over the stream's band

    def __post_init__(self) -> None:
        if self.samples.ndim != 1 or not len(self.samples):
            raise InputError("an underlay needs a one-dimensional array of samples")
        require_within("an underlay's level in dB", self.level_db, -MAX_DB, MAX_DB)

    def add_to(self, out: Samples, start: int, reference: Reference) -> None:
        variance = reference.re_power * reference.rate_hz / reference.scs_hz
        level, length = math.sqrt(variance) * amplitude(self.level_db), len(self.samples)
        for origin in range(start - start % length, start + len(out), length):
            low, high = max(start - origin, 0), start + len(out) - origin
            add_overlap(out, start, self.samples[low:high] * np.float32(level), origin + low)


def fit_to_band(samples: Samples, rate_hz: float, new_rate_hz: float) -> Samples:
    """A loop of whole frames (10 ms) from `samples`, at the new rate, with no DC and unit power.

    A wider recording is cut to its middle. A narrower one is repeated side by side, each copy some
    frames later than the last, or its own noise would be a band of interference.
    """
    from scipy import fft

    frames = int(len(samples) / rate_hz * 100)
    if not frames:
        raise InputError("an underlay needs at least 10 ms of samples")
    old, new = (round(frames * rate / 100) for rate in (rate_hz, new_rate_hz))
    spectrum = fft.fft(samples[:old])
    spectrum[0] = 0
    bins = (np.arange(new) + new // 2) % new - new // 2
    copies = (bins + old // 2) // old
    fitted = fft.ifft(spectrum[bins % old] * phasor(copies * bins * (frames // 7) / frames))
    if not 0 < (deviation := fitted.std()) < math.inf:
        raise InputError("an underlay needs finite samples that are not all alike")
    return np.asarray(fitted / deviation, np.complex64)


class Playback:
    """Plays a recording over and over, with zeros from its end to the end of its period."""

    def __init__(self, recording: Recording, rate_hz: float, seed: Seed = (0,)) -> None:
        self._recording = recording
        self._multipath = recording.channel and Multipath(recording.channel, rate_hz, seed)
        length = len(recording.samples)
        self.centre_hz = sum(ssb.ssb_offset_hz + ssb.cfo_hz for ssb in recording.ssbs[:1])
        half_frame, usual = HALF_FRAME_S * rate_hz, USUAL_PERIOD_S * rate_hz
        if recording.period_s is not None:
            self._period = round(recording.period_s * rate_hz)
        elif round(round(length / half_frame) * half_frame) == length:
            self._period = length
        else:
            self._period = round(math.ceil(length / usual) * usual)
        if self._period < length:
            raise InputError(f"the recording is longer than its period, {recording.period_s} s")

    def add_to(self, out: Samples, start: int) -> None:
        if self._multipath:
            self._multipath.add_to(out, start, self._add_sent)
        else:
            self._add_sent(out, start)

    def _add_sent(self, out: Samples, start: int) -> None:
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
