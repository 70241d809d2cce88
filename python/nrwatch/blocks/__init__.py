"""GNU Radio blocks: thin wrappers round the receiver, the simulator and the detector."""

import os

# GNU Radio logs to standard output, where our records go. It reads this when first imported.
os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")

from nrwatch.blocks.detector import CaeDetector
from nrwatch.blocks.jammer import AwgnJammer, Jammer
from nrwatch.blocks.receiver import CfoSearch, SchmidlCoxTiming, SsbExtractor, SsbReceiver
from nrwatch.blocks.recorder import SsbRecorder
from nrwatch.blocks.runtime import run
from nrwatch.blocks.sources import CaptureSource, SimulatedCell

__all__ = [
    "AwgnJammer",
    "CaeDetector",
    "CaptureSource",
    "CfoSearch",
    "Jammer",
    "SchmidlCoxTiming",
    "SimulatedCell",
    "SsbExtractor",
    "SsbReceiver",
    "SsbRecorder",
    "run",
]
