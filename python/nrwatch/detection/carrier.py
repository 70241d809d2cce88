"""One carrier over time: its beams' baselines, its filter, and what they may learn."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from nrwatch.detection.baseline import (
    BEST_SNR,
    MIN_SSBS,
    Baseline,
    BeamKey,
    Reading,
    beam_key,
    first_guess,
    measurable,
    noise_left,
)
from nrwatch.detection.causes import BENIGN, DATA_GAIN, Measured
from nrwatch.detection.events import Reason, Verdict
from nrwatch.detection.fading import Fading
from nrwatch.detection.filter import Belief, Cell, Filter
from nrwatch.detection.kinds import Hit
from nrwatch.detection.level import MEMORY
from nrwatch.detection.recent import Recent
from nrwatch.detection.scorers import Judgement, Shape
from nrwatch.detection.transitions import SUSPECT, Past
from nrwatch.receiver.types import Observation

MAX_BEAMS = 128
_CELLS = 3  # the strongest, whose power is weighed
_WEAK_CELL = 0.3  # of the strongest
_PREFERENCE = (10, 2, 1, 1)  # among benign causes that fit, for naming one
_SAME_WINDOW_S = 15e-6
_RETUNE = 0.4  # subcarriers
_SETTLING_S = 0.5  # nothing is learnt from an SSB until the filter has had this long to doubt it
_HISTORY_S = 2.0
_DOUBT = 1e-4  # the chance of jamming above which a raised SSB is not called clear
_FITS = 1e-3  # the likelihood above which a benign cause explains an SSB
_TRAFFIC_MEMORY = 30_000  # SSBs: ten minutes
_WANDER = 0.06  # in eight periods, of the floor's logarithm; measurement alone gives 0.02
_WEAK_EXCESS = 0.2  # of the cell's power: an SJR of +7 dB
_STEADY = 0.08  # deviation of the residual's logarithm; noise gives 0.035
_SAVED_AGE = 200  # periods: a stored baseline's mean power may be 1 dB out


@dataclass(slots=True)
class _Beam:
    baseline: Baseline
    key: BeamKey | None = None  # at the radio's latest tuning
    period_s: float = 0.0
    cfo_hz: float | None = None
    recent: Recent = field(default_factory=Recent)


@dataclass(slots=True)
class _Seen:
    """One SSB, kept until it can be learnt from, or told to an incident."""

    beam: _Beam
    reading: Reading
    shape: Shape
    cause: Reason | None  # the best benign one
    fit: float  # its likelihood
    floor: float = 1.0  # the factor by which the filter then moved the noise floor
    changes: np.ndarray | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """An episode of jamming is beyond doubt, though its end may yet move either way.

    `hits` are its SSBs that have not been told before.
    """

    start_s: float
    end_s: float
    hits: list[Hit]


@dataclass(slots=True)
class Carrier:
    """Judges one period at a time. `beams` are by PCI and SSB index."""

    filter: Filter
    beams: dict[tuple[int, int], _Beam] = field(default_factory=dict)
    unit: float = 0.0  # the noise floor, in the input's units
    _history: deque[_Seen] = field(default_factory=deque)
    _unlearnt: deque[_Seen] = field(default_factory=deque)
    _told_s: float = -math.inf
    _belief: Belief | None = None

    @classmethod
    def stored(cls, start_s: float, stored: dict[BeamKey, tuple[Baseline, float]]) -> "Carrier":
        """From a profile's baselines and periods."""
        beams = {key[2:]: _Beam(each, key, period_s) for key, (each, period_s) in stored.items()}
        best = max(beams.values(), key=lambda beam: beam.baseline.signal_power)
        return cls(Filter(Past(start_s, _SAVED_AGE)), beams, best.baseline.unit)

    @classmethod
    def begun(cls, start_s: float, observations: list[Observation]) -> "Carrier":
        """From a first look, of which nothing is taken to be clean."""
        by_beam: dict[tuple[int, int], list[Observation]] = {}
        for o in observations:
            by_beam.setdefault((o.pci, o.ssb_index), []).append(o)
        best = max(by_beam.values(), key=lambda seen: sum(o.signal_power for o in seen))
        floors = np.array([_floor(o) for o in best])
        levels = np.array([noise_left(o) for o in best])
        unit = elsewhere = float(np.median(floors[:5]))
        # A steady, weak excess on the SSBs alone is most likely the SSBs of far cells.
        own = (seen for (pci, _), seen in by_beam.items() if pci == best[0].pci)
        if steady := next(filter(_weak_and_steady, (best, *own)), None):
            unit = float(np.median([_quiet_level(o, 0.3) for o in steady]))
        carrier = cls(Filter(Past(start_s)), unit=unit)
        powers = np.array([o.signal_power for o in best]) + floors / 100
        peak = float(np.quantile(powers, 0.8)) * best[0].reported
        maps = [(k.unaligned_power, k.unexplained_power) for o in best if (k := o.carrier)]
        plateaus, unexplained = np.median(maps, axis=0) if maps else (0.0, 0.0)
        false_plateau = max(-float(unexplained), 0.0)
        plateaus -= false_plateau
        alone = not (plateaus or any(o.cochannel.power for o in best))
        moving = (_controlled(np.log(each), np.log(powers)) for each in (floors, levels))
        carrier.filter.past.agc = alone and all(moving)
        for key, seen in by_beam.items():
            baseline = first_guess(seen, unit, peak)
            unknown = 0.0 if seen[-1].neighbours else float(plateaus)
            baseline.false_plateau = false_plateau / unit
            baseline.ssb_only = max(1 - 1.25 * elsewhere / unit, 0.0)
            baseline.traffic_peak = DATA_GAIN * unknown / unit
            # Under automatic gain control, only the SINR shows the fading.
            if carrier.filter.past.agc:
                sinr = Fading.of(np.array([o.signal_power / _floor(o) + 0.01 for o in seen]))
                baseline.fading = max(sinr, baseline.fading, key=lambda each: each.moments[3, 3])
            carrier.beams[key] = _Beam(baseline)
        return carrier

    @property
    def _strongest_power(self) -> float:
        return max((beam.baseline.signal_power for beam in self.beams.values()), default=0.0)

    def read(self, o: Observation) -> Reading:
        key = o.pci, o.ssb_index
        if key not in self.beams:
            if o.blank:
                return Reading(o)
            if len(self.beams) == MAX_BEAMS:
                del self.beams[min(self.beams, key=lambda k: self.beams[k].baseline.signal_power)]
            self.beams[key] = _Beam(first_guess([o], self.unit, self._strongest_power))
        beam = self.beams[key]
        if measurable(o):
            frequency_hz = o.ssb_offset_hz + o.cfo_hz
            if beam.cfo_hz is not None and abs(frequency_hz - beam.cfo_hz) > _RETUNE * o.scs_hz:
                beam.baseline.retune(o, self._strongest_power)
            beam.cfo_hz = frequency_hz
        beam.key, beam.period_s = beam_key(o), o.period_s
        return beam.baseline.read(o)

    def judge(
        self, readings: list[Reading], judgements: list[Judgement], threshold: float
    ) -> tuple[list[Verdict], Finding | None]:
        """Of one period's SSBs that are not blank. `threshold` is on the log odds of jamming."""
        seen = [
            _Seen(self.beams[r.observation.pci, r.observation.ssb_index], r, j.shape, None, 1.0)
            for r, j in zip(readings, judgements, strict=True)
        ]
        now_s = readings[-1].observation.time_s
        for each in seen:
            each.beam.recent.note(each.reading, each.shape, each.beam.baseline)
        ranked = sorted(seen, key=lambda each: -each.beam.baseline.signal_power)
        windows = self._windows(ranked, now_s)
        if windows:
            self._step(ranked, windows, now_s)
        belief, verdicts = self._belief, []
        assert belief
        sure = belief.log_odds > threshold
        for each, judgement in zip(seen, judgements, strict=True):
            index = _window(windows, each) or 0
            benign = belief.benign[index]
            each.cause, each.fit = BENIGN[int((benign * _PREFERENCE).argmax())], benign.max()
            verdicts.append(_verdict(each, judgement.score, belief, belief.hit[index], sure))
        self._remember(seen, belief, now_s)
        return verdicts, self._finding(belief) if sure and windows else None

    def _windows(self, ranked: list[_Seen], now_s: float) -> list[_Seen]:
        """The SSBs to go by, strongest first. Those of weak cells lie under the others' traffic."""
        cells: dict[int, float] = {}
        for (pci, _), beam in self.beams.items():
            if now_s - beam.recent.time_s < _SETTLING_S:
                cells[pci] = max(beam.baseline.signal_power, cells.get(pci, 0.0))
        least = max(cells.values()) * _WEAK_CELL * (self._belief is not None)
        windows: list[_Seen] = []
        for each in ranked:
            if cells[each.reading.observation.pci] >= least and _window(windows, each) is None:
                windows.append(each)
        return windows

    def _step(self, ranked: list[_Seen], windows: list[_Seen], now_s: float) -> None:
        cells: dict[int, _Seen] = {}
        for each in ranked:
            cells.setdefault(each.reading.observation.pci, each)
        strongest = list(cells.values())[:_CELLS]
        belief = self._belief = self.filter.step(
            now_s,
            [self._measure(each) for each in windows],
            [_cell(each) for each in strongest],
        )
        self.unit *= belief.floor
        for beam in self.beams.values():
            beam.baseline.rescale(belief.floor, belief.gain)
        for each in ranked:
            each.floor = belief.floor
        for each, changes in zip(strongest, belief.changes, strict=True):
            each.changes = changes

    def _measure(self, seen: _Seen) -> Measured:
        """A cell sends no data within its own SSB, so those whose SSBs lie here are ruled out."""
        o, others, covered = seen.reading.observation, 0.0, 0.0
        for (pci, _), beam in self.beams.items():
            if pci in o.neighbours:
                covered = max(covered, beam.baseline.signal_power)
            elif pci != o.pci:
                others = max(others, beam.baseline.signal_power)
        others = (
            min(others, o.cochannel.power) if 2 * covered > o.cochannel.power else o.cochannel.power
        )
        return Measured(seen.reading, seen.beam.baseline, seen.shape, seen.beam.recent, others)

    def _finding(self, belief: Belief) -> Finding:
        self.filter.commit()
        since_s, hits = max(self._told_s, belief.start_s - 0.019), []
        self._told_s = max(self._told_s, belief.end_s)
        for each in self._history if belief.end_s > since_s else ():
            o, c, now = each.reading.observation, each.reading.comparison, each.beam.baseline
            if c and since_s < o.time_s <= belief.end_s:
                usual = c.floor * now.unit + (c.expected - c.floor) * c.unit
                traffic = max(now.traffic_mean, 0.0) * now.unit
                # Under automatic gain control, the jammer itself has turned the cell down.
                signal = (
                    o.signal_power if self.filter.past.agc and measurable(o) else now.signal_power
                )
                hits.append(Hit(o, c, each.shape, usual, traffic, signal))
        return Finding(belief.start_s, belief.end_s, hits)

    def _remember(self, seen: list[_Seen], belief: Belief, now_s: float) -> None:
        """Learn from the SSBs that have stayed above suspicion for long enough."""
        self._history += seen
        while _time_s(self._history[0]) < now_s - _HISTORY_S:
            self._history.popleft()
        self._unlearnt += seen
        # The last few before a step in gain was believed were measured against the old gain.
        stepped = abs(math.log(belief.floor)) > 0.5
        since_s = belief.start_s if belief.log_odds > SUSPECT else now_s if stepped else math.inf
        while self._unlearnt and _time_s(self._unlearnt[-1]) > since_s - 0.1:
            self._unlearnt.pop()
        age_s = math.inf if self.filter.past.age else now_s - self.filter.past.start_s
        while self._unlearnt and _time_s(self._unlearnt[0]) < now_s - min(_SETTLING_S, age_s / 3):
            _learn(self._unlearnt.popleft())


