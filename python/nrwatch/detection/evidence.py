"""What an incident's SSBs say about the jammer: its phases, and how strong it is in each."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from nrwatch.detection.baseline import BeamKey, beam_key
from nrwatch.detection.events import CellHit, Phase, Pictures, Severity
from nrwatch.detection.kinds import INTERMITTENT, Hit, band, classify, likeliest
from nrwatch.detection.pictures import draw
from nrwatch.detection.residual import decibels
from nrwatch.models.classes import JAMMERS
from nrwatch.nr.grid import SYNC
from nrwatch.receiver.channel import NOISE_SHARE

SEVERITIES: tuple[Severity, ...] = ("minor", "major", "critical")
_KEPT_HITS = 32  # for each beam, spread over the phase
_PHASE_HITS, _PHASE_DB, _MOST_PHASES = 6, 10.0, 16
_PSS_SHARE = (SYNC.stop - SYNC.start) / NOISE_SHARE.size


@dataclass(frozen=True, slots=True)
class Summary:
    """Of one phase."""

    phase: Phase
    severity: Severity
    pbch_ok: bool
    bands: dict[BeamKey, tuple[int, int]]  # the first and last subcarrier hit
    beams: frozenset[BeamKey]  # those of them that are a cell's, and not a probe's

    @property
    def rank(self) -> tuple[int, float]:
        """Higher for a worse phase."""
        return SEVERITIES.index(self.severity), -self.phase.sjr_db


class _BeamSums:
    """Running sums and a few SSBs, so that a phase of any length takes the same memory."""

    def __init__(self) -> None:
        self.spanned = self.count = self.decoded = 0  # all its SSBs, and those that were hit
        self.excess = np.zeros(NOISE_SHARE.shape)
        self.taken_for_pss = self.lone_pss = 0.0
        self.kept: list[Hit] = []
        self._stride = 1

    def add(self, hit: Hit) -> None:
        o, c = hit.observation, hit.comparison
        self.spanned += 1
        if o.false_pss_power:  # one that missed the SSB has the SJR that it would have had on it
            self.lone_pss = o.false_pss_power * _PSS_SHARE / hit.signal_power
        if hit.touched:
            self.excess += hit.excess
            taken = c.residual.pss_excess * c.residual.level * c.expected / hit.signal_power
            self.taken_for_pss += taken / NOISE_SHARE.size
            self.decoded += o.mib is not None
            if self.count % self._stride == 0:
                self.kept.append(hit)
                if len(self.kept) > _KEPT_HITS:
                    self.kept, self._stride = self.kept[::2], 2 * self._stride
            self.count += 1

    def jammer_power(self, kind: str) -> float:
        """Over the cell's, per element, over all the SSBs spanned."""
        # The fit takes its share of any jammer, but nearly all of a PSS like the cell's own.
        taken = max(self.taken_for_pss, 0.0) if kind == "false_pss" else 0.0
        return float(self.excess.mean() + taken) / self.spanned


