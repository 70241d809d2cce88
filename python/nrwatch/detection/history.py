"""What one beam's measurements have been, over four spans of time."""

import math
from dataclasses import dataclass, field

import numpy as np

from nrwatch.detection.measurements import TRACKED, Doubles, Measurement

SIGNAL, LEVEL, SINR = map(TRACKED.index, ("signal", "level", "sinr"))
# The rows of `History.means`, and how many SSBs each averages. The last two hold only clean SSBs.
LAST, RECENT, BEFORE, USUAL = range(4)
_RECENT_SPAN = 6
_SPANS = np.array([[1], [_RECENT_SPAN], [16], [200]])
_SINR_SPAN = 50_000  # a quarter of an hour, so that a slow loss of SINR is not forgotten
LOST_SINR = 1.85  # 8 dB
_OF_THE_CELL = np.isin(TRACKED, ("signal", "sinr", "snr"))


@dataclass(slots=True)
class History:
    means: Doubles  # (4, tracked)
    # (2, tracked) the mean sizes of a clean SSB's differences from `LAST` and from `BEFORE`
    spreads: Doubles = field(default_factory=lambda: np.full((2, len(TRACKED)), 0.1))
    count: int = 0  # of clean SSBs
    sinr_mean: float = 0.0  # of its logarithm, over `_SINR_SPAN`
    sinr_spread: float = 0.0
    _seen: int = 0  # SSBs, since the detector started
    _last: Measurement | None = None
    _sinr_loss: float = 0.0  # of the recent SSBs, against `sinr_mean`

    @classmethod
    def begun(cls, first: Measurement, other: "History | None") -> "History":
        """The noise is the carrier's, so a new beam takes that from another, if there is one."""
        means = np.where(_OF_THE_CELL, first.tracked, other.means if other else first.tracked)
        return cls(np.broadcast_to(means, (len(_SPANS), len(TRACKED))).copy())

    @property
    def time_s(self) -> float:
        """Of the last SSB."""
        return self._last.time_s if self._last else -math.inf

    @property
    def sinr_loss(self) -> float:
        """How far ln(SINR) has lately been below what its long-run mean and spread allow."""
        return self._sinr_loss - 2 * self.sinr_spread

    def note_sinr(self, m: Measurement) -> None:
        """Take in an SSB that does not look jammed so far."""
        loss = self.sinr_mean - float(m.tracked[SINR]) if self.count else 0.0
        self._sinr_loss += (loss - self._sinr_loss) / _RECENT_SPAN

    def note(self, m: Measurement) -> tuple[Doubles, Doubles]:
        """Take in any SSB. Returns its differences from `means`, and the network's inputs."""
        if not self._seen and self.count:  # what came last before a restart says nothing of now
            self.means[:BEFORE] = self.means[BEFORE]
        differences, last = m.tracked - self.means, self._last or m
        self._seen, self._last = self._seen + 1, m
        self.means[:BEFORE] += differences[:BEFORE] / np.minimum(_SPANS[:BEFORE], self._seen)
        ages = [
            math.log1p(min(count, 200)) / 2 - 1
            for count in (max(self.count, self._seen), self._seen)
        ]
        pause = math.log1p(min(m.time_s - last.time_s, 0.5) / 0.02)
        retune = min(abs(m.frequency - last.frequency), 1.0)
        scaled = np.arcsinh(differences * 5) / 2, np.log(self.spreads + 0.01) / 2 + 1
        return differences, np.concatenate(
            [*scaled[0], *scaled[1], m.traits, ages, (pause, retune)]
        )

    def follow(self, m: Measurement, differences: Doubles) -> None:
        """Take in an SSB that was not jammed, with the differences that `note` gave."""
        self.count += 1
        errors = m.tracked - self.means[BEFORE:]
        self.means[BEFORE:] += errors / np.minimum(_SPANS[BEFORE:], self.count)
        sizes = np.abs([differences[LAST], errors[0]])
        # One step in gain must not make a steady site look unsteady for long.
        sizes = np.minimum(sizes, 4 * self.spreads + 0.1)
        self.spreads += (sizes - self.spreads) / min(self.count + 1, 64)
        if self.count == 1 or self.sinr_loss < LOST_SINR:
            error, span = (
                float(self.means[BEFORE, SINR]) - self.sinr_mean,
                min(self.count, _SINR_SPAN),
            )
            self.sinr_mean += error / span
            self.sinr_spread += (abs(error) * (span > 1) - self.sinr_spread) / span
