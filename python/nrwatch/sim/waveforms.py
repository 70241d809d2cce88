"""Each kind of jammer's samples: a function of the seed, the position and the SSBs aimed at."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from nrwatch.nr.grid import SYNC
from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS, SSB_SYMBOLS
from nrwatch.nr.sequences import pss
from nrwatch.sim.cell import Ssb
from nrwatch.sim.channel import Channel
from nrwatch.sim.common import (
    Samples,
    Seed,
    add_overlap,
    amplitude,
    oscillator,
    phasor,
    qam,
    random_bytes,
)
from nrwatch.sim.jammers import PARTS, Jammer, Target
from nrwatch.sim.multipath import Multipath
from nrwatch.sim.noise import Reference, add_awgn
from nrwatch.sim.ofdm import Modulator
from nrwatch.sim.spectra import band_noise, share_in_grid

_MIDDLE = SSB_SUBCARRIERS // 2
_GRID = SSB_SUBCARRIERS * SSB_SYMBOLS
_PIECE = 1 << 16  # samples at a time, which bounds the temporaries
_REACH = 1 << 17  # samples, beyond which a channel spreads nothing
_FADING = 1000  # keeps the channel's random stream apart from the waveform's


@dataclass(frozen=True, slots=True)
class _Job:
    """A stretch to make, with unit power per RE, and with SSB subcarrier 120 at 0 Hz."""

    start: int
    count: int
    jammer: Jammer
    reference: Reference
    target: Target
    seed: Seed

    @property
    def period(self) -> float:
        """Samples in a symbol without its prefix."""
        return self.reference.rate_hz / self.reference.scs_hz

    @property
    def symbol(self) -> float:
        return self.period * (1 + CP_FRACTION)

    def ssbs(self, lag: float = 0.0) -> list[Ssb]:
        """Those that touch the stretch once they are delayed by `lag` samples."""
        first = math.floor(self.start - lag - SSB_SYMBOLS * self.symbol) - 1
        return self.target.ssbs(first, math.ceil(self.start + self.count - lag) + 1)

    def part(self, begin: float, end: float) -> tuple[int, int]:
        """The samples of the stretch that lie from `begin` to `end`; high <= low if none do."""
        return max(math.ceil(begin), self.start), min(math.ceil(end), self.start + self.count)

    def noise(self, low: int, high: int, band: tuple[float, float]) -> Samples:
        bottom, top = (edge - _MIDDLE - 0.5 for edge in band)
        seed = (*self.seed, round(band[0]))
        return band_noise(low, high - low, bottom, top, self.period, seed)

    def cycle(self) -> NDArray[np.float64]:
        """How far each sample is through the jammer's period, from 0 to 1."""
        step = 1 / (self.jammer.period_s * self.reference.rate_hz)
        turns = np.arange(self.start, self.start + self.count) * step + _phases(self.seed)[0]
        return np.asarray(turns - np.floor(turns))


def add_jammer(
    out: Samples,
    start: int,
    jammer: Jammer,
    reference: Reference,
    seed: int | Seed = 0,
    target: Target | None = None,
) -> None:
    """Add the jammer, where it is on, to `out`, which begins at sample `start` of any stream.

    With no `target` the SSB is taken to be centred, and a jammer that waits for SSBs sees none.
    """
    target, seed = target or Target(), seed if isinstance(seed, tuple) else (seed,)
    add_sent = partial(_add_sent, jammer=jammer, reference=reference, seed=seed, target=target)
    if jammer.channel is None:
        add_sent(out, start)
    elif jammer.on_between(start - _REACH, start + len(out) + _REACH, reference.rate_hz):
        _multipath(jammer.channel, reference.rate_hz, seed).add_to(out, start, add_sent)


@lru_cache(maxsize=16)
def _multipath(channel: Channel, rate_hz: float, seed: Seed) -> Multipath:
    return Multipath(channel, rate_hz, (*seed, _FADING))


