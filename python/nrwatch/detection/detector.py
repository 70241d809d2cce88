"""Observations in; verdicts, incidents and outages out."""

import copy
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from nrwatch.detection.baseline import Baseline, BeamKey
from nrwatch.detection.carrier import Carrier
from nrwatch.detection.events import Event, Gap, Probe, Verdict
from nrwatch.detection.incidents import Incidents
from nrwatch.detection.kinds import Hit
from nrwatch.detection.outages import Outages
from nrwatch.detection.profile import Profile, load_profile
from nrwatch.detection.scorers import Assessor, Scorer, make_scorer
from nrwatch.detection.transitions import ONSET_COST, PERIOD_S
from nrwatch.errors import InputError
from nrwatch.receiver.continuity import RETUNINGS
from nrwatch.receiver.types import Observation

_RECEIVER_LAG_S = 0.01  # an SSB comes out of the receiver at most this long after it went in
_HINDSIGHT_S = 0.5  # how long a verdict may wait to learn whether it began an incident
_MAX_CARRIERS = 32
_MAX_HELD = 4096  # SSBs, while a carrier is first learnt
_LEARNT_SSBS = 15  # of a beam, before its baseline is worth keeping
_CarrierKey = tuple[int, int]  # the SSB's frequency in kilohertz, and its spacing or 0 for probes


@dataclass(frozen=True)
class DetectorConfig:
    model: Path | None = None  # None: the one that comes with nrwatch
    learning_s: float = 1.0
    false_alarms_per_day: float = 1.0
    detector: str | Scorer = "cae"  # see `make_scorer`
    profile: Path | None = None  # from `nrwatch calibrate`; it takes the place of learning
    live: bool = False  # give each verdict at once, as `learning` or `unsure` if need be

    def __post_init__(self) -> None:
        if not 0 < self.learning_s < math.inf:
            raise InputError(f"the learning time must be above 0 s, not {self.learning_s:g}")
        _check_budget(self.false_alarms_per_day)


def _check_budget(per_day: float) -> None:
    if not 0 < per_day < math.inf:
        raise InputError(f"the false alarms a day must be above 0, not {per_day:g}")


