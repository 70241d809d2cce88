"""Observations in, verdicts and incidents out."""

from nrwatch.detection.detector import Detector, DetectorConfig
from nrwatch.detection.events import (
    Alarm,
    CellHit,
    Clipping,
    Event,
    Incident,
    Outage,
    Phase,
    Update,
    Verdict,
)

__all__ = [
    "Alarm",
    "CellHit",
    "Clipping",
    "Detector",
    "DetectorConfig",
    "Event",
    "Incident",
    "Outage",
    "Phase",
    "Update",
    "Verdict",
]
