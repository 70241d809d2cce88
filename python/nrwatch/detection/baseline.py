"""What clean air looks like on one beam, and how each new SSB compares with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection import residual as residuals
from nrwatch.detection.residual import LEVEL_STD, SHAPE_MEAN, SHAPE_STD, Floats, Residual, power
from nrwatch.receiver.channel import NOISE_SHARE, OCCUPIED, middle
from nrwatch.receiver.types import Observation

BeamKey = tuple[float, int, int, int]  # SSB offset, spacing, PCI and SSB index

MIN_SSBS = 5
_MEMORY = 200  # SSBs, over which the residual's colour and shape are averaged
_LEVEL_MEMORY = 16  # and its level, which has to follow the radio's gain
_OWN_DISTORTION = 2e-4  # of the cell's power: a good radio's is 37 dB below it
_WIDEST = 0.4  # deviation of ln(level): however unsteady the site, a rise of 7 dB stands out
_BEYOND_RANGE = 1e10  # over the usual power: no converter spans 100 dB above a cell that it hears
_NEAR = (np.abs(np.subtract.outer(np.arange(240), np.arange(240))) <= 4) & (
    OCCUPIED[:, :, None] == OCCUPIED[:, None, :]
)
_SMOOTHING = (_NEAR / (_NEAR @ NOISE_SHARE[:, :, None])).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Comparison:
    """One SSB against the baseline. A z is in standard deviations of what the site usually does."""

    residual: Residual  # whitened, and in the unit of `expected`
    raw: Floats  # (4, 240) the residual's power, in the same unit
    expected: float  # the level that the residual should have, in the input's units
    colour: Floats  # the baseline's, as it then was
    signal_power: float  # the cell's recent mean, in the input's units
    pss_gain: complex | None
    ratio: float  # the residual's level, after cancellation error has been allowed for
    level_z: float
    level_std: float
    shape_z: NDArray[np.float64]
    shape_std: NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Reading:
    """An SSB and its comparison with the baseline, which is None if there is none or no signal."""

    observation: Observation
    comparison: Comparison | None = None


@dataclass(slots=True)
class Baseline:
    """The residual's level should be `noise_power`, plus `distortion` times the cells' power."""

    noise_power: float  # per element, in the input's units
    signal_power: float
    distortion: float = _OWN_DISTORTION  # from phase noise, Doppler spread and the like
    level_var: float = 0.1**2  # of the level's logarithm
    pss_gain: complex = 0j  # 0 until the PSS has been seen without a neighbour's on it
    # (4, 240) the residual's mean power, element by element, with the radio's spurs
    colour: Floats = field(default_factory=NOISE_SHARE.copy)
    shape_mean: NDArray[np.float64] = field(default_factory=SHAPE_MEAN.copy)
    shape_var: NDArray[np.float64] = field(default_factory=lambda: (2 * SHAPE_STD) ** 2)
    count: int = 1  # of the SSBs taken in, and one for the first guess
    _whitening: Floats | None = None

    @classmethod
    def guessed(cls, o: Observation) -> "Baseline":
        """White noise and the radio's DC spike, from one SSB that may be jammed."""
        noise_power, pss_gain = residuals.noise_left(o), residuals.usual_pss_gain([o])
        spike = power(o.residual / math.sqrt(noise_power)).mean(axis=0) * residuals.near_dc(o)
        colour = np.maximum(NOISE_SHARE, spike, dtype=np.float32)
        return cls(noise_power, o.signal_power, pss_gain=pss_gain, colour=colour)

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
        limit = _BEYOND_RANGE * (self.signal_power + self.noise_power)
        if o.blank or (o.signal_power + o.noise_power > limit and not o.mib):
            return Reading(o.blanked())
        return Reading(o, self.compare(o))

    def compare(self, o: Observation) -> Comparison:
        # With no PBCH, what was fitted as the cell may be a jammer, and must not excuse it.
        cells = o.signal_power + o.neighbour_power if o.mib else self.signal_power
        expected = self.noise_power + self.distortion * cells
        scale = np.float32(1 / math.sqrt(expected))
        left, channel = o.residual * scale, o.channel * scale
        pss_gain = None if residuals.shares_pss(o) else self.pss_gain or None
        residual = residuals.measure(left, channel, o.pci % 3, self.whitening, pss_gain)
        ratio, shape_error = residual.level, residual.shape - self.shape_mean
        if error := o.doubt_power / expected:
            ratio = max(ratio / (1 + error), min(ratio, 1.0))
            slack = math.log1p(10 * error / ratio)
            shape_error -= shape_error.clip(-slack, slack)
        level_std = min(max(math.sqrt(self.level_var), LEVEL_STD), _WIDEST)
        shape_std = np.maximum(np.sqrt(self.shape_var), SHAPE_STD)
        return Comparison(
            *(residual, power(left), expected, self.colour, self.signal_power, pss_gain, ratio),
            *(math.log(ratio) / level_std, level_std, shape_error / shape_std, shape_std),
        )

    def follow(self, o: Observation, clean: Comparison) -> None:
        """Take in an SSB that was not jammed. `clean` may be from some SSBs ago."""
        self.count += 1
        weight, quick = (1 / min(self.count, memory) for memory in (_MEMORY, _LEVEL_MEMORY))
        # Each term of the level takes its share of the error, as in least mean squares.
        own = self.distortion * (o.signal_power + o.neighbour_power)
        share = own / (own + self.noise_power)
        error = math.log(clean.ratio * clean.expected / (own + self.noise_power))
        self.noise_power *= math.exp(quick * error * (1 - share))
        self.distortion *= math.exp(quick * error * share)
        self.level_var += quick / 2 * (min(error**2, 9 * clean.level_std**2) - self.level_var)
        self.signal_power += quick * (o.signal_power - self.signal_power)
        if pss_gain := residuals.usual_pss_gain([o]):
            self.pss_gain += (pss_gain - self.pss_gain) * (quick if self.pss_gain else 1)
        errors = clean.shape_z * clean.shape_std
        self.shape_mean += weight * errors
        self.shape_var += weight * (errors**2 - self.shape_var)
        self.colour = self.colour + weight * (clean.raw / clean.residual.level - self.colour)
        if self.count < 16 or self.count % 16 == 0:
            # Only the product of colour and level is measured, so the two would drift apart.
            self.colour = self.colour / np.float32(middle((self.colour / NOISE_SHARE).mean(0)))
            self._whitening = None


def beam_key(observation: Observation) -> BeamKey:
    return observation.ssb_offset_hz, observation.scs_hz, observation.pci, observation.ssb_index


def learn(observations: Sequence[Observation]) -> Baseline:
    """A baseline from `MIN_SSBS` or more clean SSBs of one beam, in order of time."""
    baseline = Baseline.guessed(observations[0])
    for o in observations:
        baseline.follow(o, baseline.compare(o))
    return baseline
