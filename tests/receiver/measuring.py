"""The extractor on simulated SSBs, cut where the simulator says that they are."""

import numpy as np

from nrwatch.receiver import Extractor, SampleWindow, Sighting
from nrwatch.receiver.channel import FREEDOM, energy
from nrwatch.sim import Simulation


def extract(scene, duration_s, spoil=lambda samples: samples):
    """The first cell's observations, once `spoil` has changed the samples, and the extractor."""
    simulation, rate_hz = Simulation(scene), scene.rate_hz
    samples = spoil(simulation.render(0, round(duration_s * rate_hz)))
    sightings = [
        Sighting(
            *(ssb.sample, ssb.ssb_offset_hz, ssb.cfo_hz, ssb.scs_hz, ssb.pci),
            *(ssb.ssb_index + 4 * ssb.half_frame, True, 1.0, 100.0, 0.02),
        )
        for ssb in simulation.ssbs(0, len(samples) - round(1e-3 * rate_hz))
        if ssb.pci == scene.cells[0].pci
    ]
    window, extractor = SampleWindow(rate_hz), Extractor(rate_hz)
    with window.holding(samples):
        return [extractor.extract(window, sighting) for sighting in sightings], extractor


def levels(observations):
    """The power per element of each residual."""
    return np.array([energy(each.residual) / FREEDOM for each in observations])


def errors(observations):
    return np.array([each.doubt_power for each in observations])