class Detector:
    """The events do not depend on how the observations are batched."""

    def __init__(self, config: DetectorConfig | None = None) -> None:
        self._config = config = config or DetectorConfig()
        self._assessor = Assessor(make_scorer(config.detector, config.model))
        self._budget = config.false_alarms_per_day
        self._profile = load_profile(config.profile) if config.profile else None
        self._carriers: dict[_CarrierKey, Carrier] = {}
        self._held: dict[_CarrierKey, list[Observation]] = {}  # of carriers not yet learnt
        self._period: list[Observation] = []
        self._waiting: deque[Verdict] = deque()  # from the first that hindsight may change
        self._since_s = 0.0  # from when the radio has had its tuning
        self._incidents = Incidents()
        self._outages = Outages()

    @property
    def false_alarms_per_day(self) -> float:
        """How many false incidents a day one carrier may raise."""
        return self._budget

    @false_alarms_per_day.setter
    def false_alarms_per_day(self, per_day: float) -> None:
        _check_budget(per_day)
        self._budget = per_day

    def threshold(self) -> float:
        """The score that one clean SSB in a thousand passes."""
        return self._assessor.threshold

    def profile(
        self, rate_hz: float, frequency_hz: float | None, least_ssbs: int = _LEARNT_SSBS
    ) -> Profile | None:
        """What has been learnt from clean air so far, or None if that is too little."""
        baselines: dict[BeamKey, Baseline] = {}
        periods_s: dict[BeamKey, float] = {}
        for (_, scs_hz), carrier in self._carriers.items():
            for beam in carrier.beams.values() if scs_hz else ():
                if beam.key and beam.period_s and beam.baseline.signal_count >= least_ssbs:
                    baselines[beam.key] = copy.deepcopy(beam.baseline)
                    periods_s[beam.key] = beam.period_s
        return Profile(rate_hz, frequency_hz, baselines, periods_s) if baselines else None

    def push(self, heard: Iterable[Observation | Event], now_s: float | None = None) -> list[Event]:
        """Judge the SSBs among `heard`, heed its gaps, and pass on whatever is not an SSB.

        `now_s` is how far the stream has come, with SSBs or without.
        """
        events: list[Event] = []
        for item in heard:
            if isinstance(item, Observation | Probe):
                o = replace(item.observation, reported=False) if isinstance(item, Probe) else item
                events += self._advance(o.time_s)
                self._period.append(o)
                continue
            if isinstance(item, Gap):
                events += self._end_period() + self._release(math.inf)
                if item.cause in RETUNINGS:
                    events += self._stop(item.time_s) + self._outages.restart(item.time_s)
                    self._since_s = item.time_s
            events.append(item)
        return events if now_s is None else events + self._advance(now_s - _RECEIVER_LAG_S)

    def hear(self, alive: bool) -> None:
        """Say whether the input is more than a constant: it names the cause if no cell is found."""
        self._outages.heard |= alive

    def flush(self, end_s: float) -> list[Event]:
        """Close whatever is open, once the stream has ended."""
        return self._end_period() + self._stop(end_s) + self._outages.flush(end_s)

    def _advance(self, now_s: float) -> list[Event]:
        """No SSB will come before `now_s`."""
        if self._period and _number(now_s) <= _number(self._period[0].time_s):
            return []
        events, reached_s = self._end_period(), _number(now_s) * PERIOD_S
        for key, held in list(self._held.items()):
            if reached_s - held[0].time_s >= self._config.learning_s or len(held) > _MAX_HELD:
                events += self._begin(key)
        return events + self._close(min([reached_s, *(h[0].time_s for h in self._held.values())]))

    def _end_period(self) -> list[Event]:
        period, self._period = self._period, []
        events: list[Event] = []
        by_carrier: dict[_CarrierKey, list[Observation]] = {}
        for o in period:
            by_carrier.setdefault(self._key(o), []).append(o)
        for key, observations in by_carrier.items():
            if carrier := self._carriers.get(key) or self._from_profile(key, observations[0]):
                events += self._judge(carrier, observations)
                continue
            self._held.setdefault(key, []).extend(observations)
            for o in observations if self._config.live else ():
                events += self._tell(self._unjudged(o))
        return events

    def _key(self, o: Observation) -> _CarrierKey:
        """The same carrier keeps its baselines at another tuning of the radio."""
        return round(((o.centre_hz or 0.0) + o.ssb_offset_hz) / 1e3), o.scs_hz * o.reported

    def _from_profile(self, key: _CarrierKey, o: Observation) -> Carrier | None:
        profile = self._profile
        if not (profile and o.reported) or key in self._held:
            return None
        moved_hz = o.centre_hz - profile.frequency_hz if o.centre_hz and profile.frequency_hz else 0
        stored = {
            beam: (copy.deepcopy(baseline), profile.periods_s[beam])
            for beam, baseline in profile.baselines.items()
            if abs(beam[0] - moved_hz - o.ssb_offset_hz) < 1e3 and beam[1] == o.scs_hz
        }
        return self._add(key, Carrier.stored(self._start_s(o), stored)) if stored else None

    def _begin(self, key: _CarrierKey) -> list[Event]:
        """Judge the SSBs that were held. If they span too little time, none is clear."""
        held = self._held.pop(key)
        if not (measured := [o for o in held if not o.blank]):
            return (
                []
                if self._config.live
                else [e for o in held for e in self._tell(self._unjudged(o))]
            )
        carrier = self._add(key, Carrier.begun(self._start_s(held[0]), measured))
        last = measured[-1]
        whole = last.time_s + last.period_s - measured[0].time_s > self._config.learning_s / 2
        periods: dict[int, list[Observation]] = {}
        for o in held:
            periods.setdefault(_number(o.time_s), []).append(o)
        events: list[Event] = []
        for number, observations in periods.items():
            # What another carrier saw may be the same jammer, which this one needs time to find.
            events += self._close(number * PERIOD_S - _HINDSIGHT_S * (len(self._carriers) > 1))
            events += self._judge(carrier, observations, not self._config.live, whole)
        return events

    def _add(self, key: _CarrierKey, carrier: Carrier) -> Carrier:
        if len(self._carriers) == _MAX_CARRIERS:
            del self._carriers[next(iter(self._carriers))]
        self._carriers[key] = carrier
        return carrier

    def _start_s(self, first: Observation) -> float:
        """From when a carrier counts as watched: a cell takes a few periods to find."""
        return self._since_s if first.time_s - self._since_s < 5 * PERIOD_S else first.time_s

    def _judge(
        self, carrier: Carrier, period: list[Observation], tell: bool = True, learnt: bool = True
    ) -> list[Event]:
        readings = [carrier.read(o) for o in period]
        verdicts = [self._unjudged(r.observation) for r in readings if not r.comparison]
        alarms: list[Event] = []
        if readings := [reading for reading in readings if reading.comparison]:
            # With a prior of this many jammers a day, these odds keep to the budget.
            threshold = math.log(86400 / PERIOD_S / self._budget) - ONSET_COST
            judged, finding = carrier.judge(readings, self._assessor.assess(readings), threshold)
            verdicts += [
                v if learnt or v.verdict != "clear" else Verdict(v.observation, v.score, "learning")
                for v in judged
            ]
            if finding:
                self._revise(finding.hits)
                if alarms := self._incidents.add(id(carrier), finding, period[-1].time_s):
                    self._outages.jammed_since(finding.start_s)
        verdicts.sort(key=lambda verdict: verdict.observation.time_s)
        return [event for verdict in verdicts if tell for event in self._tell(verdict)] + alarms

    def _unjudged(self, o: Observation) -> Verdict:
        return Verdict(o, self._assessor.scorer.tail.median, "learning" if o.found else "lost")

    def _tell(self, verdict: Verdict) -> list[Event]:
        self._waiting += [verdict] * verdict.observation.reported
        return self._release(math.inf if self._config.live else verdict.observation.time_s)

    def _revise(self, hits: list[Hit]) -> None:
        """The SSBs that were in doubt while the evidence grew were jammed."""
        touched = {id(hit.observation) for hit in hits if hit.touched}
        for place, verdict in enumerate(list(self._waiting)):
            if id(verdict.observation) in touched:
                self._waiting[place] = Verdict(verdict.observation, verdict.score, "jammed")

    def _release(self, now_s: float) -> list[Event]:
        events: list[Event] = []
        while self._waiting:
            verdict = self._waiting[0]
            raised = verdict.reason or verdict.verdict in ("unsure", "lost")
            if raised and now_s - verdict.observation.time_s < _HINDSIGHT_S:
                break
            self._waiting.popleft()
            events += [*self._outages.add(verdict), verdict]
        return events

    def _close(self, now_s: float, final: bool = False) -> list[Event]:
        closed = self._incidents.tick(now_s, final)
        for carrier in self._carriers.values() if closed else ():
            carrier.filter.forget(now_s)
        return self._release(math.inf if closed or final else now_s) + closed

    def _stop(self, time_s: float) -> list[Event]:
        """Watching ends, for good or at this tuning."""
        events: list[Event] = []
        for key in list(self._held):
            events += self._begin(key)
        return events + self._close(time_s, final=True)


def _number(time_s: float) -> int:
    """Of the period that holds this time."""
    return math.floor(time_s / PERIOD_S)
