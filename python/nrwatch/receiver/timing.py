"""Stage 2: Schmidl and Cox's timing metric, as printed and in the form that suits NR.

Equations 17 to 19 of the paper need a symbol with two equal halves, and NR has none. What an NR
symbol does repeat is its cyclic prefix: the same sums, with the lag a whole symbol and the window
one prefix, find symbol edges and the fractional CFO. They cannot tell which symbol is the PSS, so
they refine a sighting and never make one.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.receiver import snippet
from nrwatch.receiver.snippet import FFT_SIZE, PREFIX
from nrwatch.receiver.types import Samples, Sighting
from nrwatch.receiver.window import Readable

_STOPBAND_DB = 40.0  # enough to find prefixes by, in half the time
_INDEPENDENT = 60  # samples in the four prefixes, at the SSB's bandwidth
_PATH_SPREAD = 2.0  # snippet samples: multipath blurs the metric's peak by about this much


def _sums(values: np.ndarray, length: int) -> np.ndarray:
    """The sum of each run of `length` values."""
    total = np.concatenate([[0.0], values.cumsum(dtype=np.result_type(values, np.float64))])
    sums: np.ndarray = total[length:] - total[:-length]
    return sums


def two_halves_metric(
    samples: Samples, half_length: int
) -> tuple[NDArray[np.float64], NDArray[np.complex128]]:
    """M(t) and P(t) of equations 17 to 19. The CFO is angle(P) / (2 pi half_length) a sample."""
    wide = samples.astype(np.complex128)
    early, late = wide[:-half_length], wide[half_length:]
    p = _sums(early.conj() * late, half_length)
    r = _sums(np.abs(late) ** 2, half_length)
    return np.divide(np.abs(p) ** 2, r**2, out=np.zeros_like(r), where=r > 0), p


class SchmidlCox:
    """The cyclic-prefix form. Its estimates and the sighting's are weighed by their precision."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz

    def refine(self, window: Readable, sighting: Sighting) -> Sighting:
        if not sighting.found:
            return sighting
        scs_hz, frequency_hz = sighting.scs_hz, sighting.ssb_offset_hz + sighting.cfo_hz
        samples, _ = snippet.cut(
            window, self._rate_hz, scs_hz, sighting.sample, frequency_hz, _STOPBAND_DB
        )
        delay, coherence, cfo = _kernels.prefix_peak(samples)
        rho = min(coherence, 0.999)
        if rho < 0.3:  # no better than noise gives
            return sighting

        unit = self._rate_hz / (scs_hz * FFT_SIZE)
        phase_var = (1 - rho**2) / (2 * _INDEPENDENT * rho**2)
        sample, sample_std = _combine(
            (sighting.sample, sighting.sample_std),
            delay * unit,
            unit * math.hypot(_PATH_SPREAD, PREFIX * math.sqrt(phase_var)),
        )
        cfo_hz, cfo_std_hz = _combine(
            (sighting.cfo_hz, sighting.cfo_std_hz),
            cfo * scs_hz,
            math.sqrt(phase_var) / (2 * math.pi) * scs_hz,
        )
        s = sighting
        return Sighting(
            sample,
            s.ssb_offset_hz,
            cfo_hz,
            scs_hz,
            s.pci,
            s.dmrs_index,
            True,
            sample_std,
            cfo_std_hz,
            s.period_s,
            s.false_pss_power,
            s.reported,
        )


def _combine(prior: tuple[float, float], step: float, step_std: float) -> tuple[float, float]:
    """A value and its deviation, after a measurement that puts it `step` further on."""
    value, std = prior
    spread = std**2 + step_std**2
    if step**2 > 16 * spread:  # some other signal's prefixes
        return prior
    return value + step * std**2 / spread, std * step_std / math.sqrt(spread)