def _time_s(seen: _Seen) -> float:
    return seen.reading.observation.time_s


def _weak_and_steady(beam: list[Observation]) -> bool:
    """Whether one beam's residual is so."""
    levels = np.array([noise_left(o) for o in beam])
    weak = np.median(levels) < _WEAK_EXCESS * np.median([o.signal_power for o in beam])
    return bool(weak and len(beam) > MIN_SSBS and np.log(levels).std() < _STEADY)


def _quiet_level(o: Observation, share: float = 0.1) -> float:
    """The most that the noise can be, going by the quietest `share` of the SSB's blocks."""
    blocks = np.abs(o.residual.astype(np.complex128)).reshape(-1, 12) ** 2
    quiet = 3 * float(np.quantile(blocks.mean(axis=1), share))
    return max(min(noise_left(o), quiet), (o.signal_power + o.noise_power) / BEST_SNR)


def _floor(o: Observation) -> float:
    """The most that the noise can be, as it fills the SSB and every other symbol."""
    least = (o.signal_power + o.noise_power) / BEST_SNR
    # Symbols that hold nothing at all were rounded to zero by the converter.
    elsewhere = o.carrier.floor_power if o.carrier and o.carrier.floor_power > least else math.inf
    return min(_quiet_level(o), 1.2 * elsewhere)


