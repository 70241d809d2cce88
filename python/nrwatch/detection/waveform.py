"""The interference as a waveform, and whether it has cyclic prefixes."""

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import Comparison
from nrwatch.detection.residual import expected_pss, power
from nrwatch.nr.grid import SYNC
from nrwatch.nr.sequences import pss
from nrwatch.receiver import snippet
from nrwatch.receiver.snippet import FFT_SIZE, PREFIX, SYMBOL
from nrwatch.receiver.types import Observation

Wave = NDArray[np.complex128]

LENGTH = 4 * SYMBOL
_SPUR = 5.0  # times the noise, in the baseline's colour
_WITH_PREFIX = (np.arange(SYMBOL) - PREFIX + snippet.EARLY) % FFT_SIZE
_IN_PREFIX = (np.arange(LENGTH) + snippet.EARLY) % SYMBOL < PREFIX
_PASSED = np.abs(np.fft.fftfreq(snippet.LENGTH) * FFT_SIZE + 0.5) < 120.5
_SLOW = np.linalg.qr(np.vander(np.linspace(-1, 1, LENGTH), 3))[0].T  # a tone's error in frequency


def interference(observation: Observation, comparison: Comparison) -> Wave:
    """(1644,) the SSB's samples less every cell's signal and the site's spurs, in its band."""
    o, c = observation, comparison
    cells = o.grid - o.residual - (0 if o.leakage is None else o.leakage)
    if c.pss_gain is not None:  # put back what the fit took for the cell's PSS, and was not
        cells[0, SYNC] -= (o.channel[0, SYNC] - c.pss_gain * expected_pss(o.channel)) * pss(
            o.pci % 3
        )
    wave = (o.samples - snippet.modulate(cells)[:, _WITH_PREFIX].ravel()).astype(np.complex128)
    lines = c.colour.mean(axis=0)
    for carrier in np.flatnonzero(lines > _SPUR):
        if lines[carrier] == lines[max(carrier - 1, 0) : carrier + 2].max():
            wave = _without_tone(wave, int(carrier))
    return np.fft.ifft(np.fft.fft(wave, snippet.LENGTH) * _PASSED)[:LENGTH]  # 1644 is a slow size


def _without_tone(wave: Wave, carrier: int) -> Wave:
    """Takes out the strongest tone within a subcarrier of this one."""
    size = 16 * FFT_SIZE
    bins = 16 * (carrier - 120) + np.arange(-14, 15)
    peak = bins[np.abs(np.fft.fft(wave, size)[bins]).argmax()]
    shapes = _SLOW * np.exp(2j * np.pi * peak / size * np.arange(LENGTH))
    rest: Wave = wave - (shapes.conj() @ wave) @ shapes
    return rest


def _normalized(wave: Wave) -> Wave:
    unit: Wave = wave / (np.sqrt(power(wave).mean()) or 1.0)
    return unit


def prefix_peak(observation: Observation, comparison: Comparison) -> float:
    """The interference's correlation one symbol apart, at the best place for a cyclic prefix.

    OFDM at the cell's spacing gives 1, and noise about a quarter. Tones give nothing.
    """
    unit = _normalized(interference(observation, comparison))
    # Our own cell's echoes are not subtracted where its symbols meet, and may be far stronger.
    size = np.abs(unit)
    limit = 2 * np.sqrt(np.square(size[~_IN_PREFIX]).mean()) + 1e-9
    unit = _normalized(unit / np.maximum(size * _IN_PREFIX, limit))
    lagged = unit[:-FFT_SIZE].conj() * unit[FFT_SIZE:]
    folded = (lagged - lagged.mean())[: 3 * SYMBOL].reshape(3, SYMBOL).mean(axis=0)
    sums = np.concatenate([[0], folded, folded[: PREFIX - 1]]).cumsum()
    return float(np.abs(sums[PREFIX:] - sums[:-PREFIX]).max() / PREFIX)