def _approach(jammer: Jammer, first: int, count: int, rate_hz: float) -> NDArray[np.float32]:
    """The amplitude, up to 1, at each sample of a stretch in which the jammer is on throughout."""
    began, _ = jammer.on_between(0, first + 1, rate_hz)[-1]
    to_go = 1 - np.arange(first - began, first - began + count) / (jammer.approach_s * rate_hz)
    return np.exp(-math.log(amplitude(jammer.approach_db)) * to_go.clip(0), dtype=np.float32)


def _add_sent(
    out: Samples, start: int, jammer: Jammer, reference: Reference, seed: Seed, target: Target
) -> None:
    level = math.sqrt(reference.re_power) / amplitude(jammer.sjr_db)
    for low, high in jammer.on_between(start, start + len(out), reference.rate_hz):
        if jammer.kind == "barrage" and not jammer.approach_db:
            add_awgn(out[low - start : high - start], low, jammer.sjr_db, reference, seed)
            continue
        for first in range(low, high, _PIECE):
            count = min(_PIECE, high - first)
            piece = _WAVEFORMS[jammer.kind](_Job(first, count, jammer, reference, target, seed))
            if not jammer.white and piece.any():
                piece *= oscillator(first, count, target.centre_hz / reference.rate_hz)
            if jammer.approach_db:
                piece *= _approach(jammer, first, count, reference.rate_hz)
            add_overlap(out, start, piece * np.float32(level), first)


@lru_cache(maxsize=64)
def _phases(seed: Seed) -> list[float]:
    """Starting phases in turns, enough for every tone."""
    return list(np.random.default_rng(seed).random(64))


def _barrage(job: _Job) -> Samples:
    out = np.zeros(job.count, np.complex64)
    add_awgn(out, job.start, 0.0, Reference(1.0, job.period, 1.0), job.seed)
    return out


def _partial_band(job: _Job) -> Samples:
    noise = job.noise(job.start, job.start + job.count, job.jammer.edges)
    return noise * np.float32(math.sqrt(SSB_SUBCARRIERS))


def _tones(job: _Job) -> Samples:
    offsets = np.array(job.jammer.subcarriers, np.float64) - _MIDDLE
    out = np.zeros(job.count, np.complex64)
    for offset, turns in zip(offsets, _phases(job.seed), strict=False):
        out += oscillator(job.start, job.count, offset / job.period, turns)
    return out * np.float32(math.sqrt(SSB_SUBCARRIERS / share_in_grid(offsets, job.period).sum()))


def _chirp(
    cycle: NDArray[np.float64], length: float, middle: float, width: float, centre: float
) -> Samples:
    """A sawtooth sweep of `length` samples, about 0 Hz. Frequencies are in turns a sample.

    It will be moved up by `middle`, then `centre`. What would then alias, a radio filters out.
    """
    heard = np.abs(centre + middle + width * (cycle - 0.5)) <= 0.5
    return phasor(width * length / 2 * cycle * (cycle - 1)) * heard


@lru_cache(maxsize=64)
def _chirp_share(length: float, middle: float, width: float, centre: float, period: float) -> float:
    """The mean power that a sweep puts on the SSB's subcarriers, from its spectrum."""
    count = round(length * math.ceil(16 * period / length))
    sweeps = _chirp(np.arange(count) / length % 1, length, middle, width, centre)
    powers = np.abs(np.fft.fft(sweeps) / count) ** 2
    offsets = (np.arange(count, dtype=np.float64) / count + middle) * period
    return float(powers @ share_in_grid(offsets, period))


def _sweep(job: _Job) -> Samples:
    low, high = ((edge - _MIDDLE - 0.5) / job.period for edge in job.jammer.edges)
    rate_hz, middle = job.reference.rate_hz, (low + high) / 2
    shape = (job.jammer.period_s * rate_hz, middle, high - low, job.target.centre_hz / rate_hz)
    level = math.sqrt(SSB_SUBCARRIERS / _chirp_share(*shape, job.period))
    out = _chirp(job.cycle(), *shape) * oscillator(job.start, job.count, middle)
    return out * np.float32(level)


