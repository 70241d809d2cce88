"""What clean air looks like on one beam, and how each new SSB compares with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.fading import Fading
from nrwatch.detection.level import MEMORY, Level
from nrwatch.detection.residual import (
    SHAPE_MEAN,
    SHAPE_STD,
    SHAPES,
    Floats,
    Residual,
    measure,
    power,
    shares_pss,
    usual_pss_gain,
)
from nrwatch.receiver.channel import NOISE_SHARE, OCCUPIED, middle
from nrwatch.receiver.snippet import CARRIERS
from nrwatch.receiver.types import Observation

BeamKey = tuple[float, int, int, int]  # SSB offset, spacing, PCI and SSB index

MIN_SSBS = 5
PREFIX_STD = 0.25  # of ln(`Observation.prefix_power`), on noise
_SIGNAL_MEMORY = 50_000  # SSBs: a quarter of an hour, so that a slow loss of SINR is not forgotten
BEST_SNR = 1e5  # what lies further below the cell than this is the receiver's own rounding
_OWN_DISTORTION = 4e-4  # a good radio's is 34 dB below the cell
_STRONGEST_SPURS = 80.0  # elements of the cell, in all: lines at an SJR of +5 dB are a jammer's
_UNSEEN_SNR = 100.0  # taken for a cell that cannot be found, to say which lines are weak
_DC_GROWTH = 10.0  # a DC spike changes with the gain and the temperature
_SPUR_MEMORY = 0.95  # from one SSB to the next
_LINE = 5.0  # a subcarrier this far over the median holds a line; noise reaches about 3.5
_BEYOND_RANGE = 1e10  # over the usual power: no converter spans 100 dB above a cell that it hears
_TWO_SIDED = SHAPES.index("occupied")
_NEAR = (np.abs(np.subtract.outer(np.arange(240), np.arange(240))) <= 4) & (
    OCCUPIED[:, :, None] == OCCUPIED[:, None, :]
)
_SMOOTHING = (_NEAR / (_NEAR @ NOISE_SHARE[:, :, None])).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Comparison:
    """One SSB against the baseline. A z is in standard deviations of what the site usually does."""

    residual: Residual
    raw: Floats  # (4, 240) the residual's power without the site's spurs, in the baseline's unit
    spurs: Floats  # (240,) the power of those, in the same unit
    colour: Floats  # the baseline's, as it then was
    unit: float
    signal_power: float  # the cell's mean so far, in the input's units
    signal: float  # its power in this SSB, over what it was when the baseline was learnt
    load: float  # the same, with the neighbours' SSBs: what the receiver's distortion goes by
    pss_gain: complex | None
    expected: float  # the level that the residual should have
    floor: float  # the part of that which does not grow with the cell's power
    ratio: float  # its level over that, after cancellation error has been allowed for
    level_z: float
    level_std: float
    shape_z: NDArray[np.float64]
    shape_std: NDArray[np.float64]
    unevenness: float  # how sure it is that the residual has a shape which the site's noise lacks


@dataclass(frozen=True, slots=True)
class Reading:
    """An SSB and its comparison with the baseline, which is None if there is none or no signal."""

    observation: Observation
    comparison: Comparison | None = None


@dataclass(slots=True)
class Baseline:
    """`unit` is the noise floor, in the input's units. Every other power is a multiple of it."""

    unit: float
    snr: float  # the cell's power when the baseline was begun
    level: Level
    fading: Fading
    mean_signal: float = 1.0  # the cell's running mean power, over `snr`
    usual_signal: float = 1.0  # the same, over a far longer time
    signal_count: int = MIN_SSBS
    pss_gain: complex = 0j  # 0 until the PSS has been seen without a neighbour's on it
    # (4, 240) the residual's mean power, element by element
    colour: Floats = field(default_factory=NOISE_SHARE.copy)
    # (240,) the strongest line on each subcarrier that is still the radio's own
    spurs: Floats = field(default_factory=lambda: np.zeros(len(CARRIERS), np.float32))
    spur_gain: float = (
        1.0  # how far the gain has fallen since then, which leaves spurs as they were
    )
    shape_mean: NDArray[np.float64] = field(default_factory=SHAPE_MEAN.copy)
    shape_var: NDArray[np.float64] = field(default_factory=lambda: (2 * SHAPE_STD) ** 2)
    count: int = 1  # of the SSBs in `colour` and the shapes, and one for the first guess
    prefix_mean: float = 0.0  # of ln(the interference in the SSB's prefixes over its residual)
    prefix_var: float = (2 * PREFIX_STD) ** 2
    floor_ratio: float = 1.0  # of the carrier's floor to the SSB's residual
    ssb_only: float = 0.0  # the part of the floor that the rest of the carrier lacks
    false_plateau: float = 0.0  # what a cell whose signal repeats adds to the plateaus
    odd_share: float = 0.0  # of the SSBs whose residual is not flat, for no known cause
    traffic_mean: float = 0.0  # what other cells add to the residual
    traffic_peak: float = 0.0  # the most that they have been seen to put on one element
    _whitening: Floats | None = None
    _first_lines: Floats | None = None  # too strong for spurs, unless the cell was in a shadow
    _recent_snr: float = 0.0

    @property
    def signal_power(self) -> float:
        """The cell's mean power per element, in the input's units."""
        return self.unit * self.snr * self.mean_signal

    @property
    def whitening(self) -> Floats:
        """1 over the usual amplitude, smoothed across subcarriers where that is not sure."""
        if self._whitening is None:
            smooth = (_SMOOTHING @ self.colour[:, :, None])[:, :, 0] * NOISE_SHARE
            smooth += (NOISE_SHARE - smooth) * (MIN_SSBS / (MIN_SSBS + self.count**2))
            peaks = self.colour > smooth * (1 + 3 / math.sqrt(self.count) + 6 / self.count)
            usual = np.maximum(np.where(peaks, self.colour, smooth), 1e-3 * NOISE_SHARE)
            self._whitening = (1 / np.sqrt(usual)).astype(np.float32)
        return self._whitening

    def read(self, o: Observation) -> Reading:
        """Samples that are too large to have come from the same radio make a blank SSB."""
        absurd = o.signal_power + o.noise_power > _BEYOND_RANGE * (self.signal_power + self.unit)
        if o.blank or (absurd and not measurable(o)):
            return Reading(o.blanked())
        if self._first_lines is not None and self.count < MIN_SSBS and measurable(o):
            self._recent_snr += (o.signal_power / self.unit - self._recent_snr) / 25
            if self._first_lines[~near_dc(o)].sum() < _STRONGEST_SPURS * self._recent_snr:
                self.spurs, self._first_lines = _widened(self._first_lines), None
        return Reading(o, self.compare(o))

    def compare(self, o: Observation) -> Comparison:
        scale = np.float32(1 / math.sqrt(self.unit))
        left, channel = o.residual * scale, o.channel * scale
        spurs = self._take_spurs(o, left) if o.tone_power else _NO_SPURS
        pss_gain = None if shares_pss(o) else self.pss_gain or None
        residual = measure(left, channel, o.pci % 3, self.whitening, pss_gain)
        signal = o.signal_power / (self.unit * self.snr)
        load = signal + o.neighbour_power / (self.unit * self.snr)
        # Under a strong jammer, the "signal" may be the jammer, and must not excuse it.
        expected, level_std = self.level.expect(load if measurable(o) else min(load, 1.0))
        ratio = residual.level / expected
        shape_error = residual.shape - self.shape_mean
        if error := o.doubt_power / self.unit / expected:
            ratio = max(ratio / (1 + error), min(ratio, 1.0))
            slack = math.log1p(10 * error / ratio)
            shape_error -= shape_error.clip(-slack, slack)
        shape_std = np.maximum(np.sqrt(self.shape_var), SHAPE_STD)
        shape_z = shape_error / shape_std
        return Comparison(
            residual=residual,
            raw=power(left),
            spurs=spurs,
            colour=self.colour,
            unit=self.unit,
            signal_power=self.signal_power,
            signal=signal,
            load=load,
            pss_gain=pss_gain,
            expected=expected,
            floor=self.level.floor,
            ratio=ratio,
            level_z=math.log(ratio) / level_std,
            level_std=level_std,
            shape_z=shape_z,
            shape_std=shape_std,
            unevenness=max(*shape_z.tolist(), -float(shape_z[_TWO_SIDED])),
        )

    def _take_spurs(self, o: Observation, left: NDArray[np.complex64]) -> Floats:
        """Turn the radio's own lines in `left` down to the noise, and return their powers."""
        columns, usual = _lines(left)
        limits = np.maximum(self.spurs, 1) * max(self.spur_gain, 1)  # noise may have hidden some
        limits[near_dc(o)] *= math.inf if o.clipped else _DC_GROWTH
        spurs: Floats = np.where((columns > _LINE / 2 * usual) & (columns < limits), columns, 0)
        left *= np.sqrt(usual / np.maximum(spurs, usual))
        return spurs

    def follow(self, o: Observation, clean: Comparison) -> None:
        """Take in an SSB whose residual held nothing but the site's own noise."""
        self.count += 1
        weight = 1 / min(self.count, MEMORY)
        self.level.update(clean.load, clean.ratio * clean.expected)
        error = clean.shape_z * clean.shape_std
        self.shape_mean += weight * error
        self.shape_var += weight * (error**2 - self.shape_var)
        self.colour = self.colour + weight * (clean.raw / clean.residual.level - self.colour)
        if self.count < 16 or self.count % 16 == 0:
            # Only the product of colour and level is measured, so the two would drift apart.
            self.colour = self.colour / np.float32(middle((self.colour / NOISE_SHARE).mean(0)))
            self._whitening = None
        if o.prefix_power:
            miss = math.log(o.prefix_power / (clean.residual.level * clean.unit)) - self.prefix_mean
            self.prefix_mean += weight * miss
            self.prefix_var += weight * (miss**2 * (1 - weight) - self.prefix_var)
        if o.carrier:
            ratio = (o.carrier.floor_power / clean.unit + self.ssb_only) / clean.residual.level
            self.floor_ratio += weight * (min(max(ratio, 0.8), 1.5) - self.floor_ratio)
        if not self.pss_gain:
            self.pss_gain = usual_pss_gain([o])

    def follow_site(self, o: Observation, c: Comparison, usual_signal: bool = True) -> None:
        """Take in the cell's power, the traffic and the spurs, from any SSB that was not jammed."""
        self.signal_count = min(self.signal_count + 1, _SIGNAL_MEMORY)
        self.mean_signal += (c.signal - self.mean_signal) / min(self.signal_count, 2 * MEMORY)
        self.usual_signal += usual_signal * (c.signal - self.usual_signal) / self.signal_count
        self.traffic_mean += ((c.ratio - 1) * c.expected - self.traffic_mean) / MEMORY * 4
        if o.carrier:  # a true plateau cannot be higher than the interference
            excess = max(-o.carrier.unexplained_power / c.unit, 0.0)
            self.false_plateau += (excess - self.false_plateau) / 20
        if 0.7 < c.unit / self.unit < 1.4:
            seen = _widened(c.spurs) if o.tone_power else 0
            self.spurs = np.maximum(self.spurs * np.float32(_SPUR_MEMORY), seen)
            self.spur_gain **= _SPUR_MEMORY

    def rescale(self, noise_gain: float, signal_gain: float) -> None:
        """Follow a change in the radio's gain, or a fall in the noise alone."""
        self.unit *= noise_gain
        self.snr *= signal_gain / noise_gain
        self.level.scale_slope(signal_gain / noise_gain)
        self.traffic_peak *= signal_gain / noise_gain
        self.false_plateau *= signal_gain / noise_gain
        self.ssb_only = max(1 - (1 - self.ssb_only) * signal_gain / noise_gain, 0.0)
        self.spur_gain /= noise_gain

    def retune(self, o: Observation, strongest_power: float) -> None:
        """Spurs and the filter's edges move with the tuning, so those are learnt again."""
        self.colour, self.count, self._whitening = NOISE_SHARE.copy(), 1, None
        self.guess_spurs([o], strongest_power)

    def guess_spurs(self, observations: Sequence[Observation], signal_power: float) -> None:
        """The radio's own lines: any at DC, and the others if they are weak beside the cell."""
        at_dc, scale = near_dc(observations[0]), np.float32(1 / math.sqrt(self.unit))
        columns, usual = _lines(np.concatenate([o.residual * scale for o in observations[:5]]))
        lines = np.where(columns > _LINE / 2 * usual, columns, 0)
        weak = lines[~at_dc].sum() < _STRONGEST_SPURS * signal_power / self.unit
        self.spurs = _widened(lines if weak else lines * at_dc)
        self._first_lines, self._recent_snr = None if weak else lines, signal_power / self.unit


