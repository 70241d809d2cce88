"""Simulated cells, channels, jammers and radios. Any stretch of a scene renders on its own."""

from nrwatch.sim.cell import Cell, Ssb
from nrwatch.sim.channel import Channel
from nrwatch.sim.downlink import Downlink
from nrwatch.sim.draws import BENIGN, add_benign, random_benign, random_jammer, random_site
from nrwatch.sim.frontend import Agc, Frontend
from nrwatch.sim.jammers import KINDS, Jammer, Target
from nrwatch.sim.machinery import Machinery
from nrwatch.sim.noise import Reference, add_awgn
from nrwatch.sim.recording import Recording, Underlay
from nrwatch.sim.scene import RE_POWER, Scene, Silence, Simulation
from nrwatch.sim.timeline import Break
from nrwatch.sim.waveforms import add_jammer

__all__ = [
    "BENIGN",
    "KINDS",
    "RE_POWER",
    "Agc",
    "Break",
    "Cell",
    "Channel",
    "Downlink",
    "Frontend",
    "Jammer",
    "Machinery",
    "Recording",
    "Reference",
    "Scene",
    "Silence",
    "Simulation",
    "Ssb",
    "Target",
    "Underlay",
    "add_awgn",
    "add_benign",
    "add_jammer",
    "random_benign",
    "random_jammer",
    "random_site",
]
