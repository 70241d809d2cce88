"""What a real radio does to the samples between its antenna and its output."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.errors import InputError
from nrwatch.sim.common import (
    MAX_DB,
    Samples,
    Seed,
    Spans,
    amplitude,
    inside,
    oscillator,
    require_spans,
    require_within,
)
from nrwatch.sim.noise import Reference

# The oscillator's phase is drawn at these instants, and interpolated between them. It repeats
# after 131 ms, which no SSB period divides, so each SSB meets another part of it.
_KNOTS, _KNOT_RATE_HZ = 1 << 17, 997_301.0


@dataclass(frozen=True, slots=True)
class Agc:
    """Automatic gain control. It measures power sixteen times in `hold_s`, and heeds the most."""

    level_db: float = -15.0  # of I and of Q, RMS, from full scale
    hold_s: float = 0.1
    step_db: float = 1.0

    def __post_init__(self) -> None:
        require_within("the AGC's level in dB", self.level_db, -MAX_DB, MAX_DB)
        require_within("the AGC's hold time in s", self.hold_s, 1e-3, 2)
        require_within("the AGC's step in dB", self.step_db, 0.01, 20)


@dataclass(frozen=True, slots=True)
class Frontend:
    """A radio's flaws; the defaults have none. Times are those of the stream."""

    gain_db: float = 0.0  # on all that the antenna hears, and on the noise
    gain_steps: tuple[tuple[float, float], ...] = ()  # (time_s, change_db)
    drift_db: float = 0.0  # of the noise floor, peak to peak
    drift_period_s: float = 10.0
    # (offset_hz, level_db above an RE at the first gain); 0 Hz is a DC spike. They arise after
    # the amplifier, so gain steps leave them alone.
    spurs: tuple[tuple[float, float], ...] = ()
    iq_gain_db: float = 0.0  # of Q over I
    iq_phase_deg: float = 0.0
    phase_noise_deg: float = 0.0  # RMS
    loop_bandwidth_hz: float = 30e3  # the phase noise is flat to here, then falls 20 dB a decade
    clip: bool = False  # whether I and Q are held within the converter's full scale, which is 1
    bits: int | None = None  # of the converter, which then also clips
    dead: Spans = ()  # when it delivers zeros
    gain_ramps: tuple[tuple[float, float, float], ...] = ()  # (start_s, end_s, change_db)
    agc: Agc | None = None  # works from `gain_db`; steps and ramps come on top
    # Of I and of Q, in full scales. It reaches the converter, and the radio then takes it off.
    dc_offset: complex = 0j
    dc_spans: Spans = ((0.0, math.inf),)  # when it is there

    def __post_init__(self) -> None:
        gain_db = self.gain_db
        for time_s, change_db in ((0.0, 0.0), *sorted(self.gain_steps)):
            require_within("a gain step's time in s", time_s, 0, 1e6)
            gain_db += change_db
            require_within("the gain in dB", gain_db, -MAX_DB / 2, MAX_DB / 2)
        require_within("the noise drift in dB", self.drift_db, 0, 40)
        require_within("the noise drift's period in s", self.drift_period_s, 1e-3, 1e6)
        for _, level_db in self.spurs:
            require_within("a spur's level in dB", level_db, -MAX_DB, MAX_DB)
        require_within("the I/Q gain imbalance in dB", self.iq_gain_db, -6, 6)
        require_within("the I/Q phase imbalance in degrees", self.iq_phase_deg, -45, 45)
        require_within("the phase noise in degrees", self.phase_noise_deg, 0, 90)
        require_within("the loop bandwidth in Hz", self.loop_bandwidth_hz, 100, 300e3)
        require_within("the number of bits", 8 if self.bits is None else self.bits, 2, 24)
        require_spans("dead input", self.dead)
        require_spans("a gain ramp", tuple(ramp[:2] for ramp in self.gain_ramps))
        for _, end_s, _ in self.gain_ramps:
            require_within("a gain ramp's end in s", end_s, 0, 1e6)
            require_within("the gain in dB", self.gain_db_at(end_s), -MAX_DB / 2, MAX_DB / 2)
        require_within("the DC offset", abs(self.dc_offset), 0, 2)
        require_spans("a DC offset", self.dc_spans)
        if self.dc_offset and not (self.clip or self.bits):
            raise InputError("a DC offset that is taken off again needs a converter that clips")

    def gain_db_at(self, time_s: float) -> float:
        """The gain, with its steps and ramps but without the AGC's part."""
        stepped_db = sum(db for at_s, db in self.gain_steps if at_s <= time_s)
        ramped_db = sum(
            db * min(max((time_s - start_s) / (end_s - start_s), 0), 1)
            for start_s, end_s, db in self.gain_ramps
        )
        return self.gain_db + stepped_db + ramped_db


