"""Random interference that is no jammer, at any level: other cells, and machinery."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nrwatch.nr.grid import SYNC, layout
from nrwatch.nr.sequences import pss
from nrwatch.receiver.snippet import FFT_SIZE, PREFIX, SYMBOL
from nrwatch.receiver.types import Samples
from nrwatch.sim.common import qam
from nrwatch.sim.conditions import log_uniform, pick
from nrwatch.training.causes.signals import (
    EDGE,
    LENGTH,
    SSB_LENGTH,
    START,
    TIMES,
    between,
    carrier,
    data,
    in_samples,
    multipath,
    noise,
    ofdm,
)

_SLOT, _BLOCK = 14, 12  # symbols, subcarriers
_WIDTH = 288  # of a neighbour's carrier, in the SSB's subcarriers: enough to cover it
_SSB_SYMBOLS = (2, 8, 2, 8, 4, 6)  # where an SSB begins in a slot (TS 38.213, 4.1)
_LAST_DECAY = 20  # time constants
_QPSK = qam(4)


def traffic(rng: Generator, scs_hz: int) -> Samples:
    """One neighbouring cell's signal, or two."""
    if rng.random() < 0.85:
        return _neighbour(rng, scs_hz)
    second = multipath(rng, _neighbour(rng, scs_hz), scs_hz)
    return _neighbour(rng, scs_hz) + second * np.float32(rng.uniform(0.3, 1))


def impulse(rng: Generator, scs_hz: int) -> Samples:
    """One to four bursts: square for 0.2 to 5 microseconds, or dying away in up to 10."""
    envelope = np.zeros(LENGTH, np.float32)
    square = rng.random() < 0.5
    usual_s = log_uniform(rng, 0.2e-6, 5e-6 if square else 10e-6)
    for _ in range(pick(rng, (1, 1, 1, 1, 2, 2, 3, 4))):
        begin = START + int(rng.integers(SSB_LENGTH))
        length = in_samples(usual_s * rng.uniform(0.7, 1.3), scs_hz)
        gain = np.float32(log_uniform(rng, 0.3, 1))
        if square:
            envelope += gain * between(begin, begin + length)
        else:
            decays = TIMES[: LENGTH - begin] / length  # of the power
            envelope[begin:] += gain * np.exp(-decays / 2) * (decays < _LAST_DECAY)
    return noise(rng) * envelope


