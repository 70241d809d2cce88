"""What clean air looks like on one beam, and how each new SSB compares with it."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.level import Fading, Level
from nrwatch.detection.residual import (
    LEVEL_STD,
    SHAPE_STD,
    SHAPES,
    Floats,
    Residual,
    expected_pss,
    later_share,
    measure,
    power,
    shares_pss,
    signal_power,
)
from nrwatch.nr.grid import SYNC
from nrwatch.receiver.channel import NOISE_SHARE, OCCUPIED
from nrwatch.receiver.types import Observation

MIN_SSBS = 5
_MEMORY = 200  # SSBs
_SIGNAL_MEMORY = 1500
_MOST_INHERITED = 0.2  # deviation of the level: a wider one may come of a spoilt lesson
_BEST_SNR = 1e5  # what lies further below the cell than this is the receiver's own rounding
_TWO_SIDED = SHAPES.index("occupied")
_NEAR = (np.abs(np.subtract.outer(np.arange(240), np.arange(240))) <= 4) & (
    OCCUPIED[:, :, None] == OCCUPIED[:, None, :]
)
_SMOOTHING = (_NEAR / (_NEAR @ NOISE_SHARE[:, :, None])).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Comparison:
    """One SSB against the baseline. A z is in standard deviations of what the site usually does."""

    residual: Residual
    raw: Floats  # (4, 240) the residual's power, in the baseline's unit
    colour: Floats  # the baseline's, as it then was
    unit: float
    signal_power: float  # the cell's mean so far, in the input's units
    own_power: float  # the cell's power in this SSB, in those units
    signal: float  # the same, over what it was when the baseline was learnt
    load: float  # the same, with the neighbours' SSBs: what the receiver's distortion goes by
    pss_gain: complex | None
    expected: float  # the level that the residual should have
    ratio: float  # its level over that, after whatever is in doubt has been allowed for
    level_z: float
    level_std: float
    wander: float  # the part of that deviation which the site has shown, and is no mere doubt
    shape_z: NDArray[np.float64]
    shape_std: NDArray[np.float64]
    unevenness: float  # how sure it is that the residual has a shape which the site's noise lacks


@dataclass(slots=True)
class Baseline:
    """`unit` is a power in the input's units. Every other power is a multiple of it."""

    unit: float
    snr: float  # the cell's power when the baseline was learnt
    mean_signal: float  # its running mean, over that
    colour: Floats  # (4, 240) the residual's mean power, element by element
    pss_gain: complex  # 0 until the PSS has been seen without a neighbour's on it
    level: Level
    fading: Fading
    shape_mean: NDArray[np.float64]
    shape_var: NDArray[np.float64]
    count: int
    signal_count: int
    _whitening: Floats | None = None

    @property
    def signal_power(self) -> float:
        """The cell's mean power per element, in the input's units."""
        return self.unit * self.snr * self.mean_signal

    @property
    def whitening(self) -> Floats:
        """1 over the usual amplitude: smoothed across subcarriers, but for spurs."""
        if self._whitening is None:
            smooth = (_SMOOTHING @ self.colour[:, :, None])[:, :, 0] * NOISE_SHARE
            spurs = self.colour > smooth * (1 + 3 / math.sqrt(self.count))
            usual = np.maximum(np.where(spurs, self.colour, smooth), 1e-3 * NOISE_SHARE)
            self._whitening = (1 / np.sqrt(usual)).astype(np.float32)
        return self._whitening

    def compare(self, observation: Observation) -> Comparison:
        scale = np.float32(1 / math.sqrt(self.unit))
        left, channel = observation.residual * scale, observation.channel * scale
        pss_gain = None if shares_pss(observation) else self.pss_gain or None
        residual = measure(left, channel, observation.pci % 3, self.whitening, pss_gain)
        own_power = observation.signal_power * later_share(channel)
        signal = own_power / (self.unit * self.snr)
        load = signal + observation.neighbour_power / (self.unit * self.snr)
        # Under a strong jammer, the "signal" may be the jammer, and must not excuse it.
        expected, level_std = self.level.expect(load if measurable(observation) else min(load, 1.0))
        ratio = residual.level / expected
        shape_error = residual.shape - self.shape_mean
        if doubt := observation.doubt_power / self.unit / expected:
            ratio = max(ratio / (1 + doubt), min(ratio, 1.0))
            slack = math.log1p(10 * doubt / ratio)
            shape_error -= shape_error.clip(-slack, slack)
        shape_std = np.maximum(np.sqrt(self.shape_var), SHAPE_STD)
        shape_z = shape_error / shape_std
        return Comparison(
            residual=residual,
            raw=power(left),
            colour=self.colour,
            unit=self.unit,
            signal_power=self.signal_power,
            own_power=own_power,
            signal=signal,
            load=load,
            pss_gain=pss_gain,
            expected=expected,
            ratio=ratio,
            level_z=math.log(ratio) / level_std,
            level_std=level_std,
            wander=math.sqrt(self.level.spread),
            shape_z=shape_z,
            shape_std=shape_std,
            unevenness=max(*shape_z.tolist(), -float(shape_z[_TWO_SIDED])),
        )

    def follow(self, clean: Comparison, elapsed_s: float) -> None:
        """Take in an SSB that was judged clean."""
        self.count += 1
        weight = 1 / min(self.count, _MEMORY)
        self.follow_level(clean, elapsed_s)
        error = clean.shape_z * clean.shape_std
        self.shape_mean += weight * error
        self.shape_var += weight * (error**2 - self.shape_var)
        self.colour = self.colour + weight * (clean.raw / clean.residual.level - self.colour)
        if self.count % 16 == 0:
            # Only the product of colour and level is measured, so the two would drift apart.
            usual = float(np.partition((self.colour / NOISE_SHARE).ravel(), 480)[480])  # median
            if 0.1 < usual < 10:
                self.colour = self.colour / np.float32(usual)
                self.level.scale(usual)
            self._whitening = None

    def follow_level(self, clean: Comparison, elapsed_s: float) -> None:
        self.level.update(clean.load, clean.ratio * clean.expected, elapsed_s)

    def follow_signal(self, signal: float, calm: bool) -> None:
        """Take in the cell's power, which can be measured under a jammer too."""
        if calm:
            self.fading.update(decibels(signal))
        if calm or signal < 8 * self.mean_signal:  # more is a change of gain, not of the cell
            self.signal_count = min(self.signal_count + 1, _SIGNAL_MEMORY)
            self.mean_signal += (signal - self.mean_signal) / self.signal_count

    def inherit(self, older: "Baseline", signal_gain: float) -> None:
        """Keep what a longer watch showed of the site's ups and downs."""
        snr = older.unit * older.snr * signal_gain / self.unit
        self.level.slope *= snr / self.snr
        self.snr = snr
        self.mean_signal, self.fading = older.mean_signal, older.fading
        self.signal_count = older.signal_count
        self.level.spread = max(self.level.spread, min(older.level.spread, _MOST_INHERITED**2))
        self.shape_var = np.maximum(self.shape_var, older.shape_var)

    def rescale(self, noise_gain: float, signal_gain: float) -> None:
        """Follow a step in the receiver's gain, or a fall in the noise."""
        self.unit *= noise_gain
        self.snr *= signal_gain / noise_gain


