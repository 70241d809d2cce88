from dataclasses import replace

import numpy as np
import py3gpp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.sim import KINDS, Cell, Jammer, Scene, Simulation, random_jammer
from sim.demodulator import grids_at

# The cell is too faint to count, but the jammers still aim at it.
CELL = Cell(7, beams=(0, 1), period_ms=5, ssb_offset_hz=3e5, cfo_hz=2e3, power_db=-150, traffic=0)
SCENE = Scene(4.8e6, 632.55e6, (CELL,), snr_db=None)


def grids(jammer, count=40, scene=SCENE):
    simulation = Simulation(replace(scene, jammers=(jammer,)))
    cuts = []
    for ssb in simulation.ssbs(0, round(count * 2.5e-3 * scene.rate_hz)):
        start = int(ssb.sample)
        moved = replace(ssb, sample=ssb.sample - start)
        cuts.extend(grids_at(simulation.render(start, 1500), [moved], scene.rate_hz))
    return np.array(cuts)


def powers(jammer):
    return np.mean(abs(grids(jammer)) ** 2, axis=0)


@pytest.mark.parametrize(
    "jammer",
    [
        *(Jammer(kind) for kind in KINDS),
        Jammer("partial_band", band=(0, 24)),
        Jammer("tone", tones=(238.5,)),
        Jammer("sweep", band=(-100, 400), period_s=20.3e-6),
        Jammer("sweep", band=(-60, 300), period_s=1.618e-3),
        Jammer("pulsed", duty=0.1, period_s=0.618e-3),
        *(Jammer("gated", part=part) for part in ("pss", "sss", "pbch")),
        Jammer("ofdm", aligned=False, order=4),
    ],
    ids=lambda jammer: f"{jammer.kind}{jammer.settings}",
)
@pytest.mark.parametrize("scale", [1, 2], ids=["15kHz", "30kHz"])
def test_sjr_is_the_mean_over_the_whole_grid(jammer, scale):
    scene = replace(SCENE, rate_hz=scale * 4.8e6, cells=(replace(CELL, scs_hz=scale * 15000),))
    count = 300 if jammer.kind in ("sweep", "pulsed") else 40
    power = np.mean(abs(grids(replace(jammer, sjr_db=13), count, scene)) ** 2)
    assert -10 * np.log10(power) == pytest.approx(13, abs=0.3)


def test_bands_and_tones_lie_where_they_are_put():
    band = powers(Jammer("partial_band", band=(100, 160)))
    assert band[:, 100:160].sum() > 0.98 * band.sum()
    tones = powers(Jammer("multi_tone", tones=(10, 200.5))).mean(axis=0) / 120
    assert tones[[10, 200, 201]] == pytest.approx([1, 4 / np.pi**2, 4 / np.pi**2], abs=0.02)


def test_a_slow_sweep_climbs_at_its_rate():
    peaks = abs(grids(Jammer("sweep", period_s=4.1e-3))).argmax(axis=2)
    assert np.median(np.diff(peaks)) == pytest.approx(240 * 71.35e-6 / 4.1e-3, abs=1)


def test_pulses_keep_their_period_and_duty():
    jammer = Jammer("pulsed", duty=0.25, period_s=1e-4)
    on = Simulation(replace(SCENE, cells=(), jammers=(jammer,))).render(0, 48000) != 0
    assert on.mean() == pytest.approx(0.25, abs=0.003)
    assert set(np.diff(np.flatnonzero(on[1:] & ~on[:-1]))) == {480}


@pytest.mark.parametrize(
    ("part", "indices"),
    [
        ("pss", py3gpp.nrPSSIndices()),
        ("sss", py3gpp.nrSSSIndices()),
        ("pbch", np.r_[py3gpp.nrPBCHIndices(7), py3gpp.nrPBCHDMRSIndices(7)]),
    ],
)
def test_gated_noise_covers_its_part_alone(part, indices):
    power = powers(Jammer("gated", part=part)).ravel()
    assert power[indices].sum() > 0.98 * power.sum()
    assert power[indices].min() > 0.3 * power[indices].mean()


def test_ofdm_keeps_its_constellation_only_when_aligned():
    assert abs(grids(Jammer("ofdm", order=4))).std() < 0.01
    assert abs(grids(Jammer("ofdm", order=4, aligned=False))).std() > 0.2


@pytest.mark.parametrize(("n_id_2", "sent"), [(None, 7 % 3), (2, 2)])
def test_a_false_pss_is_that_sequence_at_a_random_phase(n_id_2, sent):
    symbols = grids(Jammer("false_pss", n_id_2=n_id_2))[:, 0, 56:183]
    peaks = abs(np.fft.ifft(symbols * py3gpp.nrPSS(sent), 1024)).max(axis=1) * 1024 / 127
    assert peaks == pytest.approx(np.sqrt(960 / 127), rel=0.02)
    assert abs(np.mean(symbols[:, 0] / abs(symbols[:, 0]))) < 0.5


def test_a_false_pss_elsewhere_misses_the_ssb():
    jammer = Jammer("false_pss", delay_s=3e-3)
    simulation = Simulation(replace(SCENE, jammers=(jammer,)))
    hit = np.flatnonzero(abs(simulation.render(0, 16000)) > 1e-6)
    begins = simulation.ssbs(0, 1000)[0].sample + 3e-3 * SCENE.rate_hz
    assert (hit[0], hit[-1]) == pytest.approx((begins, begins + 342.5), abs=1.5)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=8)
@given(seed=st.integers(0, 99), start=st.sampled_from([0, 24000 << 19]), cut=st.integers(0, 4500))
def test_jammers_do_not_depend_on_chunking(kind, seed, start, cut):
    jammer = random_jammer(np.random.default_rng(seed), kind, 0.0)
    simulation = Simulation(replace(SCENE, jammers=(jammer,)))
    parts = [simulation.render(start, cut), simulation.render(start + cut, 4500 - cut)]
    assert abs(np.concatenate(parts) - simulation.render(start, 4500)).max() < 1e-6


@pytest.mark.parametrize(
    "setting",
    [{"band": (50, 40)}, {"tones": (240,)}, {"duty": 0}, {"part": "dmrs"}, {"period_s": 1}],
)
def test_impossible_settings_are_refused(setting):
    with pytest.raises(InputError):
        Jammer(**setting)
