"""What an incident's SSBs say about the jammer: how strong it is, where, and of what kind."""

import math
from dataclasses import dataclass

import numpy as np

from nrwatch.detection.baseline import Comparison
from nrwatch.detection.events import CellHit
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.receiver.types import Observation


@dataclass(slots=True)
class Hit:
    """One jammed SSB."""

    observation: Observation
    comparison: Comparison
    after_gap: bool = False  # the beam's SSB before it was not jammed


@dataclass(frozen=True, slots=True)
class Summary:
    kind: str
    sjr_db: float
    cells: tuple[CellHit, ...]
    low_hz: float
    high_hz: float
    pbch_ok: bool


class _BeamSums:
    def __init__(self) -> None:
        self.signal_power = 0.0
        self.count = self.decoded = self.even = 0
        self.excess = np.zeros(NOISE_SHARE.shape)  # in the input's units

    def add(self, hit: Hit) -> None:
        comparison = hit.comparison
        self.signal_power = comparison.signal_power
        usual = comparison.colour * (comparison.residual.level / comparison.ratio)
        self.excess += (comparison.raw - usual).astype(np.float64) * comparison.unit
        self.count += 1
        self.decoded += hit.observation.mib is not None
        self.even += comparison.unevenness < 6


class Evidence:
    """Running sums, so that an incident of any length takes the same memory."""

    def __init__(self) -> None:
        self._beams: dict[tuple[float, int, int, int], _BeamSums] = {}

    def add(self, hit: Hit) -> None:
        o = hit.observation
        key = (o.ssb_offset_hz, o.scs_hz, o.pci, o.ssb_index)
        if key not in self._beams:
            self._beams[key] = _BeamSums()
        self._beams[key].add(hit)

    def summary(self) -> Summary:
        """The SJR and the kind are those of the strongest beam that was hit."""
        best = max(self._beams.values(), key=lambda sums: sums.signal_power)
        jammer = best.excess.sum() / best.count / NOISE_SHARE.sum()
        signal = best.signal_power
        cells: dict[tuple[int, float], list[int]] = {}
        for offset_hz, _, pci, index in sorted(self._beams):
            cells.setdefault((pci, offset_hz), []).append(index)
        return Summary(
            kind="barrage" if 2 * best.even > best.count else "unknown",
            sjr_db=-10 * math.log10(max(jammer / signal, 1e-6)),
            cells=tuple(CellHit(*cell, tuple(beams)) for cell, beams in cells.items()),
            low_hz=min(offset_hz - 120.5 * scs_hz for offset_hz, scs_hz, *_ in self._beams),
            high_hz=max(offset_hz + 119.5 * scs_hz for offset_hz, scs_hz, *_ in self._beams),
            pbch_ok=2 * best.decoded > best.count,
        )