def measurable(observation: Observation) -> bool:
    """Whether the cell's power can be believed."""
    return observation.mib is not None and observation.signal_power > _left(observation)


def decibels(ratio: float) -> float:
    return 10 * math.log10(max(ratio, 1e-6))


def _left(observation: Observation) -> float:
    """The noise, without neighbours and tones."""
    o = observation
    return max(o.noise_power - o.neighbour_power - o.tone_power, 0.0)


def quiet_part(observations: list[Observation]) -> list[Observation]:
    """Leaves out a stretch that stands well above the rest: a jammer, or another gain."""
    observations = _quiet(observations, [_left(o) for o in observations])
    return _quiet(observations, [_left(o) + o.tone_power for o in observations])


def _quiet(observations: list[Observation], levels: list[float]) -> list[Observation]:
    for below, above in pairwise(sorted(levels)[MIN_SSBS - 1 :]):
        if above > 1.4 * below:
            loud = np.array(levels) - [o.doubt_power for o in observations] > below
            if loud[0] + (loud[1:] & ~loud[:-1]).sum() <= 2:  # stretches
                return [o for o, drop in zip(observations, loud, strict=True) if not drop]
    return observations


def _surest(observations: list[Observation]) -> list[Observation]:
    """Leaves out up to two thirds, whose residual may be mostly clipping or neighbours' remains."""
    doubts = sorted(o.doubt_power for o in observations)
    least = doubts[min(max(len(doubts) // 3, 2 * MIN_SSBS), len(doubts) - 1)]
    return [o for o in observations if o.doubt_power <= max(least, _left(o))]


def usual_pss_gain(observations: list[Observation]) -> complex:
    """The PSS's gain over `expected_pss`, or 0 if a neighbour shares it in all of these SSBs."""
    match, of_pss, of_rest = 0j, 0.0, 0.0
    for o in observations:
        if not shares_pss(o):
            channel = o.channel[:, SYNC].astype(np.complex128)
            match += complex(np.vdot(expected_pss(o.channel), channel[0]))
            of_pss += float(power(channel[0]).sum())
            of_rest += float(power(channel[1:]).sum()) / 3
    # Noise shrinks a fitted gain, so take the nearer of the two in TS 38.213, 4.1: 0 and 3 dB.
    return match and match / abs(match) * (math.sqrt(2) if of_pss > 1.4 * of_rest else 1.0)


def learn(observations: list[Observation]) -> Baseline:
    """A baseline from `MIN_SSBS` or more SSBs of one beam, in order of time."""
    observations = quiet_part(observations)
    signals = np.array([signal_power(o) for o in observations])
    observations = _surest(observations)
    count = len(observations)
    usual_signal = float(signals.mean()) or observations[0].noise_power
    unit = max(float(np.median([_left(o) for o in observations])), usual_signal / _BEST_SNR)
    snr = usual_signal / unit
    gain = np.float32(1 / math.sqrt(unit))
    powers = np.stack([power(o.residual * gain) for o in observations])
    levels = np.maximum([_left(o) / unit for o in observations], 1e-2)
    colour = (powers / levels[:, None, None]).mean(axis=0)

    powers_db = np.array([decibels(s / usual_signal) for s in signals])
    own_share = min(snr * 4e-4, 1.0)  # a prior: a good radio's own distortion is 34 dB down
    baseline = Baseline(
        unit=unit,
        snr=snr,
        mean_signal=1.0,
        colour=colour.astype(np.float32),
        pss_gain=usual_pss_gain(observations),
        level=Level(1 - own_share / 2, own_share / 2, 1.0, own_share**2),
        fading=Fading(
            mean_db=float(powers_db.mean()),
            var=float(powers_db.var()),
            step_var=float(np.square(np.diff(powers_db)).mean()),
            last_db=float(powers_db[-1]),
            count=len(signals),
        ),
        shape_mean=np.zeros(len(SHAPES)),
        shape_var=np.zeros(len(SHAPES)),
        count=count,
        signal_count=len(signals),
    )
    seen = [baseline.compare(o) for o in observations]
    shapes = np.array([c.residual.shape for c in seen])
    baseline.shape_mean, baseline.shape_var = shapes.mean(axis=0), shapes.var(axis=0, ddof=1)

    level = baseline.level
    measured = np.array([max(c.residual.level, 1e-3) for c in seen])
    level.spread, level.count = max(float(np.log(measured).var(ddof=1)), LEVEL_STD**2), 2
    level.floor = max(float(measured.mean()) - level.slope, 0.0)
    for comparison, observation in zip(seen, observations, strict=True):
        level.update(comparison.load, max(comparison.residual.level, 1e-3), observation.period_s)
    # These SSBs were whitened by their own mean, which flatters them. New ones will not be.
    level.floor *= 1 + 1 / (4 * count)
    level.floor_var += (1 / (4 * count)) ** 2
    level.anchor = level.floor + level.slope
    return baseline
