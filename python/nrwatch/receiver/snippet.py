"""One SSB's stretch of the stream, brought to one rate and centred, and its OFDM demodulation.

Whatever the input's rate, a snippet has 384 samples to a symbol: the fewest with a whole cyclic
prefix that leave the filter room beside the SSB's 240 subcarriers.
"""

import math
from functools import lru_cache

import numpy as np

from nrwatch import _kernels
from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS, SSB_SYMBOLS
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import Readable

FFT_SIZE = 384
PREFIX = round(FFT_SIZE * CP_FRACTION)
SYMBOL = FFT_SIZE + PREFIX
LENGTH = 2048
MARGIN = (LENGTH - SSB_SYMBOLS * SYMBOL) // 2  # samples before the SSB, and after it
SSB = slice(MARGIN, LENGTH - MARGIN)
EARLY = 9  # each transform starts this far into the prefix, for paths ahead of the strongest

CARRIERS = np.arange(SSB_SUBCARRIERS) - SSB_SUBCARRIERS // 2


@lru_cache(maxsize=16)
def _downconverter(
    inputs_per_symbol: float, stopband_db: float
) -> tuple[_kernels.Downconverter, int]:
    """A Kaiser-windowed filter that passes the SSB and stops all that would alias onto it."""
    alias_period = min(inputs_per_symbol, FFT_SIZE)  # in subcarriers
    transition = max(alias_period - SSB_SUBCARRIERS - 2, 6) / inputs_per_symbol
    width = 8 * math.ceil((stopband_db - 8) / (14.36 * transition) / 8)
    phases = math.ceil(2**18 / inputs_per_symbol)  # keeps the timing error 65 dB down
    centre = width // 2 - 1
    time = np.arange(width) - centre - np.arange(phases + 1)[:, None] / phases
    window = np.i0(0.1102 * (stopband_db - 8.7) * np.sqrt(1 - (2 * time / width) ** 2))
    taps = np.sinc(time * alias_period / inputs_per_symbol) * window
    taps /= taps.sum(axis=1, keepdims=True)
    return _kernels.Downconverter(taps.astype(np.float32), inputs_per_symbol / FFT_SIZE), centre


def cut(
    window: Readable,
    rate_hz: float,
    scs_hz: int,
    sample: float,
    frequency_hz: float,
    stopband_db: float = 80.0,
) -> tuple[Samples, float]:
    """The snippet whose SSB starts at `sample`, with subcarrier 120 moved from `frequency_hz` to 0.

    It comes at about unit size, with the factor that restores the input's units: 0 for silence.
    """
    converter, centre = _downconverter(rate_hz / scs_hz, stopband_db)
    start = sample - MARGIN * rate_hz / (scs_hz * FFT_SIZE) - centre
    whole = math.floor(start)
    samples = window.take(whole, converter.span(LENGTH))
    return converter.run(samples, start - whole, frequency_hz / rate_hz, LENGTH)


def grids(snippet: Samples) -> tuple[Samples, Samples]:
    """The (4, 240) amplitudes of the subcarriers, and the same with strong tones turned down."""
    return _kernels.grids(snippet)


def modulate(grid: Samples) -> Samples:
    """(n, 240) subcarriers to (n, 384) samples, starting `EARLY` before each prefix ends."""
    return _kernels.modulate(grid)
