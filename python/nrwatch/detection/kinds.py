"""Names a jammer from the SSBs that it hit, by one physical test for each kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nrwatch.detection import waveform
from nrwatch.detection.baseline import Comparison
from nrwatch.detection.residual import power
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.receiver.types import Observation

_MOST_TONES = 16
_FAINTEST = 1.6  # times the usual residual; a weaker jammer shows its shape only if it is a tone


@dataclass(slots=True)
class Hit:
    """One jammed SSB."""

    observation: Observation
    comparison: Comparison
    missed: int = 0  # how many of the beam's SSBs before it were not jammed

    @property
    def power(self) -> float:
        """Of the residual, per element, in the input's units."""
        return self.comparison.residual.level * self.comparison.unit

    @property
    def excess(self) -> NDArray[np.float64]:
        """(4, 240) the residual's power above the usual, in the input's units."""
        c = self.comparison
        return (c.raw - c.colour * c.expected).astype(np.float64) * c.unit


def _line_count(spectra: NDArray[np.float64]) -> int:
    """How many narrow lines hold most of the power; 0 if lines do not."""
    mean = spectra.mean(axis=0)
    around = sliding_window_view(np.pad(mean, 20, mode="reflect"), 41)
    peaks = (mean >= around[:, 17:24].max(axis=1)) & (mean > 8 * np.quantile(around, 0.3, axis=1))
    shares = around[peaks, 18:23].sum(axis=1)
    shares = shares[shares > 0.04 * shares.max(initial=0.0)]
    return len(shares) if shares.sum() > 0.7 * (1 - np.median(mean) * len(mean)) > 0.1 else 0


def _stands_still(spectra: NDArray[np.float64]) -> bool:
    units = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)
    return len(units) < 2 or bool(np.median((units[1:] * units[:-1]).sum(axis=1)) > 0.5)


def _is_pulsed(hits: Sequence[Hit], excess: NDArray[np.float64]) -> bool:
    """Whether the power comes and goes in any way but that of a gate on the SSB's symbols."""
    # (hits, symbols, sixths of a symbol), from the residual: the prefixes hold echoes of the cell.
    symbols = np.fft.ifft(
        [
            hit.observation.residual.astype(np.complex128) * (hit.comparison.colour < 3)
            for hit in hits
        ]
    )
    envelopes = power(symbols).reshape(len(hits), 4, 6, -1).mean(axis=3)
    envelopes = envelopes / (envelopes.mean() or 1.0)
    steady = envelopes.mean(axis=(0, 2), keepdims=True)
    unrest = np.median(np.square(envelopes - steady).mean(axis=(1, 2))) / np.square(steady).mean()
    # Noise in a narrow band flickers by itself: it has few independent values in each piece.
    spectrum = excess.sum(axis=0).reshape(-1, 4).mean(axis=1).clip(0)
    width = spectrum.sum() ** 2 / (np.square(spectrum).sum() or 1.0) / len(spectrum)
    missed = sum(hit.missed for hit in hits[1:])
    return bool(
        unrest > 0.08 + 0.05 / max(width, 0.01) or (missed > 0.2 * len(hits) and width > 0.7)
    )


def _is_gated(hits: Sequence[Hit], excess: NDArray[np.float64]) -> bool:
    """On some of the SSB's symbols and not others, or on the SSB and not just before it."""
    symbols = excess.sum(axis=1) / NOISE_SHARE.sum(axis=1)
    if symbols.min() < 0.3 * symbols.max():
        return True
    asides = [
        (o.aside_power - hit.comparison.expected * hit.comparison.unit) / (hit.excess.mean() or 1)
        for hit in hits
        if (o := hit.observation).aside_power is not None
    ]
    return bool(asides) and bool(np.median(asides) < 0.45)


def band(excess: NDArray[np.float64]) -> tuple[int, int]:
    """The first and last subcarrier that the jammer covers, from a (4, 240) mean excess."""
    spectrum = excess.sum(axis=0) / NOISE_SHARE.sum(axis=0)
    strong = np.flatnonzero(spectrum > 0.2 * np.average(spectrum, weights=spectrum.clip(1e-300)))
    return (int(strong[0]), int(strong[-1])) if len(strong) else (0, len(spectrum) - 1)


def classify(hits: Sequence[Hit]) -> str:
    """The kind, as in `nrwatch.sim.KINDS`, or "unknown". The hits are one beam's, in order."""
    waves = [
        waveform.normalized(waveform.interference(hit.observation, hit.comparison)) for hit in hits
    ]
    if np.median([waveform.pss_share(wave) for wave in waves[:9]]) > waveform.PSS_SHARE:
        return "false_pss"
    spectra = np.array([waveform.spectrum(wave) for wave in waves])
    lines = _line_count(spectra)
    if 0 < lines <= _MOST_TONES and _stands_still(spectra):
        return "tone" if lines == 1 else "multi_tone"
    ratio = float(np.median([hit.comparison.ratio for hit in hits]))
    if ratio < _FAINTEST:
        return "unknown"

    jammer_share = 1 - 1 / ratio
    cumulants = np.mean([waveform.chirp_cumulants(wave) for wave in waves], axis=0)
    if np.abs(cumulants).max() > 0.3 * jammer_share**2 + 0.25 / np.sqrt(len(hits)):
        return "sweep"
    excess = np.mean([hit.excess for hit in hits], axis=0)
    if _is_pulsed(hits, excess):
        return "pulsed"
    symbols = excess.sum(axis=1)
    blocks = excess.reshape(4, 20, 12).sum(axis=(0, 2))
    even = symbols.min() > 0.3 * symbols.max()
    if even and np.mean(blocks > 0.3 * np.quantile(blocks, 0.95)) < 0.9:
        return "partial_band"
    prefixes = np.median([np.abs(waveform.prefix_profile(wave)).max() for wave in waves])
    if even and prefixes > 0.33 + 0.15 * jammer_share:
        return "ofdm"
    return "gated" if _is_gated(hits, excess) else "barrage"
