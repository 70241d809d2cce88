"""Observations in; verdicts, incidents and outages out."""

import copy
import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from nrwatch.detection.baseline import beam_key
from nrwatch.detection.carrier import Carrier, Seen
from nrwatch.detection.events import Event, Gap, Probe, Verdict
from nrwatch.detection.filter import Filter
from nrwatch.detection.incidents import Incidents
from nrwatch.detection.outages import Outages
from nrwatch.detection.profile import Profile, StoredBeam, load_profile
from nrwatch.detection.scorers import Assessor, Scorer, make_scorer
from nrwatch.errors import InputError
from nrwatch.models.recurrent import Network, Recurrent, log_odds_threshold
from nrwatch.nr.numerology import USUAL_PERIOD_S as PERIOD_S
from nrwatch.receiver.continuity import RETUNINGS
from nrwatch.receiver.types import Observation

_RECEIVER_LAG_S = 0.01  # an SSB comes out of the receiver at most this long after it went in
_HINDSIGHT_S = 0.5  # how long a verdict may wait to learn whether it began an incident
_MAX_CARRIERS = 32
_LEARNT_SSBS = 15  # of a beam, before its baseline is worth keeping
_CarrierKey = tuple[int, int]  # the SSB's frequency in kilohertz, and its spacing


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
    """The events do not depend on how the observations are batched.

    `network` makes the network of each carrier's filter.
    """

    def __init__(
        self, config: DetectorConfig | None = None, network: Callable[[], Network] = Recurrent
    ) -> None:
        self._network = network
        self._config = config = config or DetectorConfig()
        self._assessor = Assessor(make_scorer(config.detector, config.model))
        self._budget = config.false_alarms_per_day
        self._profile = load_profile(config.profile) if config.profile else None
        self._carriers: dict[_CarrierKey | None, Carrier] = {}  # None for the probes
        self._period: list[Observation] = []
        # SSBs from the first whose verdict hindsight may change, each with its carrier.
        self._waiting: deque[tuple[Seen, Carrier]] = deque()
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
        beams = {
            beam_key(o): StoredBeam(*copy.deepcopy((c.baselines[beam], history)), o.period_s)
            for c in self._carriers.values()
            for beam, history in c.filter.histories.items()
            if beam and (o := c.latest.get(beam)) and o.period_s
            if c.baselines[beam].count > least_ssbs
        }
        return Profile(rate_hz, frequency_hz, beams) if beams else None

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
                events += self._end_period() + self._release(item.time_s, final=True)
                if item.cause in RETUNINGS:
                    events += self.flush(item.time_s)
                    self._outages.restart(item.time_s)
                    self._carriers.pop(None, None)
                    self._since_s = item.time_s
            events.append(item)
        return events if now_s is None else events + self._advance(now_s - _RECEIVER_LAG_S)

    def hear(self, alive: bool) -> None:
        """Say whether the input is more than a constant: it names the cause if no cell is found."""
        self._outages.heard |= alive

    def flush(self, end_s: float) -> list[Event]:
        """Close whatever is open, once the stream has ended."""
        return self._end_period() + self._close(end_s, final=True) + self._outages.flush(end_s)

    def _advance(self, now_s: float) -> list[Event]:
        """No SSB will come before `now_s`."""
        if self._period and now_s // PERIOD_S <= self._period[0].time_s // PERIOD_S:
            return []
        return self._end_period() + self._close(now_s // PERIOD_S * PERIOD_S)

    def _end_period(self) -> list[Event]:
        period, self._period = self._period, []
        by_carrier: dict[_CarrierKey | None, list[Observation]] = {}
        for o in period:
            # The same carrier keeps its baselines at another tuning of the radio.
            key = round(((o.centre_hz or 0.0) + o.ssb_offset_hz) / 1e3), o.scs_hz
            by_carrier.setdefault(key if o.reported else None, []).append(o)
        alarms: list[Event] = []
        for place, observations in by_carrier.items():
            carrier = self._carriers.get(place) or self._begin(place, observations[0])
            seen = carrier.judge(observations, self._assessor)
            self._waiting += [(each, carrier) for each in seen if place]
            if finding := carrier.finding(log_odds_threshold(self._budget)):
                if told := self._incidents.add(id(carrier), finding, observations[-1].time_s):
                    self._outages.jammed_since(finding.start_s)
                alarms += told
        return self._release(period[-1].time_s) + alarms if period else []

    def _begin(self, key: _CarrierKey | None, first: Observation) -> Carrier:
        """A cell takes over from the probes that came before it, unless it has stored baselines."""
        # A cell takes a few periods to find, and counts as watched during those.
        since_s = self._since_s if first.time_s - self._since_s < 5 * PERIOD_S else first.time_s
        stored = copy.deepcopy(self._profile.at(first)) if self._profile and key else {}
        probed = self._carriers.pop(None, None)
        carrier = probed if probed and not stored else Carrier(Filter(self._network()), since_s)
        carrier.begun_s = -math.inf if stored else first.time_s
        for beam, each in stored.items():
            carrier.baselines[beam], carrier.filter.histories[beam] = each.baseline, each.history
        if len(self._carriers) == _MAX_CARRIERS:
            del self._carriers[next(iter(self._carriers))]
        return self._carriers.setdefault(key, carrier)

    def _release(self, now_s: float, final: bool = False) -> list[Event]:
        """Give the verdicts that are beyond doubt, or can wait no longer."""
        events: list[Event] = []
        learning_s = self._config.learning_s / (1 if self._config.live else 2)
        while self._waiting:
            seen, carrier = self._waiting[0]
            state, learnt = seen.state, carrier.learnt_by(now_s - learning_s)
            waits = now_s - seen.time_s < _HINDSIGHT_S + (0 if learnt else learning_s)
            waits = waits and (seen.in_doubt or not learnt)
            if waits and not (final or self._config.live or state == "jammed"):
                break
            self._waiting.popleft()
            state = "learning" if not learnt and state in ("clear", "unsure") else state
            reason = seen.reason if state == "clear" else None
            verdict = Verdict(seen.reading.observation, seen.score, state, reason)
            events += [*self._outages.add(verdict), verdict]
        return events

    def _close(self, now_s: float, final: bool = False) -> list[Event]:
        closed = self._incidents.tick(now_s, final)
        for carrier in self._carriers.values() if closed else ():
            carrier.close(now_s)
        return self._release(now_s, final) + closed