class _Phase:
    def __init__(self, start_s: float) -> None:
        self.start_s = start_s
        self.beams: dict[BeamKey, _BeamSums] = defaultdict(_BeamSums)
        self.reported: set[BeamKey] = set()

    def add(self, hit: Hit) -> None:
        self.beams[beam_key(hit.observation)].add(hit)
        if hit.observation.reported:
            self.reported.add(beam_key(hit.observation))

    def best(self) -> _BeamSums | None:
        """The strongest of the beams that were hit throughout."""
        most = max((sums.count for sums in self.beams.values()), default=0)
        steady = [sums for sums in self.beams.values() if sums.kept and 2 * sums.count >= most]
        return max(steady, key=lambda sums: sums.kept[0].signal_power, default=None)

    def differs(self, hit: Hit) -> bool:
        """Whether an SSB has another kind or strength than this phase."""
        sums = self.beams.get(beam_key(hit.observation))
        if not sums or len(sums.kept) < _PHASE_HITS // 2:
            return False
        kinds = likeliest(sums.kept), likeliest([hit])
        if any(kind in INTERMITTENT for kind in kinds[:1]) and {*kinds} <= {
            *INTERMITTENT,
            "barrage",
        }:
            return False
        usual = float(sums.excess.mean()) / sums.count
        change_db = abs(decibels(max(float(hit.excess.mean()), 1e-9) / max(usual, 1e-9)))
        return change_db > _PHASE_DB or (
            kinds[0] != kinds[1] and hit.shape.kinds[JAMMERS.index(kinds[0])] < 0.02
        )

    def summary(self, end_s: float) -> Summary:
        best, lone = self.best(), max(self.beams.values(), key=lambda sums: sums.lone_pss)
        if best is None or (lone.lone_pss and 4 * best.count < best.spanned):
            kind, jammer = ("false_pss", lone.lone_pss) if lone.lone_pss else ("unknown", 0.0)
            bands = dict.fromkeys(self.beams, (SYNC.start, SYNC.stop - 1))
            phase = Phase(self.start_s, end_s, kind, _sjr_db(jammer))
            return Summary(
                phase, "critical" if jammer > 1 else "minor", True, bands, frozenset(self.reported)
            )
        kind = classify(best.kept, best.count / best.spanned)
        jammer, pbch_ok = best.jammer_power(kind), 2 * best.decoded > best.count
        usual = float(np.median([h.noise_power / h.signal_power for h in best.kept]))
        costly = jammer > 3 * usual and jammer + usual > 0.01  # 6 dB of SINR, leaving under 20
        severity: Severity = "critical" if jammer > 1 or not pbch_ok else SEVERITIES[costly]
        bands = {
            key: (SYNC.start, SYNC.stop - 1) if kind == "false_pss" else band(sums.excess)
            for key, sums in self.beams.items()
            if sums.count
        }
        sjr_db = _sjr_db(jammer) if best.kept[0].observation.reported else math.nan
        return Summary(
            Phase(self.start_s, end_s, kind, sjr_db),
            severity,
            pbch_ok,
            bands,
            frozenset(self.reported & {*bands}),
        )


class Evidence:
    """Sorts an incident's SSBs into phases. A new one begins when several in a row differ."""

    def __init__(self, start_s: float) -> None:
        self._phases = [_Phase(start_s)]
        self._odd: list[Hit] = []

    @property
    def intermittent(self) -> bool:
        """Whether the jammer is now one that may miss many SSBs in a row."""
        best = self._phases[-1].best()
        return not best or best.count < 0.9 * best.spanned or likeliest(best.kept) in INTERMITTENT

    def add(self, hit: Hit) -> None:
        phase = self._phases[-1]
        differs = hit.touched and len(self._phases) < _MOST_PHASES and phase.differs(hit)
        self._odd.append(hit)
        times_s = [each.observation.time_s for each in self._odd]
        if differs:
            if times_s[-1] - times_s[0] < (_PHASE_HITS - 1.5) * (hit.observation.period_s or 0.02):
                return
            self._phases.append(phase := _Phase(times_s[0] - hit.observation.period_s / 2))
        # Odd SSBs of a steady jammer are those before a step in gain was believed.
        for each in self._odd if differs or self.intermittent else [hit]:
            phase.add(each)
        self._odd.clear()

    def latest(self, now_s: float) -> Summary:
        """Of the phase that goes on."""
        return self._phases[-1].summary(now_s)

    def summaries(self, end_s: float) -> list[Summary]:
        starts_s = [phase.start_s for phase in self._phases[1:] if phase.start_s < end_s]
        return [
            phase.summary(end) for phase, end in zip(self._phases, [*starts_s, end_s], strict=False)
        ]

    def pictures(self, phase: int) -> Pictures | None:
        """Of the beam that the phase's summary goes by. The spectrogram is of its median SSB."""
        if not ((best := self._phases[phase].best()) and best.kept[0].observation.reported):
            return None
        hits = sorted(best.kept, key=lambda hit: hit.rise)
        return draw(hits[len(hits) // 2], best.excess / best.count, best.count)


def cells_hit(summaries: list[Summary]) -> tuple[CellHit, ...]:
    cells: dict[tuple[int, float], list[int]] = defaultdict(list)
    for offset_hz, _, pci, index in sorted({key for each in summaries for key in each.beams}):
        cells[pci, offset_hz].append(index)
    return tuple(CellHit(*cell, tuple(beams)) for cell, beams in cells.items())


def span_hz(summaries: list[Summary]) -> tuple[float, float]:
    """The lowest and highest frequency hit, from the stream's centre."""
    bands = [(key, *each) for summary in summaries for key, each in summary.bands.items()]
    return (
        min(key[0] + (low - 120.5) * key[1] for key, low, _ in bands),
        max(key[0] + (high - 119.5) * key[1] for key, _, high in bands),
    )


def _sjr_db(jammer: float) -> float:
    return -10 * math.log10(min(max(jammer, 1e-6), 1e10))