def _pulsed(job: _Job) -> Samples:
    out, duty = np.zeros(job.count, np.complex64), job.jammer.duty
    add_awgn(out, job.start, 0.0, Reference(1 / duty, job.period, 1.0), job.seed)
    out[job.cycle() >= duty] = 0
    return out


def _gated(job: _Job) -> Samples:
    out, rectangles = np.zeros(job.count, np.complex64), PARTS[job.jammer.part]
    covered = sum((end - first) * (top - bottom) for (first, end), (bottom, top) in rectangles)
    for ssb in job.ssbs():
        for (first, end), band in rectangles:
            low, high = job.part(ssb.sample + first * job.symbol, ssb.sample + end * job.symbol)
            if low < high:
                level = math.sqrt(_GRID / covered * (band[1] - band[0]))
                add_overlap(out, job.start, job.noise(low, high, band) * np.float32(level), low)
    return out


@lru_cache(maxsize=8)
def _modulator(period: float) -> Modulator:
    return Modulator(SSB_SUBCARRIERS, period, -_MIDDLE / period, np.zeros(1))


def _write_symbols(out: Samples, job: _Job, grid: Samples, origin: float, first: int = 0) -> None:
    """Overwrite part of `out` with symbols from number `first`, where number 0 is at `origin`."""
    edges = origin + (first + np.arange(len(grid) + 1, dtype=np.float64)) * job.symbol
    low, high = job.part(edges[0], edges[-1])
    if low < high:
        modulator = _modulator(job.period)
        made = modulator.modulate(grid, edges[:-1], edges[1:], np.zeros(len(grid)), None)
        skip = low - math.ceil(edges[0])
        out[low - job.start : high - job.start] = made[skip : skip + high - low]


def _ofdm(job: _Job) -> Samples:
    """Free-running symbols. When aligned, four that are timed to each SSB take their place."""
    out, points = np.zeros(job.count, np.complex64), qam(job.jammer.order)
    origin = _phases(job.seed)[0] * job.symbol
    first = math.floor((job.start - 1 - origin) / job.symbol)
    count = math.floor((job.start + job.count - origin) / job.symbol) + 1 - first
    grid = points.take(random_bytes((*job.seed, 1), first, count, SSB_SUBCARRIERS))
    _write_symbols(out, job, grid, origin, first)
    for ssb in job.ssbs() if job.jammer.aligned else ():
        picks = random_bytes((*job.seed, 2), round(ssb.sample), SSB_SYMBOLS, SSB_SUBCARRIERS)
        _write_symbols(out, job, points.take(picks), ssb.sample)
    return out


def _false_pss(job: _Job) -> Samples:
    out, jammer, rate_hz = np.zeros(job.count, np.complex64), job.jammer, job.reference.rate_hz
    lag = jammer.delay_s * rate_hz
    for ssb in job.ssbs(lag):
        sequence = pss(ssb.pci % 3 if jammer.n_id_2 is None else jammer.n_id_2)
        phase = phasor(random_bytes(job.seed, round(ssb.sample), 1, 1) / 256)
        grid = np.zeros((1, SSB_SUBCARRIERS), np.complex64)
        grid[:, SYNC] = sequence * phase * math.sqrt(_GRID / len(sequence))
        _write_symbols(out, job, grid, ssb.sample + lag)
    return out * oscillator(job.start, job.count, jammer.cfo_hz / rate_hz) if out.any() else out


_WAVEFORMS: dict[str, Callable[[_Job], Samples]] = {
    "barrage": _barrage,
    "partial_band": _partial_band,
    "tone": _tones,
    "multi_tone": _tones,
    "sweep": _sweep,
    "pulsed": _pulsed,
    "gated": _gated,
    "ofdm": _ofdm,
    "false_pss": _false_pss,
}
