"""Simulated cells, channels and jammers. Any stretch of a scene can be rendered on its own."""

from nrwatch.sim.cell import Cell, Ssb
from nrwatch.sim.channel import Channel
from nrwatch.sim.jammers import Jammer, add_jammer
from nrwatch.sim.noise import Reference, add_awgn
from nrwatch.sim.recording import Recording
from nrwatch.sim.scene import RE_POWER, Scene, Simulation

__all__ = [
    "RE_POWER",
    "Cell",
    "Channel",
    "Jammer",
    "Recording",
    "Reference",
    "Scene",
    "Simulation",
    "Ssb",
    "add_awgn",
    "add_jammer",
]
