"""What an incident's SSBs say about the jammer: how strong it is, where, and of what kind."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from nrwatch.detection.baseline import decibels
from nrwatch.detection.events import CellHit, Pictures
from nrwatch.detection.kinds import Hit, band, classify
from nrwatch.detection.pictures import draw
from nrwatch.nr.grid import SYNC
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.receiver.types import Observation

BeamKey = tuple[float, int, int, int]  # SSB offset, spacing, PCI and SSB index

_KEPT_HITS = 32  # for each beam, spread over the incident
_STEP_DB, _STEP_HITS = 7.0, 4
_PSS_SHARE = (SYNC.stop - SYNC.start) / NOISE_SHARE.size


def beam_key(observation: Observation) -> BeamKey:
    return observation.ssb_offset_hz, observation.scs_hz, observation.pci, observation.ssb_index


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
        self.count = self.decoded = 0  # of the hits
        self.spanned = 0  # SSBs from the first hit to the last
        self.excess = np.zeros(NOISE_SHARE.shape)
        self.taken_for_pss = 0.0
        self.kept: list[Hit] = []
        self._stride = 1
        self._moved: list[Hit] = []  # the latest hits, while they may follow a step in gain

    def add(self, hit: Hit) -> None:
        """A step in gain would pass for a change in the jammer, so the sums end at one."""
        if len(self._moved) == _STEP_HITS:
            return
        self._moved.append(hit)
        if not self._gain_moved():
            for each in self._moved:
                self._take(each)
            self._moved.clear()

    def _gain_moved(self) -> bool:
        """Whether the cell's power has gone far up or down with the residual's, in `_moved`."""
        if len(self.kept) < _STEP_HITS:
            return False
        usual = statistics.median(hit.power for hit in self.kept)
        rises_db = [decibels(hit.power / usual) for hit in self._moved]
        if min(map(abs, rises_db)) < _STEP_DB or max(rises_db) - min(rises_db) > _STEP_DB:
            return False
        if len(rises_db) < _STEP_HITS:
            return True
        cell = statistics.mean(hit.comparison.own_power for hit in self._moved)
        return decibels(cell / self.signal_power) / rises_db[0] > 0.5

    def _take(self, hit: Hit) -> None:
        c = hit.comparison
        self.signal_power = c.signal_power
        self.excess += hit.excess
        self.taken_for_pss += c.residual.pss_excess * c.residual.level * c.unit
        self.spanned += 1 + (hit.missed if self.count else 0)
        self.decoded += hit.observation.mib is not None
        if self.count % self._stride == 0:
            self.kept.append(hit)
            if len(self.kept) > _KEPT_HITS:
                self.kept, self._stride = self.kept[::2], 2 * self._stride
        self.count += 1

    def jammer_power(self, kind: str) -> float:
        """Per element, over all the SSBs spanned."""
        # The fit takes its share of any jammer, but nearly all of a PSS like the cell's own.
        taken = max(self.taken_for_pss, 0.0) / NOISE_SHARE.size if kind == "false_pss" else 0.0
        return float(np.mean(self.excess / NOISE_SHARE) + taken) / self.spanned


class Evidence:
    """Running sums and a few SSBs, so that an incident of any length takes the same memory."""

    def __init__(self) -> None:
        self._beams: dict[BeamKey, _BeamSums] = defaultdict(_BeamSums)
        self._baited: set[BeamKey] = set()
        self._bait_power = self._baited_power = 0.0

    def add(self, hit: Hit) -> None:
        self._beams[beam_key(hit.observation)].add(hit)

    def add_false_pss(self, observation: Observation) -> None:
        """A PSS that missed the SSB. Its SJR is what it would be if it had not."""
        self._baited.add(beam_key(observation))
        self._bait_power += observation.false_pss_power * _PSS_SHARE
        self._baited_power += observation.signal_power

    def summary(self) -> Summary:
        """The SJR and the kind are those of the strongest beam that was hit throughout."""
        if not self._beams:
            spans = [(key, (SYNC.start, SYNC.stop - 1)) for key in self._baited]
            return _summary("false_pss", self._baited_power, self._bait_power, spans, True)
        steady = self._steady()
        best = steady[0]
        kind = classify(best.kept)
        # Beams meet the same jammer, so the others help to average one that comes and goes.
        carrier = beam_key(best.kept[0].observation)[:2]
        alike = [s for key, s in self._beams.items() if key[:2] == carrier and s in steady]
        jammer = float(np.mean([sums.jammer_power(kind) for sums in alike]))
        pss_band = (SYNC.start, SYNC.stop - 1) if kind == "false_pss" else None
        spans = [(key, pss_band or band(sums.excess)) for key, sums in self._beams.items()]
        return _summary(kind, best.signal_power, jammer, spans, 2 * best.decoded > best.count)

    def pictures(self) -> Pictures | None:
        """Of the beam that the summary goes by. The spectrogram is that of its median SSB."""
        if not self._beams:
            return None
        best = self._steady()[0]
        hits = sorted(best.kept, key=lambda hit: hit.comparison.ratio)
        return draw(hits[len(hits) // 2], best.excess / NOISE_SHARE / best.count, best.count)

    def _steady(self) -> list[_BeamSums]:
        """The beams that were hit throughout, strongest first."""
        most = max(sums.count for sums in self._beams.values())
        steady = [sums for sums in self._beams.values() if 2 * sums.count >= most]
        return sorted(steady, key=lambda sums: -sums.signal_power)


def _summary(
    kind: str,
    signal: float,
    jammer: float,
    spans: list[tuple[BeamKey, tuple[int, int]]],
    pbch_ok: bool,
) -> Summary:
    cells: dict[tuple[int, float], list[int]] = defaultdict(list)
    for (offset_hz, _, pci, index), _ in sorted(spans):
        cells[pci, offset_hz].append(index)
    return Summary(
        kind=kind,
        sjr_db=-10 * math.log10(min(max(jammer / (signal or math.inf), 1e-6), 1e10)),
        cells=tuple(CellHit(*cell, tuple(beams)) for cell, beams in cells.items()),
        low_hz=min(key[0] + (low - 120.5) * key[1] for key, (low, _) in spans),
        high_hz=max(key[0] + (high - 119.5) * key[1] for key, (_, high) in spans),
        pbch_ok=pbch_ok,
    )