def _controlled(log_floors: np.ndarray, log_powers: np.ndarray) -> bool:
    """Whether the noise floor keeps moving, and so as to steady the cell's power."""
    if len(log_floors) < 26:
        return False
    means = np.convolve(log_floors, np.ones(3) / 3, "valid")
    moves = np.abs(means[8:] - means[:-8])
    steadied = np.cov(log_floors, log_powers)[0, 1] < 0.3 * log_floors.std() * log_powers.std()
    return bool(steadied and np.quantile(moves, 0.45) > _WANDER)


def _window(windows: list[_Seen], seen: _Seen) -> int | None:
    times_s = (abs(_time_s(each) - _time_s(seen)) for each in windows)
    return next((n for n, apart_s in enumerate(times_s) if apart_s < _SAME_WINDOW_S), None)


def _cell(seen: _Seen) -> Cell:
    o, baseline = seen.reading.observation, seen.beam.baseline
    power = o.signal_power if measurable(o) else None
    key, limit = (o.pci, o.ssb_index), o.noise_power * (2 if o.found else 0.5)
    return Cell(key, baseline.fading, baseline.signal_power, power, limit, o.found)


def _verdict(seen: _Seen, score: float, belief: Belief, hit: float, sure: bool) -> Verdict:
    o, c = seen.reading.observation, seen.reading.comparison
    assert c
    if sure and hit > 0.5:
        return Verdict(o, score, "jammed")
    if not o.found or o.truncated:
        return Verdict(o, score, "lost")
    raised = c.level_z > 3 or seen.shape.flat < 0.1 or o.false_pss_power
    if (raised and hit > _DOUBT) or seen.fit < _FITS or seen.beam.recent.sinr_lost:
        return Verdict(o, score, "unsure")
    gain = belief.gain_moved and c.level_z > 3
    return Verdict(o, score, "clear", seen.cause or ("gain" if gain else None))


