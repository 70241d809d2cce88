"""A random jammer of each class, at any level. The class is what one SSB shows of it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from nrwatch.nr.grid import SYNC
from nrwatch.nr.sequences import pss
from nrwatch.receiver.snippet import FFT_SIZE, PREFIX, SYMBOL
from nrwatch.receiver.types import Samples
from nrwatch.sim.common import phasor
from nrwatch.sim.conditions import log_uniform, pick
from nrwatch.sim.jammers import PARTS
from nrwatch.training.causes.signals import (
    EDGE,
    LENGTH,
    SSB_LENGTH,
    START,
    TIMES,
    WINDOWS,
    band_noise,
    between,
    carrier,
    data,
    in_samples,
    noise,
    ofdm,
)

_BLOCK = 12  # subcarriers
_LEAST_TRAVEL = 3  # subcarriers within the SSB: a slower sweep is a tone
_MOST_COVERED = 0.9  # of the SSB: a longer pulse is a barrage


def _barrage(rng: Generator, scs_hz: int) -> Samples:
    """Noise, noise gated onto the whole SSB, or OFDM at a timing of its own."""
    draw = rng.random()
    if draw < 0.65:
        return noise(rng)
    if draw < 0.8:
        return band_noise(rng, -EDGE - 0.5, EDGE - 0.5) * between(START, START + SSB_LENGTH)
    start = START - SYMBOL - int(rng.integers(2 * PREFIX, SYMBOL - 2 * PREFIX))
    samples = ofdm(data(rng, 7, pick(rng, (240, 300))), start)
    return samples * carrier(rng, pick(rng, (0.0, rng.uniform(-0.5, 0.5))))


def _partial_band(rng: Generator, scs_hz: int) -> Samples:
    width = pick(rng, (rng.uniform(20, 205), rng.uniform(20, 205), log_uniform(rng, 6, 100)))
    low = float(np.clip(rng.uniform(-EDGE - 20, EDGE + 20 - width), -EDGE, EDGE - width))
    high = low + width
    if rng.random() < 0.3:
        low = _BLOCK * round(low / _BLOCK)
        high = max(_BLOCK * round(high / _BLOCK), low + _BLOCK)
    return band_noise(rng, low - 0.5, high - 0.5)


def _tone(rng: Generator, scs_hz: int) -> Samples:
    frequency = rng.uniform(-EDGE, EDGE - 1)
    return carrier(rng, round(frequency) if rng.random() < 0.25 else frequency)


def _multi_tone(rng: Generator, scs_hz: int) -> Samples:
    count = int(log_uniform(rng, 2, 17))
    if rng.random() < 0.35:
        spacing = rng.uniform(3, (2 * EDGE - 1) / count)
        first = rng.uniform(-EDGE, EDGE - 1 - spacing * (count - 1))
        frequencies = first + spacing * np.arange(count)
    else:
        frequencies = 3 * rng.choice(2 * EDGE // 3, count, replace=False) - EDGE + rng.random(count)
    if rng.random() < 0.25:
        frequencies = frequencies.round()
    gains = 10 ** (rng.uniform(-pick(rng, (0, 0, 8)), 0, count) / 20)
    tones = [carrier(rng, f) * np.float32(g) for f, g in zip(frequencies, gains, strict=True)]
    samples: Samples = np.sum(tones, axis=0)
    return samples


def _sweep(rng: Generator, scs_hz: int) -> Samples:
    """A sawtooth or a triangle, up or down. The radio filters out what leaves its band."""
    while True:
        width = pick(rng, (rng.uniform(220, 480), log_uniform(rng, 24, 1500)))
        reach = abs(width / 2 - EDGE) + 10
        period = in_samples(log_uniform(rng, 10e-6, 20e-3), scs_hz)
        cycle = (TIMES / period + rng.random()) % 1
        if rng.random() < 0.25:
            cycle = np.abs(2 * cycle - 1)
        frequency = rng.uniform(-reach, reach) + pick(rng, (-1, 1)) * width * (cycle - 0.5)
        seen = frequency[WINDOWS]
        seen = seen[np.abs(seen) < EDGE]
        if len(seen) and np.ptp(seen) >= _LEAST_TRAVEL:
            heard = np.abs(frequency) < FFT_SIZE / 2
            samples: Samples = phasor(np.cumsum(frequency / FFT_SIZE)) * heard
            return samples


def _pulsed(rng: Generator, scs_hz: int) -> Samples:
    while True:
        period = in_samples(log_uniform(rng, 15e-6, 5e-3), scs_hz)
        duty = pick(rng, (rng.uniform(0.05, 0.8), log_uniform(rng, 0.01, 0.5)))
        on = (TIMES / period + rng.random()) % 1 < duty
        if 0 < on[WINDOWS].mean() < _MOST_COVERED:
            return (noise(rng) if rng.random() < 0.93 else _tone(rng, scs_hz)) * on


def _gated(rng: Generator, scs_hz: int) -> Samples:
    """Noise on the PSS, the SSS, both, or the PBCH: on their elements, or in their symbols."""
    parts = pick(rng, (*[("pss",), ("sss",), ("pbch",)] * 3, ("pss", "sss")))
    rectangles = [rectangle for part in parts for rectangle in PARTS[part]]
    start, draw = START + _timing_error(rng), rng.random()
    if draw < 0.3:
        grid = np.zeros((len(WINDOWS), 2 * EDGE), np.complex64)
        for (symbol, _), (low, high) in rectangles:
            grid[symbol, low:high] = noise(rng, high - low)
        return ofdm(grid, start)
    if draw < 0.45:
        rectangles = list(dict.fromkeys((symbols, (0, 2 * EDGE)) for symbols, _ in rectangles))
    out = np.zeros(LENGTH, np.complex64)
    for (first, end), (low, high) in rectangles:
        gate = between(start + first * SYMBOL, start + end * SYMBOL)
        out += band_noise(rng, low - EDGE - 0.5, high - EDGE - 0.5) * gate
    return out


def _aligned_ofdm(rng: Generator, scs_hz: int) -> Samples:
    samples = ofdm(data(rng, 6, pick(rng, (240, 300))), START - SYMBOL + _timing_error(rng))
    return samples * carrier(rng, pick(rng, (0.0, rng.normal(0, 0.015))))


def _false_pss(rng: Generator, scs_hz: int) -> Samples:
    grid = np.zeros((1, 2 * EDGE), np.complex64)
    grid[0, SYNC] = pss(int(rng.integers(3)))
    delay = rng.uniform(-6, 16) if rng.random() < 0.8 else rng.uniform(-2 * PREFIX, 3 * PREFIX)
    cfo = rng.uniform(-1, 1) * pick(rng, (0.02, 0.1, 0.1, 0.3))
    return ofdm(grid, START + round(delay)) * carrier(rng, cfo)


def _timing_error(rng: Generator) -> int:
    """Of a jammer that follows the cell, in samples."""
    return pick(rng, (0, int(rng.integers(-6, 14))))


SOURCES: dict[str, Callable[[Generator, int], Samples]] = {
    "barrage": _barrage,
    "partial_band": _partial_band,
    "tone": _tone,
    "multi_tone": _multi_tone,
    "sweep": _sweep,
    "pulsed": _pulsed,
    "gated": _gated,
    "ofdm": _aligned_ofdm,
    "false_pss": _false_pss,
}
