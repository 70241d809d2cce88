"""A random simulated site, whose SSBs can be received again and again under any interference."""

import copy
import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from nrwatch.receiver import Extractor, Observation, Sighting
from nrwatch.receiver.snippet import FFT_SIZE
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import BorrowedWindow
from nrwatch.sim import Frontend, Scene, Simulation
from nrwatch.sim.common import amplitude, oscillator
from nrwatch.sim.conditions import add_benign, pick
from nrwatch.sim.draws import random_site
from nrwatch.sim.frontend import Impairments
from nrwatch.training.causes.signals import LENGTH, START, noise

# The share of sites that has each.
_CONDITIONS = {
    "fast_fading": 0.2,
    "deep_fading": 0.1,
    "neighbours": 0.25,
    "windowing": 0.3,
    "noise_drift": 0.1,
    "dc_spike": 0.25,
    "spurs": 0.2,
    "iq_imbalance": 0.15,
    "iq_image": 0.1,
    "phase_noise": 0.2,
    "eight_bit": 0.15,
}
_STILL_SHARE = 0.1  # of sites, whose cell comes down a cable or a clear line of sight
_CROWDED_SHARE = 0.06  # of sites, which have two to six more cells' SSBs on ours
_LIMITED_SHARE = 0.15  # of sites, whose base station limits its peaks
_RADIO_SPAN_S = 20.0  # of the radio's drift and phase noise, from which each SSB takes a moment
_LOST_SINR = 0.2  # below this the search misses an SSB, and it is cut where it was due
_TIMING_STD, _CFO_STD = 0.7, 0.003  # of the tracker, in samples and subcarriers


def _scene(rng: Generator) -> Scene:
    scene = random_site(rng, float(pick(rng, (rng.uniform(0, 40), rng.triangular(0, 20, 40)))))
    cell = scene.cells[0]
    cell = replace(
        cell,
        ssb_offset_hz=pick(rng, (0, int(rng.integers(-24, 25)))) * cell.scs_hz,
        channel=None if rng.random() < _STILL_SHARE else cell.channel,
        evm=rng.uniform(0.02, 0.06) if rng.random() < _LIMITED_SHARE else 0.0,
    )
    scene = replace(scene, rate_hz=float(FFT_SIZE * cell.scs_hz), cells=(cell,))
    conditions = [name for name, share in _CONDITIONS.items() if rng.random() < share]
    for _ in range(int(rng.integers(2, 4)) if rng.random() < _CROWDED_SHARE else 0):
        scene = add_benign(rng, scene, _RADIO_SPAN_S, ["neighbours"])
    return add_benign(rng, scene, _RADIO_SPAN_S, conditions)


class Site:
    """Only the cells are rendered ahead. Each reception has new noise, and passes the radio."""

    def __init__(self, rng: Generator, ssb_count: int) -> None:
        self._rng, self._scene = rng, _scene(rng)
        scene, cell = self._scene, self._scene.cells[0]
        self.scs_hz, self._period_s = cell.scs_hz, cell.period_ms / 1e3
        self.noise_power = scene.reference.re_power / amplitude(scene.snr_db or 0) ** 2
        self._gain = math.sqrt(scene.reference.re_power / scene.antenna_reference.re_power)

        air = Simulation(replace(scene, snr_db=None, frontend=Frontend()))
        period = round(self._period_s * scene.rate_hz)
        ssbs = air.ssbs(period, (ssb_count + 2) * period)
        self._ssbs = [ssb for ssb in ssbs if ssb.pci == cell.pci][:ssb_count]
        self._air = [air.render(round(ssb.sample) - START, LENGTH) for ssb in self._ssbs]
        self._strongest_path = 0.0
        if cell.channel:
            self._strongest_path = cell.channel.delay_spread_s * scene.rate_hz * rng.uniform(0, 1)
        centre_hz = cell.ssb_offset_hz + self._ssbs[0].cfo_hz
        self._to_centre = oscillator(0, LENGTH, centre_hz / scene.rate_hz)
        self._radio = Impairments(scene.frontend, scene.reference, (scene.seed,))
        self._extractor = Extractor(scene.rate_hz, scene.frequency_hz)

    def receive(self, number: int, added: Samples | None = None, power: float = 0) -> Observation:
        """SSB `number`, under `added` at `power` per resource element of the radio's output."""
        rng, scene, ssb = self._rng, self._scene, self._ssbs[number]
        moment = int(rng.integers(round(_RADIO_SPAN_S * scene.rate_hz)))
        samples = noise(rng) * np.float32(math.sqrt(self.noise_power * FFT_SIZE) / self._gain)
        self._radio.drift(samples, moment)
        samples += self._air[number]
        if added is not None:
            samples += added * self._to_centre * np.float32(math.sqrt(power) / self._gain)
        self._radio.apply(samples, moment)

        window = BorrowedWindow()
        window.move(round(ssb.sample) - START, samples)
        sighting = Sighting(
            sample=ssb.sample + rng.normal(self._strongest_path, _TIMING_STD),
            ssb_offset_hz=ssb.ssb_offset_hz,
            cfo_hz=ssb.cfo_hz + rng.normal(0, _CFO_STD) * ssb.scs_hz,
            scs_hz=ssb.scs_hz,
            pci=ssb.pci,
            dmrs_index=ssb.ssb_index,
            found=scene.reference.re_power > _LOST_SINR * (self.noise_power + power),
            sample_std=_TIMING_STD,
            cfo_std_hz=_CFO_STD * ssb.scs_hz,
            period_s=0.0,  # or the receiver would also look outside this stretch
        )
        # What the receiver learns from one row's interference must not show in the next row.
        extractor = self._extractor if added is None else copy.deepcopy(self._extractor)
        return replace(extractor.extract(window, sighting), period_s=self._period_s)
