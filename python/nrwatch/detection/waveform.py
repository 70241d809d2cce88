"""The interference as a waveform, and the marks that different kinds of signal leave on it."""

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

PSS_SHARE = 0.15  # of its energy, above which interference is taken for a PSS
LENGTH = 4 * SYMBOL
_WITH_PREFIX = (np.arange(SYMBOL) - PREFIX + snippet.EARLY) % FFT_SIZE
_SEAMS = (np.arange(LENGTH) + snippet.EARLY) % SYMBOL < PREFIX
_IN_BAND, _PASSED = (
    np.abs(np.fft.fftfreq(n) * FFT_SIZE + 0.5) < 120.5 for n in (LENGTH, snippet.LENGTH)
)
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
    usual = c.colour.mean(axis=0)
    for carrier in np.flatnonzero(usual > 3 * np.partition(usual, 120)[120]):
        if usual[carrier] == usual[max(carrier - 1, 0) : carrier + 2].max():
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


def normalized(wave: Wave) -> Wave:
    unit: Wave = wave / (np.sqrt(power(wave).mean()) or 1.0)
    return unit


def prefix_profile(unit: Wave) -> Wave:
    """(411,) correlation one symbol apart, against the position of a would-be cyclic prefix.

    OFDM at the cell's spacing gives a peak of 1, and noise about a quarter. Tones give none.
    """
    # Our own cell's echoes are not subtracted where its symbols meet, and may be far stronger.
    size = np.abs(unit)
    limit = 2 * np.sqrt(np.square(size[~_SEAMS]).mean()) + 1e-9
    unit = normalized(unit / np.maximum(size * _SEAMS, limit))
    lagged = unit[:-FFT_SIZE].conj() * unit[FFT_SIZE:]
    folded = (lagged - lagged.mean())[: 3 * SYMBOL].reshape(3, SYMBOL).mean(axis=0)
    sums = np.concatenate([[0], folded, folded[: PREFIX - 1]]).cumsum()
    profile: Wave = (sums[PREFIX:] - sums[:-PREFIX]) / PREFIX
    return profile


def seams_drowned(unit: Wave) -> bool:
    """Whether our own cell's echoes so outdo the interference that they would hide its prefixes."""
    powers = power(unit)
    return bool(powers[_SEAMS].mean() > 8 * powers[~_SEAMS].mean())


def pss_share(unit: Wave) -> float:
    """The share of the energy that one PSS explains, at any time and within 2 subcarriers."""
    grid = np.zeros((3, 240), np.complex64)
    grid[:, SYNC] = [pss(n_id_2) for n_id_2 in range(3)]
    matched = np.fft.fft(snippet.modulate(grid), snippet.LENGTH).conj()
    spectrum = np.fft.fft(unit, snippet.LENGTH)
    shifted = np.stack([np.roll(spectrum, bins) for bins in range(-12, 13, 3)])
    peak = power(np.fft.ifft(shifted[:, None] * matched)).max()
    return float(peak) / (127 * FFT_SIZE * LENGTH)


def chirp_cumulants(unit: Wave) -> Wave:
    """Fourth-order cumulants at three lags: size 1 for any linear sweep, and 0 for noise.

    A sweep's phase has a constant second difference.
    """
    cumulants = []
    for lag in (3, 6, 24):
        steps = unit[lag:] * unit[:-lag].conj()
        bends = steps[lag:] * steps[:-lag].conj()
        cumulants.append((bends.mean() - 2 * abs(steps.mean()) ** 2) / (np.abs(bends).mean() or 1))
    return np.array(cumulants)


def spectrum(unit: Wave) -> NDArray[np.float64]:
    """The share of the power in each bin of the band, lowest first: 4.3 bins to a subcarrier."""
    bins = np.fft.fftshift(power(np.fft.fft(unit * np.hanning(LENGTH))))[np.fft.fftshift(_IN_BAND)]
    shares: NDArray[np.float64] = bins / (bins.sum() or 1.0)
    return shares