class Impairments:
    """Applies a `Frontend` in place, to samples that begin at any `start`."""

    def __init__(self, frontend: Frontend, reference: Reference, seed: Seed) -> None:
        self._frontend, self._rate_hz = frontend, reference.rate_hz
        for offset_hz, _ in frontend.spurs:
            require_within(
                "a spur's offset in Hz", offset_hz, -self._rate_hz / 2, self._rate_hz / 2
            )
        random = np.random.default_rng(seed)
        self._drift_turns = random.random()
        self._spurs = [
            (hz / self._rate_hz, math.sqrt(reference.re_power) * amplitude(db), random.random())
            for hz, db in frontend.spurs
        ]
        self._phase = _phase_noise(frontend, random) if frontend.phase_noise_deg else None

    def drift(self, noise: Samples, start: int) -> None:
        frontend = self._frontend
        if frontend.drift_db:
            step = 1 / (frontend.drift_period_s * self._rate_hz)
            swing = oscillator(start, len(noise), step, self._drift_turns).real
            noise *= np.exp(swing * np.float32(math.log(amplitude(frontend.drift_db / 2))))

    def apply(self, out: Samples, start: int) -> None:
        frontend, stop = self._frontend, start + len(out)
        if self._phase is not None:
            _kernels.turn(out, self._phase, start, _KNOT_RATE_HZ / self._rate_hz)
        self._amplify(out, start)
        self._ramp(out, start)
        if frontend.iq_gain_db or frontend.iq_phase_deg:
            skew = cmath.rect(amplitude(frontend.iq_gain_db), math.radians(frontend.iq_phase_deg))
            image = out.conj()
            image *= np.complex64((1 - skew.conjugate()) / 2)
            out *= np.complex64((1 + skew) / 2)
            out += image
        for step, level, turns in self._spurs:
            out += oscillator(start, len(out) if step else 1, step, turns) * np.float32(level)
        spans = frontend.dc_spans if frontend.dc_offset else ()
        offset = [out[a - start : b - start] for a, b in inside(spans, start, stop, self._rate_hz)]
        for part in offset:
            part += np.complex64(frontend.dc_offset)
        parts = out.view(np.float32)
        if frontend.bits is not None:
            scale = 2.0 ** (frontend.bits - 1)
            parts *= scale
            np.clip(np.rint(parts, out=parts), -scale, scale - 1, out=parts)
            parts *= 1 / scale
        elif frontend.clip:
            np.clip(parts, -1, 1, out=parts)
        for part in offset:
            part -= np.complex64(frontend.dc_offset)
        for low, high in inside(frontend.dead, start, stop, self._rate_hz):
            out[low - start : high - start] = 0

    def _ramp(self, out: Samples, start: int) -> None:
        done_db = 0.0
        for start_s, end_s, change_db in self._frontend.gain_ramps:
            first, last = start_s * self._rate_hz - start, end_s * self._rate_hz - start
            if last <= 0:
                done_db += change_db
            elif first < len(out):
                share = (np.arange(len(out)) - first) / (last - first)
                out *= np.exp(math.log(amplitude(change_db)) * share.clip(0, 1), dtype=np.float32)
        if done_db:
            out *= np.float32(amplitude(done_db))

    def _amplify(self, out: Samples, start: int) -> None:
        gain_db, done = self._frontend.gain_db, 0
        for time_s, change_db in (*sorted(self._frontend.gain_steps), (math.inf, 0.0)):
            until = round(min(max(time_s * self._rate_hz, start), start + len(out))) - start
            if gain_db and until > done:
                out[done:until] *= np.float32(amplitude(gain_db))
            gain_db, done = gain_db + change_db, until


def _phase_noise(frontend: Frontend, random: np.random.Generator) -> NDArray[np.float64]:
    """A phase-locked oscillator's error in turns at each knot, and at the first one again."""
    offsets_hz = np.fft.rfftfreq(_KNOTS, 1 / _KNOT_RATE_HZ)
    spectrum = np.fft.rfft(random.standard_normal(_KNOTS))
    phase = np.fft.irfft(spectrum / (1 + 1j * offsets_hz / frontend.loop_bandwidth_hz))
    return np.append(phase, phase[0]) * float(frontend.phase_noise_deg / 360 / phase.std())
