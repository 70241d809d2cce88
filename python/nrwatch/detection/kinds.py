"""A jammed SSB, and the name of the jammer that hit a run of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection import waveform
from nrwatch.detection.baseline import Comparison
from nrwatch.detection.scorers import Shape
from nrwatch.models.classes import JAMMERS
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.receiver.types import Observation

INTERMITTENT = ("sweep", "pulsed")
_EVEN = 0.25  # white noise has an unevenness of 0.15


@dataclass(frozen=True, slots=True)
class Hit:
    """One SSB during an incident. Powers are per element, in the input's units."""

    observation: Observation
    comparison: Comparison
    shape: Shape
    noise_power: float  # what its residual would have held with no jammer, traffic included
    signal_power: float  # the cell's mean

    @property
    def excess(self) -> NDArray[np.float64]:
        """(4, 240) the residual's power above the usual, over the cell's."""
        c = self.comparison
        excess = c.raw * np.float64(c.expected) - c.colour * np.float64(self.noise_power)
        return excess / NOISE_SHARE / self.signal_power

    @property
    def rise(self) -> float:
        """The residual's level over the noise."""
        return self.comparison.residual.level * self.comparison.expected / self.noise_power

    @property
    def touched(self) -> bool:
        """Whether the jammer fell on this SSB at all."""
        return self._shaped or self.rise > 1 + min(4 * self.comparison.level_std, 0.4)

    @property
    def plain(self) -> bool:
        """Whether that shows against the baseline too, whatever the gain is taken to be."""
        return self._shaped or (self.touched and self.comparison.level_z > 4)

    @property
    def _shaped(self) -> bool:
        return bool(self.shape.kinds[0] < 0.02)


def band(excess: NDArray[np.float64]) -> tuple[int, int]:
    """The first and last subcarrier that the jammer covers, from a (4, 240) mean excess."""
    spectrum = excess.mean(axis=0)
    strong = np.flatnonzero(spectrum > 0.2 * np.average(spectrum, weights=spectrum.clip(1e-300)))
    return (int(strong[0]), int(strong[-1])) if len(strong) else (0, len(spectrum) - 1)


def likeliest(hits: Sequence[Hit]) -> str:
    """The shape that the CAE sees in most of these SSBs: one of `JAMMERS`."""
    chances = np.array([hit.shape.kinds for hit in hits])
    chances[:, 0] += [
        hit.shape.likelihoods[0] * (hit.observation.cochannel.power > hit.noise_power)
        for hit in hits
    ]
    chances /= chances.sum(axis=1, keepdims=True)
    return JAMMERS[int(np.log(chances + 0.01).sum(axis=0).argmax())]


def _unevenness(grid: NDArray[np.floating]) -> float:
    """The relative deviation of a (4, 240) power between blocks of 48 subcarriers."""
    blocks = grid.reshape(-1, 48).mean(axis=1)
    return float(blocks.std() / (abs(blocks.mean()) + 1e-30))


def classify(hits: Sequence[Hit], touched_share: float) -> str:
    """The kind, as in `nrwatch.sim.KINDS`. The hits are some of one beam's.

    Four kinds can look like flat noise within one SSB. They differ in what lies round it.
    """
    kind = likeliest(hits)
    # The CAE sees the residual over the site's colour, which gives strong white noise a shape.
    coloured = _unevenness(hits[0].comparison.colour / NOISE_SHARE) > _EVEN
    if coloured and np.median([_unevenness(hit.excess) for hit in hits]) < _EVEN:
        kind = "barrage" if kind in ("gated", "pulsed", "partial_band") else kind
    if kind not in ("barrage", "ofdm"):
        return kind
    if touched_share < 0.8:
        return "pulsed"
    usual = np.mean([hit.noise_power for hit in hits])
    share = 1 - usual / np.mean([hit.rise * hit.noise_power for hit in hits])
    peaks = [waveform.prefix_peak(hit.observation, hit.comparison) for hit in hits[:9]]
    if np.median(peaks) > max(0.35 + 0.3 * share, 1.1 - share):
        return "ofdm"
    elsewhere = [
        (levels.floor_power - hit.noise_power) / (max(hit.rise - 1, 0.1) * hit.noise_power)
        for hit in hits
        if (levels := hit.observation.carrier)
    ]
    return "gated" if len(elsewhere) > 2 and np.median(elsewhere) < 0.3 else "barrage"
