"""The blind search over time, frequency and cell identity (equation 16 of the paper)."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nrwatch import _kernels
from nrwatch.nr.numerology import CP_FRACTION
from nrwatch.nr.sequences import pss
from nrwatch.receiver.sync import SSS_SIGNS
from nrwatch.receiver.window import Readable

Band = tuple[int, int]  # a centre bin, and how many offsets to try on each side of it
_BLOCK_SYMBOLS = 8


@dataclass(frozen=True, slots=True)
class Candidate:
    """A PSS and an SSS that line up. The scores have mean 1 on noise, and are at most 128.

    A strong PSS that has no SSS after it comes with `sss` 0, and its N_ID2 as `pci`.
    """

    sample: float
    frequency_hz: float
    scs_hz: int
    pci: int
    pss: float
    sss: float


def _nearest_quick_size(size: float) -> int:
    """The nearest length with no prime factor above 13, which FFTW transforms quickly."""
    steps = itertools.chain.from_iterable((n, -n - 1) for n in itertools.count())
    return next(n for step in steps if pow(30030, 32, n := round(size) + step) == 0)


class Searcher:
    """Searches at one subcarrier spacing. Every band shares one forward transform."""

    def __init__(self, rate_hz: float, scs_hz: int) -> None:
        self._rate_hz, self._scs_hz = rate_hz, scs_hz
        fft_size = _nearest_quick_size(_BLOCK_SYMBOLS * rate_hz / scs_hz)
        self._bin_hz = rate_hz / fft_size
        block = _kernels.Search.block
        chips = block * self._bin_hz / scs_hz  # per symbol: 128, but for the rounding of fft_size
        sequences = np.stack([pss(n_id_2) for n_id_2 in range(3)])
        waves = np.exp(2j * np.pi * np.outer(np.arange(-64, 63), np.arange(128)) / chips)
        templates = sequences @ waves / math.sqrt(127)
        matched = np.fft.fftshift(np.fft.fft(templates, block), axes=1).conj()
        # From the start of the prefix to that of the kernel's 128 chips, centred on the symbol.
        self._prefix = (CP_FRACTION * chips + (chips - 128) / 2) * fft_size / block
        self._kernel = _kernels.Search(
            fft_size,
            matched.astype(np.complex64),
            sequences,
            SSS_SIGNS[0],
            SSS_SIGNS[1],
            chips * (1 + CP_FRACTION),
        )

    def bands(self, spans_hz: Iterable[tuple[float, float]]) -> list[Band]:
        """Bands whose offsets, half a subcarrier apart, cover these ranges of SSB frequency."""
        step_hz = self._bin_hz * _BLOCK_SYMBOLS / 2
        bands = []
        for low, high in spans_hz:
            steps = max((high - low) / step_hz, 1.0)
            count = math.ceil(steps / (2 * _kernels.Search.max_reach + 1))
            reach = math.ceil((steps / count - 1) / 2)
            for part in range(count):
                centre_hz = low + (high - low) * (part + 0.5) / count
                bands.append((round(centre_hz / self._bin_hz), reach))
        return bands

    def load(self, bands: list[Band]) -> float:
        """Roughly the cores that searching every sample takes: a fixed model, so results repeat."""
        transforms = sum(3 * (2 * reach + 1) + 2 for _, reach in bands)
        return 2.5e-9 * (self._rate_hz + transforms * 128 * self._scs_hz)

    def search(self, window: Readable, start: int, stop: int, bands: list[Band]) -> list[Candidate]:
        """Candidates for SSBs that begin from `start` up to `stop`. Reads 0.8 ms past `stop`."""
        prefix = self._prefix
        origin = start + round(prefix) - self._kernel.lead
        samples = window.take(origin, self._kernel.lead + stop - start + self._kernel.trail)
        return [
            Candidate(origin + sample - prefix, bin_ * self._bin_hz, self._scs_hz, pci, *scores)
            for sample, bin_, pci, *scores in self._kernel.run(samples, bands)
        ]
