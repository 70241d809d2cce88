from dataclasses import replace

import numpy as np
import py3gpp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nrwatch.sim import (
    BENIGN,
    Break,
    Cell,
    Frontend,
    Jammer,
    Scene,
    Silence,
    Simulation,
    random_benign,
    random_site,
)
from sim.demodulator import grids_at

RATE = 4.8e6
SCENE = Scene(RATE, 632.55e6, (Cell(11),), snr_db=30)
TONE = Scene(RATE, cells=(), snr_db=None, jammers=(Jammer("tone", tones=(150,)),))


def render(scene, count=48000, start=0, **frontend):
    return Simulation(replace(scene, frontend=Frontend(**frontend))).render(start, count)


def decibels(values):
    return 10 * np.log10(np.mean(np.abs(values) ** 2))


def test_gain_steps_scale_cell_noise_and_jammer_alike():
    scene = replace(SCENE, jammers=(Jammer(sjr_db=20),))
    ratio = render(scene, gain_steps=((0.006, -40), (0.002, 20))) / render(scene)
    np.testing.assert_allclose(ratio, np.repeat([1, 10, 0.1], [9600, 19200, 19200]), rtol=1e-5)


def test_only_the_noise_drifts():
    quiet = replace(SCENE, cells=())
    noise = render(quiet, drift_db=1, drift_period_s=0.01)
    assert np.ptp(20 * np.log10(abs(noise / render(quiet)))) == pytest.approx(1, abs=0.001)
    cell = render(SCENE, drift_db=1, drift_period_s=0.01) - noise
    np.testing.assert_allclose(cell, render(replace(SCENE, snr_db=None)), atol=1e-7)


def test_spurs_have_their_level_per_resource_element():
    samples = render(replace(TONE, jammers=()), spurs=((0, 20), (-45e3, 6)))
    grid = grids_at(samples, Simulation(SCENE).ssbs(0, 48000), RATE)[0]
    assert [decibels(grid[:, k]) for k in (120, 117)] == pytest.approx([20, 6], abs=0.01)


def test_iq_imbalance_gives_the_textbook_image():
    spectrum = abs(np.fft.fft(render(TONE, 320, iq_gain_db=0.5, iq_phase_deg=3))) ** 2
    gain, cosine = 10 ** (0.5 / 20), np.cos(np.radians(3))
    image = (1 + gain**2 - 2 * gain * cosine) / (1 + gain**2 + 2 * gain * cosine)
    assert spectrum[-30] / spectrum[30] == pytest.approx(image, rel=1e-3)


def test_phase_noise_has_its_level_and_bandwidth():
    phase = np.angle(render(TONE, phase_noise_deg=2, loop_bandwidth_hz=20e3) / render(TONE))
    assert np.degrees(phase.std()) == pytest.approx(2, rel=0.1)
    spectrum = abs(np.fft.rfft(phase)) ** 2  # 100 Hz a bin
    assert spectrum[:200].sum() / spectrum.sum() == pytest.approx(0.5, abs=0.08)


def test_the_converter_rounds_and_clips():
    ideal = render(SCENE, gain_db=38).view(np.float32)
    assert np.mean(abs(ideal) > 1) > 0.01
    clipped = render(SCENE, gain_db=38, clip=True).view(np.float32)
    np.testing.assert_array_equal(clipped, ideal.clip(-1, 1))
    codes = 128 * render(SCENE, gain_db=38, bits=8).view(np.float32)
    assert set(codes.tolist()) == set(range(-128, 128))
    assert abs(codes - 128 * ideal)[abs(ideal) < 0.99].max() <= 0.5


def test_drops_and_repeats_cut_the_same_stream():
    whole = render(SCENE)
    dropped = render(replace(SCENE, breaks=(Break(0.001, 0.002),)), 38400)
    np.testing.assert_allclose(dropped, np.delete(whole, slice(4800, 14400)), atol=1e-7)
    looped = render(replace(SCENE, repeat_s=0.0025))
    np.testing.assert_allclose(looped, np.tile(whole[:12000], 4), atol=1e-7)


@pytest.mark.parametrize(
    ("changes", "sfns"),
    [
        ({"breaks": (Break(0.01, 0.0033), Break(0.0369, 0.001))}, [0, 2, 6, 8, 10]),
        ({"breaks": (Break(0.01, 0.001, 150e3), Break(0.05, 0, 9e6))}, [0, 2, 4]),
        ({"repeat_s": 0.0333}, [0, 2] * 3),
        ({"cells": (Cell(11, off_air=((0.01, 0.05),)),)}, [0, 6, 8]),
    ],
)
def test_the_truth_points_at_real_ssbs(changes, sfns):
    simulation = Simulation(replace(SCENE, **changes))
    ssbs = simulation.ssbs(0, 470_000)
    assert [ssb.sfn for ssb in ssbs] == sfns
    gains = grids_at(simulation.render(0, 480_000), ssbs, RATE)[:, 2, 56:183] * py3gpp.nrSSS(11)
    # The window opens 44/2048 of a symbol early.
    gains *= np.exp(2j * np.pi * np.arange(127) * 44 / 2048)
    assert abs(gains.mean(axis=1)).min() > 0.9


def test_outages_are_silent_and_have_a_cause():
    cell = Cell(traffic=1, off_air=((0.001, 0.002),))
    breaks = (Break(0.005, shift_hz=2e7), Break(0.006, shift_hz=0))
    frontend = Frontend(dead=((0.003, 0.004),))
    simulation = Simulation(replace(SCENE, cells=(cell,), breaks=breaks, frontend=frontend))
    assert simulation.outages(0, 48000) == [
        Silence(0.001, 0.002, "off_air"),
        Silence(0.003, 0.004, "dead_input"),
        Silence(0.005, 0.006, "retuned"),
    ]
    levels = simulation.render(0, 7 * 4800).reshape(7, -1).var(axis=1) / 320e-6
    assert levels[[1, 3, 5]] == pytest.approx([1e-3, 0, 1e-3], rel=0.1)
    assert levels[::2].min() > 0.5


def test_changing_traffic_holds_each_load():
    cell = Cell(traffic=0.5, traffic_hold_s=0.005, period_ms=160)
    samples = render(replace(SCENE, cells=(cell,), snr_db=None), 30 * 24000, start=24000)
    loads = samples.reshape(30, -1).var(axis=1) / 240e-6
    assert set(np.round(2 * loads)) == {0, 1, 2}


@pytest.mark.parametrize("name", BENIGN)
def test_every_condition_changes_the_scene_and_is_repeatable(name):
    def draw(conditions):
        return random_benign(np.random.default_rng(3), 10, conditions)

    assert draw([name]) == draw([name]) != draw([])


def test_a_seed_is_one_site_at_any_snr():
    site = random_site(np.random.default_rng(1))
    assert random_site(np.random.default_rng(1), 0.0) == replace(site, snr_db=0.0)


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), cut=st.integers(0, 40_000))
def test_mixed_conditions_do_not_depend_on_chunking(seed, cut):
    scene = random_benign(np.random.default_rng(seed), 0.01)
    simulation = Simulation(scene)
    whole = simulation.render(0, 40_000)
    parts = np.concatenate([simulation.render(0, cut), simulation.render(cut, 40_000 - cut)])
    differ = abs(parts - whole) > 1e-4 * abs(whole).max()
    assert differ.sum() <= (10 if scene.frontend.bits else 0)  # rounding can tip a code
