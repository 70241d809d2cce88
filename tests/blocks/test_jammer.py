import numpy as np
import pytest

from blocks.harness import playing, stream_of
from nrwatch.blocks import AwgnJammer, Jammer, SimulatedCell
from nrwatch.blocks.streams import StreamStage
from nrwatch.errors import InputError
from nrwatch.sim import KINDS, RE_POWER, Cell, Scene, Simulation
from sim.demodulator import grids_at

RATE = 7.68e6
SCENE = Scene(RATE, snr_db=30)
LENGTH = round(0.04 * RATE)


@pytest.fixture(scope="module")
def clean():
    return Simulation(SCENE).render(0, LENGTH)


def sjr_db(added, re_power=RE_POWER, scs_hz=15_000):
    return 10 * np.log10(re_power / (np.mean(np.abs(added) ** 2) * scs_hz / RATE))


def jammer_tags(tags):
    return [(offset, value["on"]) for offset, key, value in tags if key == "jammer"]


def test_it_follows_its_schedule_at_the_level_of_the_cells_tag(clean):
    jammer = AwgnJammer(RATE, sjr_db=7, schedule=[(0.01, 0.02), (0.03, 9)])
    jammed, tags = stream_of(SimulatedCell(SCENE, 0.04), jammer)
    quarters = (jammed - clean).reshape(4, -1)
    assert abs(quarters[[0, 2]]).max() < 1e-7
    assert sjr_db(quarters[[1, 3]]) == pytest.approx(7, abs=0.05)
    assert jammer_tags(tags) == [(76_800, True), (153_600, False), (230_400, True)]


@pytest.mark.parametrize("offset_hz", [0, 1.2e6])
@pytest.mark.parametrize("length", [LENGTH, 60_000])
def test_without_a_tag_it_measures_the_ssb_and_is_right_from_the_first_sample(length, offset_hz):
    scene = Scene(RATE, cells=(Cell(ssb_offset_hz=offset_hz, delay_s=7e-3),), snr_db=30)
    scaled = Simulation(scene).render(0, length) * np.float32(300)
    jammed, _ = stream_of(playing(scaled, RATE), AwgnJammer(RATE, sjr_db=-3))
    assert sjr_db((jammed - scaled)[:20_000], RE_POWER * 300**2) == pytest.approx(-3, abs=0.3)


def test_the_noise_depends_on_the_seed_and_not_on_the_chunks(clean):
    def jam(seed, size):
        return stream_of(playing(clean, RATE, [size]), AwgnJammer(RATE, seed=seed))[0]

    first = jam(1, LENGTH)
    np.testing.assert_array_equal(first, jam(1, 20_011))
    assert not np.array_equal(first, jam(2, LENGTH))


def test_a_given_power_overrides_the_tag(clean):
    jammer = AwgnJammer(RATE, sjr_db=10, ssb_power=2.0, scs_hz=30_000)
    jammed, _ = stream_of(SimulatedCell(SCENE, 0.04), jammer)
    assert sjr_db(jammed - clean, 2.0, 30_000) == pytest.approx(10, abs=0.05)


def test_it_switches_live_and_tags_the_very_sample():
    jammer = AwgnJammer(RATE, active=False, ssb_power=1.0)

    class Operator(StreamStage):
        def push(self, samples, tags):
            jammer.set_sjr_db(12)
            jammer.set_active(True)
            self.outlet.write(samples.copy(), tags)

    # Longer than all the buffers between the two, so that the switch comes in time.
    silence = np.zeros(3_000_000, np.complex64)
    jammed, tags = stream_of(playing(silence, RATE), jammer, Operator("Operator", RATE))
    [(offset, _, value)] = tags
    assert value == {"on": True, "kind": "barrage", "sjr_db": 12}
    assert offset == np.flatnonzero(jammed)[0] > 0
    assert sjr_db(jammed[offset:], 1.0) == pytest.approx(12, abs=0.1)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_every_kind_finds_the_ssb_and_hits_it_at_the_sjr(kind):
    cell = Cell(5, beams=(0, 2), ssb_offset_hz=1.2e6, period_ms=5, cfo_hz=4e3)
    simulation = Simulation(Scene(RATE, cells=(cell,), snr_db=30))
    clean = simulation.render(0, LENGTH) * np.float32(50)
    jammer = Jammer(RATE, sjr_db=6, kind=kind)
    jammed, tags = stream_of(playing(clean, RATE, [50_021]), jammer)
    grids = grids_at((jammed - clean) / 50, simulation.ssbs(0, LENGTH), RATE)
    assert -10 * np.log10(np.mean(abs(grids) ** 2)) == pytest.approx(6, abs=0.5)
    assert tags[0][2]["kind"] == kind


def test_it_switches_live_to_a_kind_that_locks_to_the_ssb():
    jammer = Jammer(RATE, active=False, settings={"part": "pss"})

    class Operator(StreamStage):
        def push(self, samples, tags):
            jammer.set_kind("gated")
            jammer.set_active(True)
            self.outlet.write(samples.copy(), tags)

    clean = np.tile(Simulation(SCENE).render(0, 153_600), 20)
    jammed, tags = stream_of(playing(clean, RATE), jammer, Operator("Operator", RATE))
    [(offset, _, value)] = tags
    assert value["kind"] == "gated"
    hit = np.flatnonzero(jammed - clean)
    assert offset <= hit[0] < offset + 153_600 + 548 and hit[-1] > 19 * 153_600
    assert set(hit % 153_600) == set(range(1100, 1648))


def test_it_does_not_guess_a_level_when_there_is_no_cell():
    silence = np.zeros(50_000, np.complex64)
    passed, _ = stream_of(playing(silence, RATE), AwgnJammer(RATE, active=False))
    np.testing.assert_array_equal(passed, silence)
    with pytest.raises(InputError, match="found no SSB"):
        stream_of(playing(silence, RATE), AwgnJammer(RATE))
