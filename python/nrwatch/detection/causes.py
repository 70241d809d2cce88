"""How well each cause, benign or not, explains an SSB, given a noise floor.

A likelihood here is 1 for a cause that fits, whatever value its unknown level must take, and falls
as the measurements leave that cause's range. docs/filter.md gives the equations.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import PREFIX_STD, Baseline, Reading, near_dc
from nrwatch.detection.events import Reason
from nrwatch.detection.recent import Recent
from nrwatch.detection.scorers import Shape
from nrwatch.models.classes import JAMMERS

Doubles = NDArray[np.float64]

# In the order of `Explanation.benign`. The first is noise alone.
BENIGN: tuple[Reason | None, ...] = (None, "distortion", "traffic", "impulse")
DATA_GAIN = 16.0  # a cell's data beams may be 12 dB over its SSB

_LEAST_RISE = 0.23  # 1 dB: a smaller even rise cannot be told from a drifting noise floor
_FIRST_ERROR = 0.02  # of the cell's power: what may be the radio's own, until the site is learnt
_LEAST_ERROR = 5e-4  # and what always may be
_FIRST_SSBS = 6  # after which half of that allowance is gone
_TRANSMITTER_ERROR = 0.01  # of the cell's power: an EVM of 10%, at twice the 3GPP limit for 256-QAM
_UNDETECTED = 0.5  # of the cell's power: the traffic of a neighbour that the search has missed
_CLIPPING_ERROR = 0.1  # of the carrier's power: its peaks may be clipped harder than the SSB
_PREFIX_LEAK = 0.002  # of the carrier's power, that phase noise leaves in the prefix difference
_NEIGHBOUR_LEAK = 0.15  # of its power, that a neighbour in step may leave there
_PLATEAU_STD = 0.05  # of the carrier's power
_FLOOR_STD = 0.1  # of ln(`CarrierLevels.floor_power`) about the SSB's residual
_FLOOR_LAGS = 0.3
_BURSTINESS = 4.0  # a cell's power in one slot, over its mean
# Traffic from nowhere and machinery come and go, so they seldom leave two SSBs at one level.
_NEW_IF_STEADY, _NEW_IF_UNSTEADY = 0.1, 0.7
_FIRST_TRAFFIC = 0.3  # a factor on those, above what the site is known to have
# That a flat jammer's level has just moved: where the gain is steady, and where it may have.
_MOVING_JAMMER, _MOVING_WITH_GAIN = 0.6, 0.1
_OFDM, _PARTIAL_BAND, _PULSED, _FALSE_PSS = map(
    JAMMERS.index, ("ofdm", "partial_band", "pulsed", "false_pss")
)
_LIKE_SYMBOLS = [JAMMERS.index(k) for k in ("barrage", "partial_band", "pulsed", "gated", "ofdm")]
_USUAL_SHAPES = 100.0
_FAINT_JAMMER = 0.2  # the chance that a jammer shows only in the residual's shape
_LOST_WITH_OFDM, _LOST_WITHOUT = 0.5, 0.15  # that a lost SSB's window is still in the wrong place
_TIMING_LOST = 0.03  # that samples were dropped just before an SSB was first lost
_ODD_TRAFFIC = (
    0.1  # that a known neighbour's symbols look like pulses, or a gate, or part of a band
)
_LONE_PSS = 1e-3  # that the search finds a PSS with no SSB in clean air


class Explanation(NamedTuple):
    """Of one SSB, under each of n noise floors."""

    benign: Doubles  # (4, n) the likelihood of each of `BENIGN`
    noise: Doubles  # (n,) of a jammer that is flat noise
    shaped: Doubles  # (n,) of any other
    drift: Doubles  # (n,) ln(the residual over what is expected), if it is all benign
    share: Doubles  # (n,) of the noise floor in what is expected


class Measured:
    """One SSB's measurements, in units of the baseline's noise floor."""

    def __init__(
        self, reading: Reading, baseline: Baseline, shape: Shape, recent: Recent, others: float
    ) -> None:
        """`others` is the SSB power of the strongest cell that may be sending data here."""
        o, c, b = reading.observation, reading.comparison, baseline
        assert c
        # Where faint shapes are usual, they say that much less.
        self._usual_shapes = min(5 * max(b.odd_share - 0.03, 0), 1)
        shape = shape._replace(flat=min(shape.flat * _USUAL_SHAPES**self._usual_shapes, 1.0))
        self._shape, self._recent, self._found = shape, recent, o.found
        self._cell = o.reported
        self.shaped = shape.flat < 0.05
        self.was_steady, self.plunged = recent.was_steady, recent.plunged
        self._lone_pss = bool(o.false_pss_power)
        self.level, self.level_var = c.residual.level, c.level_std**2
        self.noise, self.own = c.floor, min(c.expected - c.floor, self.level)
        cell = max(c.signal_power, o.cochannel.power) / c.unit  # the strongest
        unlearnt = _FIRST_ERROR * cell / (1 + (b.count / _FIRST_SSBS) ** 3)
        self.error = (recent.error_power + 2 * o.cochannel.overlap_power) / c.unit + unlearnt
        self._unlearnt_share = 0.94 * unlearnt / (self.error + 1e-9)
        self._least_error = _LEAST_ERROR * c.signal_power / c.unit + 1e-9

        self.loud = self.level > 2 * (cell + c.expected)  # more than gain control would allow
        k = o.carrier
        total = k.total_power / c.unit if k else cell
        unaligned = unexplained = 0.0
        if k:
            false = min(b.false_plateau, k.unaligned_power / c.unit)
            unaligned = k.unaligned_power / c.unit - false
            unexplained = k.unexplained_power / c.unit + false + b.ssb_only
        self._distortion = _TRANSMITTER_ERROR * min(total, cell * max(c.signal, 1))
        # Where its own SSB is missing, the cell may be sending data.
        known = max(others / c.unit, 0.0 if o.found else cell)
        self._traffic = max(DATA_GAIN * known, b.traffic_peak, 1e-9)
        self._usual_traffic = max(b.traffic_mean, 1e-9)
        self._undetected = max(self._traffic, _UNDETECTED * cell)
        out_of_step = o.cochannel.unaligned_power / c.unit
        # A cell whose SSB lies on this one may have a plateau, but has no data here.
        silent = 0.0 if others >= o.cochannel.power else _BURSTINESS * out_of_step
        self._seen = 2 * max(unaligned - silent, 0.0) + 1e-9
        self._plateau = _BURSTINESS * unaligned + DATA_GAIN * out_of_step * recent.unsteady

        # The prefix difference holds the noise, and some of the cell through echoes and Doppler.
        leak = max(math.exp(b.prefix_mean) - 1, 0) * c.expected
        spurs = float(c.spurs[~near_dc(o)].sum()) / len(c.spurs) if o.tone_power else 0.0
        self._prefix = o.prefix_power / c.unit if o.prefix_power else None
        self._prefix_var = max(b.prefix_var, PREFIX_STD**2)
        self._prefix_gain = min(math.exp(b.prefix_mean), 1.0)
        self._prefix_leak = leak + unlearnt + spurs
        # The least that the carrier's noise can be: all else in its quiet symbols is accounted for.
        self.floor = (
            (k.floor_power / c.unit + b.ssb_only) / b.floor_ratio + 1e-9 if k else self.level
        )
        leaks = (1.5 * leak / cell + _PREFIX_LEAK) * total + unlearnt + 2 * spurs
        leaks += (o.doubt_power / c.unit + _CLIPPING_ERROR * total) * (recent.clipped > 0.3)
        outside = _PREFIX_LEAK * k.outside_power / c.unit if k else math.inf
        least = min(self.floor, unexplained - unaligned / 10)
        self._least = max(min(least - leaks - outside, self.level), 1e-9)
        self._unseen = 3 * _PLATEAU_STD * total  # OFDM that has no plateau to show for it
        self._plateau_error = min(
            self._unseen,
            2 * unaligned + DATA_GAIN * out_of_step + _NEIGHBOUR_LEAK * o.cochannel.power / c.unit,
        )
        if out_of_step and self.floor < self.level / 10:  # its phones may be far louder than it is
            self._traffic = max(self._traffic, 2 * _BURSTINESS * unaligned)
        self._plateau += self._plateau_error
        mean = unexplained / b.floor_ratio - leaks - outside
        self._mean = mean - self._plateau_error
        self.bursts = mean - self._plateau > (1 + _LEAST_RISE) * c.expected  # in the downlink

    @property
    def proven_floor(self) -> float:
        """As much of the residual as can be nothing but noise."""
        alone = self._traffic < self.level and self._shape.traffic < self._shape.flat
        least = self.floor - self._plateau if alone else self._least - self._unseen
        return max(min(least, self.level - self.error), 0.0)

    def explain(
        self, floors: Doubles, floor_vars: Doubles, agc: bool, stepped: bool, reported: bool
    ) -> Explanation:
        """`floors` multiply the baseline's noise floor. `floor_vars` are of their logarithms.

        The flags say whether the gain is under automatic control, whether it has ever stepped,
        and whether an incident is open.
        """
        shape, recent = self._shape, self._recent
        usual = self.noise * floors + self.own
        excess = np.maximum(self.level - usual, 1e-9)
        std = np.sqrt(self.level_var + floor_vars)
        rise = np.log(self.level / usual)
        misfit = rise - np.clip(rise, 0, np.log1p(self.error / usual))
        drift, share = misfit, self.noise / (self.noise + self.own + self.error * (misfit > 0))
        possible = _fit(-rise / std)  # no cause takes power away
        if not agc:  # and the noise is in every symbol, though the carrier's are a period older
            over = np.log(self.noise * floors / self.floor) / _FLOOR_STD
            possible *= np.maximum(_fit(over), _FLOOR_LAGS)
            drift = np.minimum(drift, np.maximum(2 - over, -1) * _FLOOR_STD)
        raised = _tail((np.maximum(_LEAST_RISE, 4 * std) - rise) / std)

        repeats, differs = self._prefix_fits(usual, excess)
        floor_fits = _tail(np.log(self._least / (usual + self._plateau_error)) / _FLOOR_STD)
        floor_may_fit = _tail(np.log(self._least / (usual + self._unseen)) / _FLOOR_STD)
        ofdm = repeats * floor_fits
        new = _FIRST_TRAFFIC + (1 - _FIRST_TRAFFIC) * _below(excess, self._traffic)
        new *= _NEW_IF_STEADY + (_NEW_IF_UNSTEADY - _NEW_IF_STEADY) * recent.unsteady

        noise = _fit((misfit - np.log1p(self._least_error / usual)) / std) * shape.flat * possible
        cancellation = _below(np.maximum(excess, 0.3 * self.level), self.error + self._least_error)
        cancellation *= 1 - shape.kinds[_FALSE_PSS] * self._unlearnt_share
        transmitter = _below(excess, self._distortion) * ofdm * max(shape.flat, shape.impulse)
        symbols = max(shape.traffic, shape.impulse, *shape.kinds[_LIKE_SYMBOLS])
        familiar = min(2 * (shape.kinds * recent.traffic_kinds)[_LIKE_SYMBOLS].max(), 1.0)
        like_traffic = max(
            shape.flat, shape.traffic, shape.kinds[_OFDM], _ODD_TRAFFIC * symbols, familiar
        )
        # Lone symbols look like pulses, but leave nothing unexplained in the rest of the downlink.
        pulses = max(shape.impulse, shape.kinds[_PULSED]) * (
            self._mean < usual + excess / 20 + self._seen
        )
        traffic = _below(excess, self._traffic) * ofdm * np.maximum(like_traffic, pulses)
        shown = np.maximum(_below(excess, self._seen), 1 - differs) * ofdm
        plateau = shown * like_traffic * (1 + recent.unsteady) / 2
        undetected = np.maximum(new * shape.traffic * floor_may_fit, plateau)
        undetected /= 1 + (excess / self._undetected) ** 2
        elsewhere: Doubles | float = 0.0
        if not self._cell:  # other systems are OFDM, or fill part of the band, or come and go
            ofdm_or_bursts = np.maximum(_below(excess, 2 * self._plateau + 1e-9), recent.unsteady)
            others = max(shape.traffic, shape.kinds[_OFDM], shape.kinds[_PARTIAL_BAND])
            elsewhere = 2 * np.maximum(others, shape.flat * ofdm_or_bursts)
        elif not self._found:
            plateau = _below(excess, 2 * self._plateau + 1e-9)
            elsewhere = _LOST_WITHOUT + (_LOST_WITH_OFDM - _LOST_WITHOUT) * plateau
            elsewhere *= symbols * (1.0 if recent.lost > 1 else _TIMING_LOST)
            elsewhere *= np.maximum(np.maximum(floor_may_fit, _below(excess, self._traffic)), 0.01)
        benign = np.array(
            [
                noise,
                np.maximum(cancellation, transmitter) * possible,
                np.maximum(np.maximum(traffic, undetected), elsewhere) * possible,
                new * shape.impulse * possible,
            ]
        )

        floor_raised = 1 - floor_fits
        look_alike = 1 - _below(excess, self._distortion)
        flat = shape.flat * np.maximum(np.maximum(differs, floor_raised), look_alike)
        even = raised * np.maximum(flat, shape.traffic * (floor_raised / 2 if self._found else 1.0))
        if recent.moving:
            even *= _MOVING_WITH_GAIN if agc or (stepped and not reported) else _MOVING_JAMMER
        faint = _FAINT_JAMMER / 4 if recent.fallen else 1.0 if reported else _FAINT_JAMMER
        jammed = np.array([even, recent.jammer * np.maximum(raised, faint)]) * possible
        jammed[1] *= 1 - self._usual_shapes * shape.flat / 2
        jammed *= 1 - np.maximum(traffic, cancellation) / 2
        jammed *= 1 - _below(excess, self._usual_traffic) / 2  # a jammer adds to the traffic
        if shape.certain is not None:
            benign *= 1 - shape.certain
            jammed[:] = shape.certain
        if self._lone_pss:
            jammed[1] = np.maximum(jammed[1], benign.max(axis=0))
            benign *= _LONE_PSS
        return Explanation(benign, jammed[0], jammed[1], drift, share)

    def _prefix_fits(self, usual: Doubles, excess: Doubles) -> tuple[Doubles, Doubles]:
        """The likelihoods that the excess repeats in the SSB's prefixes, and that it does not."""
        if self._prefix is None:
            return np.ones(len(usual)), np.ones(len(usual))
        without = self._prefix_gain * usual + self._prefix_leak
        as_noise = np.minimum(np.log(self._prefix / (without + 0.8 * excess)), 0) ** 2
        as_ofdm = np.maximum(np.log(self._prefix / (without + self._plateau)), 0) ** 2
        log_odds = (as_ofdm - as_noise) / (2 * self._prefix_var)
        return np.exp(-np.maximum(log_odds, 0)), np.exp(np.minimum(log_odds, 0))


def _fit(z: Doubles) -> Doubles:
    """1 up to two standard deviations, and a Gaussian tail beyond."""
    return _tail(z - 2)


def _tail(z: Doubles) -> Doubles:
    """1 up to 0, and a Gaussian tail beyond."""
    tail: Doubles = np.exp(-0.5 * np.maximum(z, 0) ** 2)
    return tail


def _below(power: Doubles, limit: float) -> Doubles:
    """A soft step from 1 to 0, about 3 dB wide, as `power` passes `limit`."""
    step: Doubles = 1 / (1 + np.minimum(power / limit, 1e9) ** 4)
    return step
