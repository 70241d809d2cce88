"""How weak or jammed an SSB is found in one window of 20 ms, and how often noise passes for one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.inputs import EMPTY, PERIOD_S, noise
from benchmarks.timing import Row
from nrwatch.nr.numerology import SSB_SUBCARRIERS
from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.types import Samples
from nrwatch.sim import RE_POWER, Cell, Simulation

SEARCH = SearchConfig(EMPTY.rate_hz, EMPTY.frequency_hz, 15_000, ssb_offset_hz=0, max_cfo_hz=15e3)
_WINDOW = round(PERIOD_S * EMPTY.rate_hz)


def _receive(samples: Samples) -> list[Observation]:
    receiver = Receiver(SEARCH)
    return receiver.push(samples) + receiver.flush()


def _tone(above_db: float, rng: np.random.Generator) -> Samples:
    """Over the power of the SSB's fullest symbol, and somewhere in the band of the PSS and SSS."""
    power = SSB_SUBCARRIERS * RE_POWER * 10 ** (above_db / 10)
    turns = rng.uniform(-64, 63) * 15e3 / EMPTY.rate_hz * np.arange(_WINDOW) + rng.random()
    return (np.sqrt(power) * np.exp(2j * np.pi * turns)).astype(np.complex64)


def _trials(count: int, snr_db: float, tone_db: float | None) -> Iterator[tuple[bool, bool]]:
    """Whether the cell, and no other, was found, and whether its PBCH decoded."""
    rng = np.random.default_rng([count, round(100 + snr_db)])
    for _ in range(count):
        cell = Cell(
            pci=int(rng.integers(1008)),
            beams=(int(rng.integers(4)),),
            delay_s=rng.uniform(0, 17.5e-3),
            cfo_hz=rng.uniform(-15e3, 15e3),
            first_sfn=2 * int(rng.integers(512)),
            traffic=0,
        )
        simulation = Simulation(replace(EMPTY, cells=(cell,), snr_db=None))
        (ssb,) = simulation.ssbs(0, _WINDOW)
        samples = noise(replace(EMPTY, snr_db=snr_db), _WINDOW, rng)
        start, length = int(ssb.sample) - 100, 4600
        samples[start : start + length] += simulation.render(start, length)
        if tone_db is not None:
            samples += _tone(tone_db, rng)
        seen = _receive(samples)
        right = {o.pci for o in seen} == {cell.pci}
        yield right, right and any(o.mib is not None for o in seen)


def run(quick: bool) -> list[Row]:
    count, windows = (50, 100) if quick else (300, 3000)
    rows = []
    for what, snr_db, tone_db, column in (
        ("Right PCI at -7 dB", -7, None, 0),
        ("Right PCI at 10 dB, under a tone 20 dB up", 10, 20, 0),
        ("PBCH CRC passes at -4 dB", -4, None, 1),
    ):
        passed = sum(trial[column] for trial in _trials(count, snr_db, tone_db))
        rows.append(Row(what, "Python", f"{count} SSBs", 100 * passed / count, "%"))
    rng = np.random.default_rng(0)
    false = sum(len({o.pci for o in _receive(noise(EMPTY, _WINDOW, rng))}) for _ in range(windows))
    return [*rows, Row("False cells in noise", "Python", f"{windows} windows", false, "cells")]
