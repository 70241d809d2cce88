"""The filters' findings into alarms and incidents: one episode at a time, across carriers."""

import math
from dataclasses import dataclass, field

from nrwatch.detection.carrier import Finding
from nrwatch.detection.events import Alarm, Event, Incident, Update
from nrwatch.detection.evidence import Evidence, cells_hit, span_hz
from nrwatch.nr.numerology import USUAL_PERIOD_S

_HOLD_S = 0.25  # an incident closes after this long with no jammed SSB
_INTERMITTENT_HOLD_S = 0.8  # a pulsed or swept jammer may miss many SSBs in a row
_REVIEW_S = 0.2  # how often an open incident is described again


@dataclass(slots=True)
class _Episode:
    start_s: float
    evidence: Evidence
    ends_s: dict[object, float] = field(default_factory=dict)  # of the last hit on each carrier
    period_s: float = USUAL_PERIOD_S
    hold_s: float = _HOLD_S
    pause_s: float = 0.0  # the longest so far between two hits
    told: tuple[str, str] | None = None  # the kind and severity that were last reported
    reviewed_s: float = -math.inf

    @property
    def last_s(self) -> float:
        return max(self.ends_s.values())


class Incidents:
    def __init__(self) -> None:
        self._episode: _Episode | None = None
        self._number = 0

    def add(self, carrier: object, finding: Finding, now_s: float) -> list[Event]:
        """Returns an alarm if this opens an episode, or an update if the jammer has changed."""
        if not finding.hits:
            if self._episode:
                self._episode.ends_s[carrier] = finding.end_s
            return []
        period_s = finding.hits[0].observation.period_s or USUAL_PERIOD_S
        if self._episode is None:
            self._number += 1
            # It came on at some time since the SSB before.
            start_s = max(finding.start_s - period_s / 2, 0.0)
            self._episode = _Episode(start_s, Evidence(start_s))
        episode = self._episode
        for hit in finding.hits:
            episode.evidence.add(hit)
        episode.pause_s = max(
            episode.pause_s, finding.end_s - episode.ends_s.get(carrier, math.inf)
        )
        episode.ends_s[carrier], episode.period_s = finding.end_s, period_s
        hold_s = _INTERMITTENT_HOLD_S if episode.evidence.intermittent else _HOLD_S
        episode.hold_s = max(hold_s, 2.5 * period_s)
        return self._review(episode, now_s) if now_s >= episode.reviewed_s + _REVIEW_S else []

    def _review(self, episode: _Episode, now_s: float) -> list[Event]:
        latest, told = episode.evidence.latest(now_s), episode.told
        episode.told, episode.reviewed_s = (latest.phase.kind, latest.severity), now_s
        if episode.told == told:
            return []
        what = latest.phase.kind, latest.phase.sjr_db, cells_hit([latest])
        report = Update if told else Alarm
        return [report(episode.start_s, now_s, *what, self._number, latest.severity)]

    def tick(self, now_s: float, final: bool = False) -> list[Event]:
        """Close the episode if it is over, or if watching is."""
        episode = self._episode
        if episode is None or not (final or now_s > episode.last_s + episode.hold_s):
            return []
        self._episode = None
        cut_short = now_s < episode.last_s + episode.period_s / 2 + max(
            episode.pause_s, episode.period_s
        )
        end_s = now_s if cut_short else episode.last_s + episode.period_s / 2
        summaries = episode.evidence.summaries(end_s)
        worst = max(summaries, key=lambda summary: summary.rank)
        low_hz, high_hz = span_hz(summaries)
        return [
            Incident(
                start_s=episode.start_s,
                end_s=end_s,
                kind=worst.phase.kind,
                sjr_db=worst.phase.sjr_db,
                cells=cells_hit(summaries),
                low_hz=low_hz,
                high_hz=high_hz,
                pbch_ok=worst.pbch_ok,
                number=self._number,
                pictures=episode.evidence.pictures(summaries.index(worst)),
                severity=worst.severity,
                phases=tuple(summary.phase for summary in summaries),
                cut_short=cut_short,
            )
        ]
