"""Positions that no longer fit in 32 bits."""

import io
import json

import pytest

from nrwatch.detection import Detector
from nrwatch.io.events import Recorder, write_records
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Cell, Scene, Simulation

RATE_HZ = 3.84e6
STEP = 76_800  # 20 ms


class Rendered:
    def __init__(self, simulation, end):
        self.take, self.end = simulation.render, end


@pytest.mark.parametrize("boundary", [2**31, 2**32, 2**40])
def test_positions_stay_exact(boundary):
    simulation = Simulation(Scene(RATE_HZ, cells=(Cell(pci=417, delay_s=12_347 / RATE_HZ),)))
    start = boundary // STEP * STEP - 4 * STEP
    receiver = Receiver(SearchConfig(RATE_HZ, scs_hz=15_000, max_cfo_hz=5e3))
    receiver.resume(start, None)
    stream, found = Rendered(simulation, start), []
    for _ in range(9):
        stream.end += STEP
        found += receiver.read(stream)

    truth = [round(ssb.sample) for ssb in simulation.ssbs(start, stream.end)]
    assert truth[0] < boundary < truth[-1]
    assert [observation.sample for observation in found] == truth

    detector, log = Detector(), io.StringIO()
    events = detector.push(found) + detector.flush(stream.end / RATE_HZ)
    write_records(log, Recorder().records(events))
    records = map(json.loads, log.getvalue().splitlines())
    assert [record["sample"] for record in records if record["type"] == "ssb"] == truth