def _neighbour(rng: Generator, scs_hz: int) -> Samples:
    draw = rng.random()
    if draw < 0.1:
        return _other_ssb(rng)
    lte = draw < (0.45 if scs_hz == 15_000 else 0.3)
    their_scs_hz = 15_000 if lte else scs_hz if rng.random() < 0.92 else 45_000 - scs_hz
    size = FFT_SIZE * scs_hz // their_scs_hz
    symbol, blocks = round(size * SYMBOL / FFT_SIZE), _WIDTH * size // FFT_SIZE // _BLOCK
    in_step = rng.random() < 0.5
    first = pick(rng, _SSB_SYMBOLS) if in_step and rng.random() < 0.6 else int(rng.integers(_SLOT))
    late = int(rng.integers(-8, PREFIX + 5) if in_step else rng.integers(symbol))

    lead = START // symbol + 2  # symbols before the SSB
    first = (first - lead) % _SLOT
    end = first + lead + (LENGTH - START) // symbol + 2
    slots = (_lte_subframes if lte else _nr_slots)(rng, blocks, -(-end // _SLOT))
    grid = np.roll(slots[first:end], pick(rng, (0, int(rng.integers(_BLOCK)))), axis=1)
    off_grid = rng.random() < (0.5 if lte else 0.1)
    cfo = rng.uniform(-0.5, 0.5) if off_grid else rng.normal(0, 0.01)
    return ofdm(grid, START + late - lead * symbol, size) * carrier(rng, cfo)


def _other_ssb(rng: Generator) -> Samples:
    """Too far off in time or in frequency for the receiver to cancel it."""
    grid = _qpsk(rng, 4, 2 * EDGE) * layout(0).occupied
    grid[0, SYNC] = pss(int(rng.integers(3))) * pick(rng, (1, 2**0.5))
    grid[2, SYNC] = rng.choice((-1, 1), SYNC.stop - SYNC.start)
    side = pick(rng, (-1, 1))
    if rng.random() < 0.15:
        return ofdm(grid, START) * carrier(rng, side * _BLOCK * int(rng.integers(1, 7)))
    apart = pick(rng, (rng.uniform(0.15, 3.7), rng.uniform(0.15, 3.7), float(rng.integers(1, 4))))
    return ofdm(grid, START + round(side * apart * SYMBOL)) * carrier(rng, rng.normal(0, 0.01))


def _qpsk(rng: Generator, symbols: int, subcarriers: int) -> Samples:
    return _QPSK.take(rng.integers(4, size=(symbols, subcarriers)))


def _scattered(rng: Generator, count: int, group: int, load: float) -> NDArray[np.bool_]:
    """(count,) which subcarriers are in use, when each run of `group` is taken by chance."""
    return np.repeat(rng.random(-(-count // group)) < load, group)[:count]


def _shared_channel(rng: Generator, blocks: int, load: float) -> Samples:
    """A slot of data: scattered blocks, or users side by side, each with its own beam."""
    width = blocks * _BLOCK
    if rng.random() < 0.55:
        used = _scattered(rng, width, _BLOCK * pick(rng, (1, 1, 1, 2, 3, 4, 8)), load)
        return data(rng, _SLOT, width) * used
    grid = np.zeros((_SLOT, width), np.complex64)
    count = round(load * blocks)
    first = pick(rng, (0, int(rng.integers(blocks - count + 1))))
    cuts = np.sort([0, *rng.integers(count + 1, size=rng.integers(4)), count])
    edges, spread_db = _BLOCK * (first + cuts), pick(rng, (0, 6, 15))
    for low, high in pairwise(edges):
        grid[:, low:high] = data(rng, _SLOT, high - low) * 10 ** (rng.uniform(-spread_db, 0) / 20)
    return grid


def _nr_slots(rng: Generator, blocks: int, count: int) -> Samples:
    """`count` slots: control, data with its DM-RS, and CSI-RS (TS 38.211, 7.3 and 7.4)."""
    width = blocks * _BLOCK
    load = pick(rng, (0.0, 1.0, rng.uniform(0.05, 0.4), rng.uniform(0.1, 1), rng.uniform(0.1, 1)))
    control, comb_dmrs = int(rng.integers(4)), rng.random() < 0.4
    slots = []
    for _ in range(count):
        grid = _shared_channel(rng, blocks, load)
        if rng.random() < 0.15:
            grid[rng.integers(4, _SLOT) :] = 0
        if comb_dmrs:
            for symbol in (max(control, 2), *pick(rng, ((), (11,), (7, 11)))):
                grid[symbol] = _qpsk(rng, 1, width)[0] * 2**0.5 * (grid[symbol] != 0)
                grid[symbol, 1::2] = 0
        used = _scattered(rng, width, _BLOCK * pick(rng, (2, 3, 6)), rng.uniform(0.2, 1))
        grid[:control] = _qpsk(rng, control, width) * used
        if rng.random() < (0.15 if load else 0.7):
            step, symbol = pick(rng, (4, 4, 4, 2, 6, 12)), int(rng.integers(4, 10))
            pilots = grid[symbol : symbol + 5 : 4, rng.integers(step) :: step]
            pilots[:] = _qpsk(rng, *pilots.shape)
        slots.append(grid)
    return np.concatenate(slots)


def _lte_subframes(rng: Generator, blocks: int, count: int) -> Samples:
    """`count` subframes: control, data, and the CRS of one or two ports (TS 36.211, 6.10.1)."""
    width = blocks * _BLOCK
    load = pick(rng, (0.0, 0.0, 1.0, rng.uniform(0.05, 0.4), rng.uniform(0.1, 1)))
    control, shift = int(rng.integers(1, 4)), int(rng.integers(6))
    gains = pick(rng, (1, 2**0.5)) * np.array([1, pick(rng, (0, 1, rng.uniform(0.3, 1)))])
    slots = []
    for _ in range(count):
        grid = _shared_channel(rng, blocks, load)
        used = _scattered(rng, control * width, 4, pick(rng, (load, 0.1 + 0.9 * load)))
        grid[:control] = _qpsk(rng, control, width) * used.reshape(control, width)
        if rng.random() < 0.1:  # the synchronization signals, and perhaps the PBCH
            centre = grid[5 : pick(rng, (7, 11)), _BLOCK * rng.integers(blocks - 5) :][:, :72]
            centre[:] = _qpsk(rng, *centre.shape)
        for symbol, offset in ((0, 0), (4, 3), (7, 0), (11, 3)):
            for port in np.flatnonzero(gains):
                pilots = grid[symbol, (shift + offset + 3 * port) % 6 :: 6]
                pilots[:] = _qpsk(rng, 1, len(pilots))[0] * gains[port]
        slots.append(grid)
    return np.concatenate(slots)