_NO_SPURS = np.zeros(len(CARRIERS), np.float32)


def beam_key(observation: Observation) -> BeamKey:
    return observation.ssb_offset_hz, observation.scs_hz, observation.pci, observation.ssb_index


def measurable(o: Observation) -> bool:
    """Whether the cell's power can be believed."""
    return o.mib is not None and o.signal_power > noise_left(o) / 2


def near_dc(o: Observation) -> NDArray[np.bool_]:
    """(240,) the subcarriers that the radio's DC spike falls on."""
    near: NDArray[np.bool_] = np.abs(CARRIERS + (o.ssb_offset_hz + o.cfo_hz) / o.scs_hz) < 2
    return near


def decibels(ratio: float) -> float:
    return 10 * math.log10(max(ratio, 1e-6))


def noise_left(o: Observation) -> float:
    """The residual's power per element, without neighbours' SSBs and tones."""
    return max(o.noise_power - o.neighbour_power - o.tone_power, o.signal_power / BEST_SNR)


def first_guess(
    observations: Sequence[Observation], noise_power: float, strongest_power: float = 0.0
) -> Baseline:
    """A baseline of white noise at `noise_power`, for a beam whose SSBs may all be jammed.

    `strongest_power` is that of the carrier's best beam, if it is another.
    """
    seen = [o for o in observations if measurable(o)] or observations
    powers = np.array([o.signal_power for o in seen]) + noise_power / 100
    if not seen[0].reported:
        powers[:] = _UNSEEN_SNR * noise_power
    snr = float(powers[: 2 * MIN_SSBS].mean()) / noise_power
    own = snr * _OWN_DISTORTION
    baseline = Baseline(
        unit=noise_power,
        snr=snr,
        level=Level(1.0, 0.0, 0.2**2, own**2),
        fading=Fading.of(powers),
        pss_gain=usual_pss_gain(seen),
    )
    baseline.guess_spurs(observations, max(np.quantile(powers, 0.8), strongest_power))
    return baseline


def learn(observations: Sequence[Observation]) -> Baseline:
    """A baseline from `MIN_SSBS` or more clean SSBs of one beam, in order of time."""
    baseline = first_guess(observations, middle(np.array([noise_left(o) for o in observations])))
    for o in observations:
        comparison = baseline.compare(o)
        baseline.follow(o, comparison)
        baseline.follow_site(o, comparison)
    return baseline


def _lines(grid: NDArray[np.complex64]) -> tuple[Floats, float]:
    """The mean power on each subcarrier, and the median of those."""
    columns: Floats = power(grid).mean(axis=0)
    return columns, middle(columns) + 1e-12


def _widened(lines: Floats) -> Floats:
    """Room for each line to double, and to move by a subcarrier."""
    wide: Floats = np.convolve(lines, np.full(3, 2, np.float32), "same").astype(np.float32)
    return wide
