"""Observations in; verdicts, incidents and outages out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nrwatch.detection.baseline import Baseline
from nrwatch.detection.beam import Beam, Reading
from nrwatch.detection.events import Event, Gap, State, Verdict
from nrwatch.detection.evidence import BeamKey, beam_key
from nrwatch.detection.gain import RadioGain
from nrwatch.detection.incidents import VOTES, WINDOW, Incidents
from nrwatch.detection.kinds import Hit
from nrwatch.detection.outages import Outages
from nrwatch.detection.profile import Profile, load_profile
from nrwatch.detection.residual import signal_power
from nrwatch.detection.scorers import Scorer, make_scorer
from nrwatch.detection.standing import Company, Standing
from nrwatch.detection.traffic import MEMORY_S
from nrwatch.errors import InputError
from nrwatch.receiver.continuity import RETUNINGS
from nrwatch.receiver.types import Observation

_RECEIVER_LAG_S = 0.01  # an SSB comes out of the receiver at most this long after it went in
_MAX_BEAMS = 256
_PEAK_DECAY = 0.995
_STRANGER = -1  # stands for the PCI of a cell that is known only by its traffic
_Peaks = dict[int, tuple[float, float]]  # by PCI: the recent peak of its power, and when last seen
_PENDING: dict[Standing, State] = {
    Standing.UNSEEN: "lost",
    Standing.DOUBTFUL: "learning",
    Standing.LIKELY: "jammed",
}


@dataclass(frozen=True)
class DetectorConfig:
    model: Path | None = None  # None: the one that comes with nrwatch
    learning_s: float = 1.0
    false_alarms_per_day: float = 1.0
    detector: str | Scorer = "cae"  # see `make_scorer`
    profile: Path | None = None  # from `nrwatch calibrate`; it takes the place of learning
    live: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.learning_s < math.inf:
            raise InputError(f"the learning time must be above 0 s, not {self.learning_s:g}")
        _check_budget(self.false_alarms_per_day)


def _check_budget(per_day: float) -> None:
    if not 0 < per_day < math.inf:
        raise InputError(f"the false alarms a day must be above 0, not {per_day:g}")


def _note_peak(cells: _Peaks, pci: int, power: float, time_s: float) -> None:
    cells[pci] = max(power, _PEAK_DECAY * cells.get(pci, (0, 0))[0]), time_s


class Detector:
    """The events do not depend on how the observations are batched."""

    def __init__(self, config: DetectorConfig | None = None) -> None:
        self._config = config = config or DetectorConfig()
        self._scorer = make_scorer(config.detector, config.model)
        self._budget = config.false_alarms_per_day
        profile = load_profile(config.profile) if config.profile else None
        known = profile.baselines if profile else {}
        self._gain = RadioGain()
        self._beams = {
            key: Beam(config.learning_s, baseline, self._gain) for key, baseline in known.items()
        }
        self._home = (profile.frequency_hz, self._beams) if profile else None
        self._cells: dict[tuple[float, int], _Peaks] = {}
        self._incidents = Incidents()
        self._outages = Outages()

    @property
    def baselines(self) -> dict[BeamKey, Baseline]:
        """Those of the beams that have finished learning."""
        return {key: beam.baseline for key, beam in self._beams.items() if beam.baseline}

    def profile(self, rate_hz: float, frequency_hz: float | None) -> Profile | None:
        """What has been learnt from clean air so far, or None if nothing has."""
        known = self.baselines
        return Profile(rate_hz, frequency_hz, known, dict.fromkeys(known, 0.02)) if known else None

    @property
    def false_alarms_per_day(self) -> float:
        """How many false incidents a day one beam may raise."""
        return self._budget

    @false_alarms_per_day.setter
    def false_alarms_per_day(self, per_day: float) -> None:
        _check_budget(per_day)
        self._budget = per_day

    def threshold(self, period_s: float = 0.02) -> float:
        """The score that keeps to the budget.

        An incident takes three jammed SSBs in a window. Errors come in runs, so this counts on
        only two of them being independent.
        """
        windows = math.comb(WINDOW - 1, VOTES - 1) * 86400 / (period_s or 0.02)
        return self._scorer.tail.threshold(min(math.sqrt(self._budget / windows), 0.5))

    def push(self, heard: Iterable[Observation | Event], now_s: float | None = None) -> list[Event]:
        """Judge the SSBs among `heard`, heed its gaps, and pass on whatever is not an SSB.

        `now_s` is how far the stream has come, with SSBs or without.
        """
        events: list[Event] = []
        ssbs: list[Observation] = []
        for item in heard:
            if isinstance(item, Observation):
                ssbs.append(item)
                continue
            events += self._judge_all(ssbs)
            ssbs = []
            if isinstance(item, Gap) and item.cause in RETUNINGS:
                events += self._retune(item)
            events.append(item)
        events += self._judge_all(ssbs)
        if now_s is not None:
            events += self._incidents.tick(now_s - _RECEIVER_LAG_S)
        return events

    def _retune(self, gap: Gap) -> list[Event]:
        """Spurs and filter edges move with the tuning, so a baseline holds at only one."""
        if gap.cause == "rate":
            self._home = None
        for key in self._beams:
            self._incidents.forget(key)
        self._beams, self._cells = {}, {}
        if self._home and abs((self._home[0] or 0) - (gap.frequency_hz or 0)) < 1:
            self._beams = self._home[1]
        return self._incidents.tick(gap.time_s, final=True) + self._outages.restart(gap.time_s)

    def _judge_all(self, observations: list[Observation]) -> list[Event]:
        readings = [self._read(o) for o in observations]
        events: list[Event] = []
        scores = self._scorer.score(readings)
        for reading, score in zip(readings, scores, strict=True):
            o = reading.observation
            events += self._incidents.tick(o.time_s)
            state, alarms = self._judge(reading, score)
            verdict = Verdict(o, score, state)
            events += [*self._outages.add(verdict), verdict, *alarms]
            if o.false_pss_power:
                events += self._incidents.false_pss(o)
        return events

    def hear(self, alive: bool) -> None:
        """Say whether the input is more than a constant: it names the cause if no cell is found."""
        self._outages.heard |= alive

    def flush(self, end_s: float) -> list[Event]:
        """Close whatever is open, once the stream has ended."""
        return self._incidents.tick(end_s, final=True) + self._outages.flush(end_s)

    def _beam(self, observation: Observation) -> Beam:
        key = beam_key(observation)
        if key not in self._beams:
            if len(self._beams) == _MAX_BEAMS:
                stalest = min(self._beams, key=lambda k: self._beams[k].last_s)
                del self._beams[stalest]
                self._incidents.forget(stalest)
            self._beams[key] = Beam(self._config.learning_s, radio=self._gain)
        return self._beams[key]

    def _read(self, o: Observation) -> Reading:
        cells = self._cells.setdefault((o.ssb_offset_hz, o.scs_hz), {})
        recent = {
            pci: peak for pci, (peak, seen_s) in cells.items() if o.time_s - seen_s < MEMORY_S
        }
        strongest = max(recent.values(), default=0.0)
        # A cell sends no traffic on its own SSB.
        others = (peak for pci, peak in recent.items() if pci != o.pci and pci not in o.neighbours)
        reading = self._beam(o).read(o, Company(strongest, max(others, default=0.0)))
        if reading.moved:
            cells.pop(o.pci, None)  # it was at another gain
        if (o := reading.observation).found:
            c = reading.comparison
            # Noise adds to the measure of a cell that is far below it.
            power = (c.own_power if c else signal_power(o)) - o.noise_power / 20
            _note_peak(cells, o.pci, max(power, 0.0), o.time_s)
        if reading.stranger_power:
            _note_peak(cells, _STRANGER, reading.stranger_power, o.time_s)
        return reading

    def _judge(self, reading: Reading, score: float) -> tuple[State, list[Event]]:
        o, comparison, standing = reading.observation, reading.comparison, reading.standing
        if comparison is None:
            return "learning" if o.found else "lost", []
        if not self._scorer.guarded and standing is not Standing.UNSEEN:
            standing = Standing.PLAIN
        if score <= self.threshold(o.period_s) or standing is Standing.USUAL:
            alarms = self._incidents.confirm(o, reading.confirmed) if reading.confirmed else []
            self._incidents.clean(o, not reading.moved)
            return "clear" if o.found else "lost", alarms

        hit = Hit(o, comparison)
        if standing is Standing.PLAIN or self._incidents.under_way(o):
            return "jammed", self._incidents.jammed(hit, reading.since_s)
        self._incidents.defer(hit)
        return _PENDING[standing], []
