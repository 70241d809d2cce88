"""Sees under a carrier's traffic, by its cyclic prefixes.

A prefix repeats one FFT length later, so the difference of the two cancels all OFDM with that
symbol timing, whatever its data, load or beam. Half the power that is left is noise and
interference. The product of the two, folded over the symbol, has a plateau at each cell's timing,
as high as that cell's power.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch import _kernels
from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS, SSB_SYMBOLS, symbol_start_s
from nrwatch.receiver.channel import middle
from nrwatch.receiver.types import CarrierLevels, Samples
from nrwatch.receiver.window import Readable

Doubles = NDArray[np.float64]

BLOCK_S = 0.5e-3  # the symbols' lengths repeat this often, in NR and in LTE
PERIOD_BLOCKS = 40
_LTE_SCS_HZ = 15_000
_BIN = 32  # subcarriers in one bin of a spectrum, whose window is then 4/9 of a prefix
_PREFIX = CP_FRACTION * _BIN  # in windows
# Where the window may start, in windows after the start of the prefix. Echoes and the
# transmitter's windowing spoil the early part, and paths ahead of the strongest the very end.
_PLACES = np.linspace(-0.125, 1.375, 7)
_USUAL_PLACE = 4
_PLACE_COSTS = 1 + 0.05 * np.abs(np.arange(len(_PLACES)) - _USUAL_PLACE)
_MEMORY = 12  # periods, over which the place and weak plateaus are averaged
_BIN_OVERLAP = 1.5  # bins of a sine window that are worth one independent value
# Phones are OFDM with another timing too, so only the first blocks of each half-frame are folded:
# nearly every TDD pattern has its downlink there.
_HALF_FRAME, _FOLDED = 10, 3
_PLATEAU_SIGMAS = 3.3  # noise passes this in about one fold in a thousand
_LOWER_QUARTILE = 0.288  # of an exponential distribution, over its mean
_OWN_PLATEAU = (-1.2, _PREFIX + 0.2)  # the windows that start here hold some of the cell's prefix


@dataclass(frozen=True, slots=True)
class CarrierMap:
    """One period of a carrier. Powers are per resource element, in the input's units."""

    interference: Doubles  # (symbols, bins), with the bins in FFT order
    total: Doubles  # (bins,)
    ofdm: list[NDArray[np.complex128]]  # in the SSB's band, by symbol timing, for each spacing
    downlink: NDArray[np.bool_]  # (symbols,) those that went into `total` and `ofdm`


