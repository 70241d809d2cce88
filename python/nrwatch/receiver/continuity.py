"""What a radio says about its stream, and the gaps that follow from it.

Stream time counts only the samples that arrived. A `Clock` ties it to UTC, again after each gap.
"""

from dataclasses import dataclass, field
from typing import Literal

from nrwatch.errors import InputError

Cause = Literal["overflow", "retune", "rate", "dropped"]
RETUNINGS = ("retune", "rate")  # the causes after which the radio hears other air

_SLACK_S = 2e-6  # SigMF's times are rounded to a microsecond
_UTC_S = (1e9, 1e10)  # a clock that reads less counts from power-up, not from 1970
_SAME_RATE = 1e-6  # far less than the tracker follows


@dataclass(frozen=True, slots=True)
class Mark:
    """What is said of one sample, by stream tags or a capture segment. None where nothing is."""

    sample: int
    clock_s: float | None = None  # the radio's own time
    rate_hz: float | None = None
    frequency_hz: float | None = None
    cause: Cause | None = None  # set when samples are known to be missing before this one
    lost_s: float | None = None
    system_s: float | None = None  # this computer's time when the sample came


@dataclass(frozen=True, slots=True)
class Gap:
    """`sample` does not follow on from the one before. `frequency_hz` is the centre from here."""

    time_s: float
    sample: int
    cause: Cause
    lost_s: float | None
    frequency_hz: float | None
    rate_hz: float | None = field(default=None, compare=False)  # from here too


@dataclass(frozen=True, slots=True)
class Clock:
    """Stream time `time_s` is `utc_s` seconds after 1970."""

    time_s: float
    utc_s: float


class Continuity:
    """Follows a stream's rate, frequency and clock through its marks, which come in order."""

    def __init__(self, rate_hz: float, frequency_hz: float | None) -> None:
        self.rate_hz, self.frequency_hz = rate_hz, frequency_hz
        self._origin = (0, 0.0)  # the sample and time from which the rate has held
        self._clock_lead_s: float | None = None  # the radio's clock less stream time
        self._utc_lead_s: float | None = None

    def time_s(self, sample: int) -> float:
        return self._origin[1] + (sample - self._origin[0]) / self.rate_hz

    def follow(self, mark: Mark) -> tuple[Gap | None, Clock | None]:
        time_s = self.time_s(mark.sample)
        cause, lost_s = mark.cause, mark.lost_s
        if mark.clock_s is not None and self._clock_lead_s is not None:
            jump_s = mark.clock_s - time_s - self._clock_lead_s
            if abs(jump_s) > _SLACK_S:
                cause, lost_s = cause or "overflow", jump_s if jump_s > 0 else None
        if mark.frequency_hz and abs(mark.frequency_hz - (self.frequency_hz or 0)) >= 1:
            cause = "retune" if self.frequency_hz or mark.sample else cause
            self.frequency_hz = mark.frequency_hz
        if mark.rate_hz and abs(mark.rate_hz / self.rate_hz - 1) > _SAME_RATE:
            cause, self.rate_hz, self._origin = "rate", mark.rate_hz, (mark.sample, time_s)

        if mark.clock_s is not None:
            self._clock_lead_s = mark.clock_s - time_s
        elif cause and self._clock_lead_s is not None:
            if lost_s is not None:
                self._clock_lead_s += lost_s
            elif mark.cause:
                self._clock_lead_s = None
        tuning = self.frequency_hz, self.rate_hz
        gap = Gap(time_s, mark.sample, cause, lost_s, *tuning) if cause else None
        return gap, self._anchor(mark, time_s, gap)

    def hold_rate(self, mark: Mark, name: str) -> None:
        """Refuse a mark that changes the rate, for `name`, which is built for one."""
        if mark.rate_hz and abs(mark.rate_hz / self.rate_hz - 1) > _SAME_RATE:
            raise InputError(
                f"{name} is set to {self.rate_hz / 1e6:.9g} Msps, but the stream's rx_rate tag "
                f"says {mark.rate_hz / 1e6:.9g}"
            )

    def _anchor(self, mark: Mark, time_s: float, gap: Gap | None) -> Clock | None:
        lead_s = self._utc_lead_s
        if mark.clock_s is not None and _UTC_S[0] < mark.clock_s < _UTC_S[1]:
            lead_s = mark.clock_s - time_s
        elif lead_s is not None and gap and gap.lost_s is not None:
            lead_s += gap.lost_s
        elif mark.system_s is not None and (lead_s is None or mark.cause):
            lead_s = mark.system_s - time_s
        before_s, self._utc_lead_s = self._utc_lead_s, lead_s
        if lead_s is None or (before_s is not None and abs(lead_s - before_s) <= _SLACK_S):
            return None
        return Clock(time_s, time_s + lead_s)
