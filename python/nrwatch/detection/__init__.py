"""Observations in, verdicts and incidents out."""

from nrwatch.detection.detector import Detector, DetectorConfig
from nrwatch.detection.events import Alarm, CellHit, Event, Incident, Outage, Verdict

__all__ = [
    "Alarm",
    "CellHit",
    "Detector",
    "DetectorConfig",
    "Event",
    "Incident",
    "Outage",
    "Verdict",
]