class _Fold:
    """The OFDM power at each symbol timing, for one subcarrier spacing."""

    def __init__(self, size: int, rate_hz: float, scs_hz: int) -> None:
        self.kernel = _kernels.LaggedSpectra(size, rate_hz / scs_hz)
        count = round(7 * scs_hz / _LTE_SCS_HZ)
        ends = np.array([symbol_start_s(scs_hz, n + 1) for n in range(count)]) * rate_hz
        length = (1 + CP_FRACTION) * rate_hz / scs_hz
        self.prefixes = ends - length  # in samples from a block's start, less any extra length
        self.timings = np.linspace(0, length, round(length / size), endpoint=False)
        self.rows: deque[Samples] = deque(maxlen=PERIOD_BLOCKS // _HALF_FRAME * _FOLDED)
        self.average = np.zeros(len(self.timings), np.complex128)
        self.average_var = 0.0


class PrefixMeter:
    """Measures one carrier, half a millisecond at a time, at the timing given to `align`."""

    def __init__(self, rate_hz: float, scs_hz: int, offset_hz: float) -> None:
        self._rate_hz, self._size = rate_hz, round(rate_hz / scs_hz / _BIN)
        self._per_element = scs_hz / rate_hz
        spacings_hz = dict.fromkeys((scs_hz, _LTE_SCS_HZ))
        self._folds = [_Fold(self._size, rate_hz, spacing_hz) for spacing_hz in spacings_hz]
        self._kernel, self.prefixes = self._folds[0].kernel, self._folds[0].prefixes
        centre, reach = offset_hz / rate_hz * self._size, (SSB_SUBCARRIERS / _BIN - 1) / 2
        self._band = np.arange(math.ceil(centre - reach), math.floor(centre + reach) + 1)
        self._band %= self._size
        timings = (self._folds[0].timings / self._size - _OWN_PLATEAU[0]) % (_BIN + _PREFIX)
        self._others = timings > _OWN_PLATEAU[1] - _OWN_PLATEAU[0]
        self._leaks = np.ones(len(_PLACES))
        self._place = _PLACES[_USUAL_PLACE]
        self._dc = np.zeros((2, self._size), np.complex128)
        self._pairs: deque[Samples] = deque(maxlen=PERIOD_BLOCKS)
        self._gain = 1.0  # brings the samples to about unit size, for single precision
        self.block = BLOCK_S * rate_hz  # in samples of the radio's clock
        self._origin = 0.0  # of block number 0, which starts a half-frame
        self._next = 0  # block

    @property
    def blocks(self) -> int:
        """How many have been measured since the last `close`."""
        return len(self._pairs)

    def restart(self, origin: float, sample: int, power: float) -> None:
        """Begin afresh from `sample`, in the half-frame at `origin`, and at about this power."""
        self._origin, self._gain = origin, self._gain_for(power)
        self._next = math.ceil((sample - origin) / self.block)
        self._pairs.clear()
        for fold in self._folds:
            fold.rows.clear()
            fold.average[:] = fold.average_var = 0

    def slip(self, origin: float) -> float:
        """How many samples a half-frame that starts at `origin` lies off the present timing."""
        return math.remainder(origin - self._origin, _HALF_FRAME * self.block)

    def align(self, origin: float) -> None:
        """Follow the radio's clock: a half-frame starts at `origin`."""
        blocks = round((origin - self._origin) / self.block)
        if blocks >= PERIOD_BLOCKS // 4:
            self.block += self.slip(origin) / blocks / _MEMORY
        self._origin, self._next = origin, self._next - blocks

    def advance(self, window: Readable, until: float, image: complex) -> None:
        """Measure every block that ends, with the symbol after it, by sample `until`."""
        reach = self._folds[-1].kernel.span + 2 * self._size
        end = math.floor((until - reach - self._origin) / self.block)
        while self._next < end:
            numbers = np.arange(self._next, min(self._next + _HALF_FRAME, end))
            origins = self._origin + numbers * self.block
            first = math.floor(origins[0]) - self._size
            samples = window.take(first, math.ceil(origins[-1] + self.block) + reach - first)
            starts = origins[:, None] + self.prefixes - first
            at = _whole(starts + self._place * self._size)
            pairs = self._kernel.pairs(samples, at, self._gain, image)
            self._pairs.extend(pairs.reshape(*starts.shape, 2, -1))
            folded = origins[numbers % _HALF_FRAME < _FOLDED] - first
            for fold in self._folds if len(folded) else ():
                at = _whole((folded[:, None] + fold.prefixes)[:, :, None] + fold.timings)
                band = self._band[0], len(self._band)
                products = fold.kernel.products(samples, at, self._gain, image, *band)
                fold.rows.extend(products.reshape(len(folded), -1, len(fold.timings)))
            self._next += len(numbers)

    @np.errstate(all="ignore")
    def close(self, power: float) -> CarrierMap:
        """The blocks since the last call. `power` is about that of those to come."""
        pairs = np.concatenate(self._pairs)
        folded = np.arange(self._next - self.blocks, self._next) % _HALF_FRAME < _FOLDED
        downlink = folded.repeat(len(self.prefixes))
        # A DC spike is the same in every window, and shows best in the quietest.
        parts = pairs.view(np.float32).reshape(len(pairs), -1)
        weights = 1 / (np.einsum("sk,sk->s", parts, parts) + np.float32(1e-9))
        mean = (weights @ parts / weights.sum()).view(np.complex64).reshape(2, -1)
        pairs -= mean
        self._dc = mean / np.float64(self._gain)
        early, late = pairs[:, 0], pairs[:, 1]
        # Each bin's own phase takes up the carrier's frequency and the error of the radio's clock.
        turn = np.exp(1j * np.angle(np.einsum("sk,sk->k", late[downlink], early[downlink].conj())))
        unit = self._per_element / np.float64(self._gain) ** 2
        ofdm = [np.concatenate(fold.rows).mean(axis=0) * unit for fold in self._folds]
        self._pairs.clear()
        self._gain = self._gain_for(power)
        for fold in self._folds:
            fold.rows.clear()
        # A tone repeats at every timing.
        ofdm = [each - middle(each.real) - 1j * middle(each.imag) for each in ofdm]
        interference = _power(early * turn - late) * (unit / 2)
        total = _power(early[downlink]).mean(axis=0) * unit
        return CarrierMap(interference, total, ofdm, downlink)

    @np.errstate(all="ignore")
    def summarize(self, period: CarrierMap) -> CarrierLevels | None:
        """The SSB's band of a map. None if the input was dead or damaged."""
        by_symbol = period.interference[:, self._band].mean(axis=1)
        total, outside = (
            period.total[self._band].mean(),
            period.interference[period.downlink].mean(axis=0).max(),
        )
        if not (total > 0 and math.isfinite(total + outside + np.abs(period.ofdm[0]).max())):
            return None
        freedom = len(self._band) / _BIN_OVERLAP
        # The lower quartile of a gamma distribution over its mean, after Wilson and Hilferty.
        usual = (1 - 1 / (9 * freedom) - 0.6745 / (3 * math.sqrt(freedom))) ** 3
        quartile = np.partition(by_symbol, len(by_symbol) // 4)[len(by_symbol) // 4]
        unaligned = 0.0
        for number, (fold, ofdm) in enumerate(zip(self._folds, period.ofdm, strict=True)):
            # A second spacing is half the first, so it has half as many symbols.
            var = total**2 / (freedom * len(by_symbol) * _FOLDED / _HALF_FRAME) * (1 + number)
            fold.average += (ofdm - fold.average) / _MEMORY
            fold.average_var = fold.average_var * (1 - 1 / _MEMORY) ** 2 + var / _MEMORY**2
            others, width = (True, 2 * _PREFIX) if number else (self._others, _PREFIX)
            # The average shows where a weak cell's plateau is, and this period how high.
            sigmas = np.maximum(
                _significance(ofdm, var), _significance(fold.average, fold.average_var)
            )
            unaligned += _plateaus(ofdm, sigmas * others, width)
        unexplained = by_symbol[period.downlink].mean() - unaligned
        levels = quartile / usual, by_symbol.mean(), total, unaligned, unexplained, outside
        return CarrierLevels(*map(float, levels))

    @np.errstate(all="ignore")
    def ssb_interference(
        self, window: Readable, start: float, image: complex, tune: bool
    ) -> float | None:
        """In the prefixes of the SSB whose nearest symbol of this carrier begins at `start`.

        With `tune`, the SSB also helps to choose the place in the prefix that cancels best.
        """
        places = np.append(self._place, _PLACES if tune else ()) * self._size
        symbols = np.arange(SSB_SYMBOLS) * (self.prefixes[1] - self.prefixes[0])
        first = math.floor(start) - self._size
        at = _whole(start - first + places[:, None] + symbols)
        samples = window.take(first, int(at.max()) + self._kernel.span)
        scaled = self._kernel.pairs(samples, at, self._gain, image)[..., self._band]
        pairs = scaled / np.float64(self._gain) - self._dc[:, self._band]
        early, late = (pairs[:, side].reshape(len(places), -1) for side in (0, 1))
        turn = np.exp(1j * np.angle(np.vdot(early[0], late[0])))
        left = _power(early * turn - late).mean(axis=1) * (self._per_element / 2)
        if not 0 < left.sum() < math.inf:
            return None
        if tune:
            self._leaks += (left[1:] / left[1:].mean() - self._leaks) / _MEMORY
            self._place = _PLACES[(self._leaks * _PLACE_COSTS).argmin()]
        return float(left[0])

    def _gain_for(self, power: float) -> float:
        """A power of two, so that the result does not depend on the input's scale."""
        if not 0 < power < math.inf:
            return self._gain
        return 2.0 ** min(max(round(math.log2(self._per_element / power) / 2), -120), 120)


def _significance(ofdm: NDArray[np.complex128], var: float) -> Doubles:
    """The size of each timing's value, in deviations of noise with at least this variance."""
    powers = _power(ofdm)
    # A signal that repeats, as an SSB does, leaves ripples that no average removes.
    ripple = np.partition(powers, len(powers) // 4)[len(powers) // 4] / _LOWER_QUARTILE
    sigmas: Doubles = np.sqrt(powers / max(var, ripple))
    return sigmas


def _plateaus(ofdm: NDArray[np.complex128], sigmas: Doubles, width: float) -> float:
    """The power in plateaus `width` timings wide, round those timings that stand out of noise."""
    heights, total = (ofdm * (sigmas > 0)).tolist(), 0.0
    for at in np.argsort(-sigmas)[: np.count_nonzero(sigmas > _PLATEAU_SIGMAS)].tolist():
        near = [(at + step) % len(heights) for step in range(-round(width), round(width) + 1)]
        if heights[at]:
            total += max(abs(sum(heights[n] for n in near)) / width, abs(heights[at]))
            for n in near:
                heights[n] = 0
    return total


def _whole(positions: Doubles) -> NDArray[np.int64]:
    return np.rint(positions).astype(np.int64).ravel()


def _power(values: NDArray[np.complexfloating]) -> Doubles:
    squared: Doubles = values.real**2 + values.imag**2
    return squared
