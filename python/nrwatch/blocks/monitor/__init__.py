"""The Jamming Monitor. It is kept out of `nrwatch.blocks` so that nothing else loads Qt."""

from nrwatch.blocks.monitor.block import JammingMonitor
from nrwatch.blocks.monitor.style import WINDOW_STYLE

__all__ = ["WINDOW_STYLE", "JammingMonitor"]
