"""What the detector reports."""

from dataclasses import dataclass
from typing import Literal

from nrwatch.receiver.continuity import Clock as Clock
from nrwatch.receiver.continuity import Gap as Gap
from nrwatch.receiver.meter import Level as Level
from nrwatch.receiver.types import Observation
from nrwatch.receiver.types import Probe as Probe

State = Literal["learning", "clear", "unsure", "jammed", "lost"]
Severity = Literal["minor", "major", "critical"]
# Why an SSB whose residual was raised is not called jammed.
Reason = Literal["gain", "traffic", "impulse", "distortion"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The judgement of one SSB. A higher score is more suspect."""

    observation: Observation
    score: float
    verdict: State
    reason: Reason | None = None


@dataclass(frozen=True, slots=True)
class CellHit:
    """One cell that an incident touched."""

    pci: int
    ssb_offset_hz: float
    beams: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Pictures:
    """The jammer on one beam, in dB over its usual noise. See `nrwatch.detection.pictures`."""

    pci: int
    ssb_index: int
    ssb_offset_hz: float
    scs_hz: int
    time_s: float  # of the SSB in the spectrogram
    ssbs: int  # how many the grid is the mean of
    low_db: int
    high_db: int
    spectrogram: str
    grid: str


@dataclass(frozen=True, slots=True)
class Phase:
    """A stretch of an incident in which the jammer kept one kind and strength."""

    start_s: float
    end_s: float
    kind: str
    sjr_db: float


@dataclass(frozen=True, slots=True)
class OpenIncident:
    """An incident that goes on. It began at `start_s`, and this is its state at `time_s`."""

    start_s: float
    time_s: float
    kind: str
    sjr_db: float
    cells: tuple[CellHit, ...]
    number: int = 1  # within the run; its incident has the same
    severity: Severity = "minor"


@dataclass(frozen=True, slots=True)
class Alarm(OpenIncident):
    """An incident has opened."""


@dataclass(frozen=True, slots=True)
class Update(OpenIncident):
    """The jammer's kind or severity is no longer what the alarm, or the last update, said."""


@dataclass(frozen=True, slots=True)
class Incident:
    """One episode of jamming, across beams. Frequencies are from the stream's centre."""

    start_s: float
    end_s: float
    kind: str
    sjr_db: float
    cells: tuple[CellHit, ...]
    low_hz: float
    high_hz: float
    pbch_ok: bool  # whether most of the jammed SSBs still decoded
    number: int = 1
    pictures: Pictures | None = None  # None when a false PSS fell only between the SSBs
    severity: Severity = "minor"  # of its worst phase, as are `kind` and `sjr_db`
    phases: tuple[Phase, ...] = ()
    cut_short: bool = False  # whether watching ended before the jamming did


@dataclass(frozen=True, slots=True)
class Outage:
    """A stretch in which the sensor could not see: the cell went quiet, or the input did."""

    start_s: float
    end_s: float
    cause: Literal["cell", "input"]
    pci: int | None = None


@dataclass(frozen=True, slots=True)
class Clipping:
    """A stretch in which the radio was overdriven. `share` is the most values at full scale."""

    start_s: float
    end_s: float
    share: float


Event = Verdict | Alarm | Update | Incident | Outage | Clipping | Gap | Clock | Level | Probe
