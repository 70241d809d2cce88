"""A real base station's digital downlink, as resource elements that a simulated cell can send."""

import math
from dataclasses import dataclass, field

import numpy as np

from nrwatch.errors import InputError
from nrwatch.nr.numerology import symbol_start_s
from nrwatch.sim.common import Samples, phasor


@dataclass(frozen=True, slots=True, eq=False)
class Downlink:
    """Two loops of whole frames, one idle and one busy, in units of an SSB's RE."""

    grids: Samples = field(repr=False)  # (idle or busy, subframes, symbols, subcarriers)
    centre: int  # where SSB subcarrier 120 lies

    def __post_init__(self) -> None:
        if self.grids.ndim != 4 or len(self.grids) != 2 or self.grids.shape[1] % 10:
            raise InputError("a downlink needs an idle and a busy grid, of whole frames")

    def cut(self, subcarriers: int, centre: int) -> Samples:
        """`grids` for a band of this many subcarriers, with SSB subcarrier 120 at `centre`."""
        wanted = np.arange(subcarriers) - centre + self.centre
        inside = (wanted >= 0) & (wanted < self.grids.shape[-1])
        return np.ascontiguousarray(self.grids.take(wanted, axis=-1, mode="clip") * inside)


def demodulate(samples: Samples, rate_hz: float, frequency_hz: float, scs_hz: int) -> Samples:
    """The REs of digital baseband that begins with a frame: (subframes, symbols, FFT size).

    The phase that TS 38.211, 5.4, gives each symbol at `frequency_hz` is taken off.
    """
    size, per_subframe = round(rate_hz / scs_hz), round(rate_hz / 1e3)
    if not math.isclose(size * scs_hz, rate_hz) or size % 128 or len(samples) % per_subframe:
        raise InputError("a downlink needs whole subframes, at a multiple of 128 subcarriers")
    ends_s = np.array([symbol_start_s(scs_hz, n + 1) for n in range(14 * scs_hz // 15_000)])
    firsts = np.rint(ends_s * rate_hz).astype(int) - size
    symbols = samples.reshape(-1, per_subframe)[:, firsts[:, None] + np.arange(size)]
    grid = np.fft.fftshift(np.fft.fft(symbols, norm="forward"), axes=-1)
    return np.asarray(grid * phasor(frequency_hz * firsts / rate_hz)[:, None], np.complex64)