def _learn(seen: _Seen) -> None:
    o, c, baseline = seen.reading.observation, seen.reading.comparison, seen.beam.baseline
    if seen.changes is not None:
        baseline.fading.update(seen.changes)
    if not (c and o.found and seen.fit > _FITS) or o.truncated:
        return
    c = replace(c, ratio=c.ratio * c.expected / (c.expected + c.floor * (seen.floor - 1)))
    baseline.follow_site(o, c, not seen.beam.recent.sinr_lost)
    odd = seen.shape.flat < 0.1 and c.ratio < 2
    baseline.odd_share += (odd - baseline.odd_share) / min(baseline.signal_count, MEMORY)
    baseline.traffic_peak *= 1 - 1 / _TRAFFIC_MEMORY
    if seen.cause == "traffic" and o.carrier:
        seen.beam.recent.note_traffic(seen.shape)
        plateau = min(o.carrier.unaligned_power / c.unit, (c.ratio - 1) * c.expected)
        baseline.traffic_peak = max(baseline.traffic_peak, 4 * plateau)
    if seen.shape.traffic > 20 * seen.shape.kinds.max():
        blocks = c.raw.reshape(4, 20, 12).mean(axis=2)
        baseline.traffic_peak = max(baseline.traffic_peak, DATA_GAIN / 4 * float(blocks.max()))
    # Where there is traffic, only the residuals with none on them show what the noise does.
    crowded = o.cochannel.power or baseline.traffic_peak > 1
    highest = 1.25 if crowded else 4 + 100 / baseline.count**2
    flat = seen.shape.flat > max(seen.shape.traffic, seen.shape.impulse) / 10
    own = seen.cause == "distortion" or (seen.cause is None and flat)
    if o.mib and own and 0.5 * c.floor / c.expected < c.ratio < highest:
        baseline.follow(o, c)
