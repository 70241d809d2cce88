"""Samples in, SSB observations out: search, tracking and measurement."""

from nrwatch.receiver.acquisition import Acquisition
from nrwatch.receiver.config import Expected, SearchConfig
from nrwatch.receiver.extractor import Extractor
from nrwatch.receiver.receiver import Receiver
from nrwatch.receiver.timing import SchmidlCox, two_halves_metric
from nrwatch.receiver.types import Observation, Sighting
from nrwatch.receiver.window import SampleWindow

__all__ = [
    "Acquisition",
    "Expected",
    "Extractor",
    "Observation",
    "Receiver",
    "SampleWindow",
    "SchmidlCox",
    "SearchConfig",
    "Sighting",
    "two_halves_metric",
]
