"""The receiver on simulated cells, held against the simulator's truth."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Cell, Channel, Jammer, Scene, Simulation
from nrwatch.training.observe import hinted, observe


def receive(samples, config, chunk=1 << 18):
    receiver = Receiver(config)
    chunks = (samples[i : i + chunk] for i in range(0, len(samples), chunk))
    return [o for part in chunks for o in receiver.push(part)] + receiver.flush()


def assert_each_once(observations, truth, rate_hz):
    assert len(observations) == len(truth)
    for got, sent in zip(
        sorted(observations, key=lambda o: (o.pci, o.sample)),
        sorted(truth, key=lambda s: (s.pci, s.sample)),
        strict=True,
    ):
        assert got.found
        assert (got.pci, got.ssb_index, got.scs_hz) == (sent.pci, sent.ssb_index, sent.scs_hz)
        assert (got.mib.sfn, got.mib.half_frame) == (sent.sfn, sent.half_frame)
        assert got.sample == pytest.approx(sent.sample, abs=1e-6 * rate_hz)
        assert got.ssb_offset_hz == pytest.approx(sent.ssb_offset_hz)
        assert got.cfo_hz == pytest.approx(sent.cfo_hz, abs=0.03 * sent.scs_hz)


@pytest.mark.parametrize("ppm", [-20, 20])
@pytest.mark.parametrize(
    ("rate_hz", "frequency_hz", "cell"),
    [
        (7.68e6, 632e6, Cell(pci=17, ssb_offset_hz=0.55e6)),
        (11.52e6, 3600e6, Cell(pci=1007, scs_hz=30000, ssb_offset_hz=-0.96e6)),
    ],
)
def test_four_beams_at_20_ppm_each_come_once_up_to_the_last_sample(
    rate_hz, frequency_hz, cell, ppm
):
    cell = replace(cell, beams=(0, 1, 2, 3), delay_s=4.5e-3)  # bursts straddle the slices
    simulation = Simulation(Scene(rate_hz, frequency_hz, (cell,), 15, ppm))
    truth = simulation.ssbs(0, round(0.31 * rate_hz))
    end = int(np.ceil(truth[-1].sample + 4 * 137 / 128 * rate_hz / cell.scs_hz))
    config = SearchConfig(rate_hz, frequency_hz)
    assert_each_once(receive(simulation.render(0, end), config, 100_003), truth, rate_hz)


@pytest.mark.parametrize("rate_hz", [3.7e6, 15.36e6, 19.5e6, 20e6, 25e6 / 3, 184.32e6])
def test_any_rate_measures_true(rate_hz):
    offset_hz = 15e3 * round(0.6 * (rate_hz - 3.7e6) / 2 / 15e3)
    cell = Cell(pci=301, ssb_offset_hz=offset_hz, cfo_hz=4321, period_ms=5)
    simulation = Simulation(Scene(rate_hz, cells=(cell,), snr_db=30))
    count = round(0.012 * rate_hz)
    got = receive(simulation.render(0, count), SearchConfig(rate_hz, ssb_offset_hz=offset_hz))
    assert_each_once(got, simulation.ssbs(0, count), rate_hz)
    for observation in got:
        assert observation.snr_db == pytest.approx(30, abs=0.7)
        assert observation.signal_power == pytest.approx(1e-6, rel=0.03)


@pytest.mark.parametrize("period_ms", [5, 10, 20, 40, 80, 160])
@pytest.mark.parametrize(("case", "l_max"), [("A", 4), ("B", 8), ("C", 8)])
def test_periods_and_cases(period_ms, case, l_max):
    scs_hz = 15000 if case == "A" else 30000
    cell = Cell(5, scs_hz, case, l_max, (1, l_max - 1), period_ms=period_ms, uplink_db=20)
    scene = Scene(512 * scs_hz, cells=(cell,), clock_ppm=20)
    duration_s = 5 * period_ms / 1e3 + 0.004
    got = list(observe(scene, duration_s))
    truth = Simulation(scene).ssbs(0, round((duration_s - 0.005) * scene.rate_hz))
    assert_each_once(got, truth, scene.rate_hz)
    assert got[-1].period_s == pytest.approx(period_ms / 1e3)


def test_several_carriers_and_cells():
    cells = (
        Cell(pci=10, ssb_offset_hz=-4.25e6, resource_blocks=24),
        Cell(pci=13, ssb_offset_hz=-4.25e6, traffic=0, power_db=-2),  # on top, with the same PSS
        Cell(pci=900, scs_hz=30000, ssb_offset_hz=2.95e6, resource_blocks=20, period_ms=10),
    )
    simulation = Simulation(Scene(15.36e6, 632e6, cells))
    count = round(0.05 * 15.36e6)
    got = receive(simulation.render(0, count), SearchConfig(15.36e6, 632e6))
    assert_each_once(got, simulation.ssbs(0, count), 15.36e6)


def test_a_buried_ssb_is_still_cut_where_it_is():
    jammer = Jammer("barrage", -30, ((0.5, 2.5),))
    cell = Cell(channel=Channel("TDL-D", 30e-9, 10))
    scene = Scene(3.84e6, 632e6, (cell,), 20, -20, (jammer,))
    got, truth = list(observe(scene, 3)), Simulation(scene).ssbs(0, round(2.99 * 3.84e6))
    assert [o.found for o in got] == [not 0.5 <= s.sample / 3.84e6 < 2.5 for s in truth]
    np.testing.assert_allclose([o.sample for o in got], [s.sample for s in truth], atol=3.84)


def test_a_jump_in_the_stream_costs_one_ssb_at_most():
    scene = Scene(3.84e6)
    once = Simulation(scene).render(0, 412_345)
    got = receive(np.tile(once, 4), hinted(scene))
    assert sum(o.found for o in got) == 4 * len(Simulation(scene).ssbs(0, len(once)))
    assert sum(not o.found for o in got) <= 3


def test_a_sweep_finds_a_cell_off_the_raster():
    simulation = Simulation(Scene(7.68e6, cells=(Cell(pci=88, ssb_offset_hz=1.235e6),)))
    samples = simulation.render(0, 8000)
    assert receive(samples, SearchConfig(7.68e6)) == []
    got = receive(samples, SearchConfig(7.68e6, sweep=True))
    assert_each_once(got, simulation.ssbs(0, 8000), 7.68e6)


SCENE = Scene(3.84e6, cells=(Cell(beams=(0, 3), period_ms=10, cfo_hz=900),), snr_db=5)
SAMPLES = Simulation(SCENE).render(0, 130_000)


@settings(max_examples=12)
@given(st.integers(97, 140_000), st.floats(-25, 25))
def test_chunking_and_scale_change_nothing(chunk, decades):
    whole = receive(SAMPLES, hinted(SCENE))
    chunked = receive(SAMPLES, hinted(SCENE), chunk)
    scaled = receive(SAMPLES * np.float32(10**decades), hinted(SCENE), chunk)
    assert len(whole) == 8
    for a, b, c in zip(whole, chunked, scaled, strict=True):
        assert (a.sample, a.cfo_hz, a.mib) == (b.sample, b.cfo_hz, b.mib)
        np.testing.assert_array_equal(a.residual, b.residual)
        assert (a.sample, a.mib) == (c.sample, c.mib)
        assert a.snr_db == pytest.approx(c.snr_db, abs=0.01)


def test_noise_and_silence_hold_no_cell():
    samples = Simulation(Scene(3.84e6, cells=(), snr_db=0)).render(0, 400_000)
    samples[100_000:200_000] = 0
    assert receive(samples, SearchConfig(3.84e6)) == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rate_hz": 15.36}, "hertz"),
        ({"rate_hz": float("nan")}, "sample rate"),
        ({"rate_hz": 5e6, "scs_hz": 30000}, "7.2 MHz"),
        ({"rate_hz": 5e6, "ssb_offset_hz": 2e6}, "does not fit"),
        ({"rate_hz": 5e6, "pci": 1008}, "PCI"),
        ({"rate_hz": 5e6, "frequency_hz": 632.55}, "hertz"),
    ],
)
def test_a_bad_configuration_names_its_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        SearchConfig(**fields)
