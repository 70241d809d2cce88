"""What the monitor knows, in bounded memory. The flowgraph writes it and Qt's thread reads it."""

import math
import threading
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import BeamKey, beam_key
from nrwatch.detection.events import Event, Gap, Incident, OpenIncident, State, Verdict
from nrwatch.receiver.continuity import RETUNINGS

Status = State | Literal["no input"]

HISTORY_S = 20.0
BIN_S = 0.05
STALE_S = 0.5  # of wall time without a sample, after which nothing is vouched for
MAX_BEAMS = 32
MAX_INCIDENTS = 100
_FADE_S = 0.2  # a beam that is missed for less is not lost
_SMOOTHING = 0.25  # the newest SSB's weight: one residual alone is mostly speckle
_SPEED_S = 3.0


@dataclass(frozen=True, slots=True)
class BeamView:
    """A beam's latest SSB, and what is remembered from the last time it was not lost."""

    latest: Verdict
    state: State
    seen_s: float
    signal_power: float
    residual_power: NDArray[np.float32]  # (4, 240), smoothed

    def state_at(self, time_s: float) -> State:
        patience_s = _FADE_S + 2 * self.latest.observation.period_s
        return self.state if time_s - self.seen_s < patience_s else "lost"


@dataclass(frozen=True, slots=True)
class Snapshot:
    status: Status
    detail: str
    time_s: float
    speed: float  # stream seconds per second
    threshold: float
    beams: tuple[BeamView, ...]
    scores: tuple[tuple[int, float], ...]  # the number of a bin of BIN_S, and its highest score
    incidents: tuple[OpenIncident | Incident, ...]
    incident_count: int


class Board:
    """`wall_s` is any monotonic clock, the same in every call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._beams: dict[BeamKey, BeamView] = {}
        self._scores: deque[tuple[int, float]] = deque(maxlen=round(HISTORY_S / BIN_S))
        self._incidents: deque[OpenIncident | Incident] = deque(maxlen=MAX_INCIDENTS)
        self._incident_count = 0
        self._pace: deque[tuple[float, float]] = deque()  # wall time and stream time
        self._time_s = self._threshold = 0.0
        self._heard = self._ended = False

    def add(self, events: Iterable[Event]) -> None:
        with self._lock:
            for event in events:
                if isinstance(event, Verdict):
                    self._add_verdict(event)
                elif isinstance(event, Gap) and event.cause in RETUNINGS:
                    self._beams.clear()
                elif isinstance(event, OpenIncident | Incident):
                    if self._alarm():
                        self._incidents.pop()
                    else:
                        self._incident_count += 1
                    self._incidents.append(event)

    def advance(self, time_s: float, heard: bool, threshold: float, wall_s: float) -> None:
        """The stream has come to `time_s`. `heard` is whether it has been more than a constant."""
        with self._lock:
            self._heard, self._threshold = heard, threshold
            if time_s > self._time_s:
                self._time_s = time_s
                self._pace.append((wall_s, time_s))
                while wall_s - self._pace[0][0] > _SPEED_S:
                    self._pace.popleft()

    def end(self) -> None:
        self._ended = True

    def snapshot(self, wall_s: float) -> Snapshot:
        with self._lock:
            beams = tuple(self._beams[key] for key in sorted(self._beams))
            status, detail = self._status(beams, wall_s)
            speed = 0.0
            if status != "no input" and (span_s := self._pace[-1][0] - self._pace[0][0]):
                speed = (self._time_s - self._pace[0][1]) / span_s
            return Snapshot(
                status,
                detail,
                self._time_s,
                speed,
                self._threshold,
                beams,
                tuple(self._scores),
                tuple(self._incidents),
                self._incident_count,
            )

    def _alarm(self) -> OpenIncident | None:
        last = self._incidents[-1] if self._incidents else None
        return last if isinstance(last, OpenIncident) else None

    def _status(self, beams: tuple[BeamView, ...], wall_s: float) -> tuple[Status, str]:
        if self._ended:
            return "no input", "The stream has ended"
        if not self._pace:
            return "no input", "Waiting for samples"
        if (idle_s := wall_s - self._pace[-1][0]) > STALE_S:
            return "no input", f"No samples for {idle_s:.0f} s"
        newest = max((b.latest.observation for b in beams), key=lambda o: o.time_s, default=None)
        if not self._heard or (newest and (not newest.noise_power > 0 or newest.clipped == 1)):
            return "no input", "The samples are constant"
        if alarm := self._alarm():
            kind = alarm.kind.replace("_", " ")
            return "jammed", f"{alarm.severity.capitalize()}: {kind}, since {alarm.start_s:.1f} s"
        states = [beam.state_at(self._time_s) for beam in beams]
        if "jammed" in states:
            return "jammed", "Not yet an incident"
        clear, unsure = states.count("clear"), states.count("unsure")
        if unsure > clear:
            return "unsure", f"{unsure} of {len(states)} beams are raised, and not explained"
        if clear:
            present = (b for b, state in zip(beams, states, strict=True) if state == "clear")
            excuse = next((f", but for {b.latest.reason}" for b in present if b.latest.reason), "")
            return "clear", f"{clear} of {len(states)} beams match their baseline{excuse}"
        if "learning" in states:
            return "learning", "Measuring the baseline"
        return "lost", "The SSBs have gone" if beams else "No cell found yet: searching"

    def _add_verdict(self, verdict: Verdict) -> None:
        o = verdict.observation
        power = np.abs(o.residual) ** 2
        old = self._beams.pop(beam_key(o), None) or BeamView(verdict, "lost", -math.inf, 0, power)
        lost = verdict.verdict == "lost"
        self._beams[beam_key(o)] = BeamView(
            verdict,
            old.state if lost else verdict.verdict,
            old.seen_s if lost else o.time_s,
            o.signal_power if o.found else old.signal_power,
            old.residual_power + _SMOOTHING * (np.nan_to_num(power) - old.residual_power),
        )
        if len(self._beams) > MAX_BEAMS:
            del self._beams[next(iter(self._beams))]  # the stalest
        if verdict.verdict in ("clear", "unsure", "jammed"):
            number, score = int(o.time_s / BIN_S), verdict.score
            if self._scores and self._scores[-1][0] >= number:
                number, before = self._scores.pop()
                score = max(score, before)
            self._scores.append((number, score))
