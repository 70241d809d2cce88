from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.detection.beam import Beam
from nrwatch.detection.level import Level
from nrwatch.detection.standing import Standing
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.sim import Jammer, Scene
from nrwatch.training.observe import observe


def test_the_baseline_keeps_its_scale_for_minutes():
    (ssb,) = observe(Scene(3.84e6), 0.02)
    rng, beam, ratios = np.random.default_rng(0), Beam(1.0), []
    deviation = np.sqrt(ssb.noise_power * NOISE_SHARE / 2, dtype=np.float32)
    for n in range(6000):
        noise = rng.standard_normal((4, 480), np.float32).view(np.complex64) * deviation
        reading = beam.read(replace(ssb, residual=noise, time_s=0.02 * n, period_s=0.02))
        ratios.append(reading.comparison.ratio if reading.comparison else 1.0)
    assert np.median(beam.baseline.colour / NOISE_SHARE) == pytest.approx(1, abs=0.03)
    assert reading.comparison.expected == pytest.approx(1, abs=0.1)
    assert np.mean(ratios[-1000:]) == pytest.approx(1, abs=0.01)


@given(st.floats(0, 6.3), st.floats(0.05, 0.3), st.integers(0, 2**32 - 1))
def test_a_steady_floor_under_slow_fading_is_learnt_closely(phase, speed, seed):
    rng, level = np.random.default_rng(seed), Level(0.75, 0.15, 1.0, 0.08, count=2)
    for signal in 1.3 + 1.2 * np.sin(phase + speed * np.arange(50)):
        level.update(signal, 0.9 * (1 + 0.035 * rng.standard_normal()), 0.02)
    expected, deviation = level.expect(1.0)
    assert abs(expected - 0.9) < 0.07
    assert deviation < 0.08


def spoilt_beam():
    """A beam that took a jammer for its floor, and the site for an unsteady one."""
    ssbs = list(observe(Scene(3.84e6, jammers=(Jammer("tone", 17, ((2, 9),)),)), 2.2))
    beam = Beam(1.0)
    for ssb in ssbs[:55]:
        beam.read(ssb)
    beam.baseline.level.spread = 0.6**2
    return beam, ssbs


def test_a_floor_learnt_too_high_comes_down_quickly():
    beam, ssbs = spoilt_beam()
    beam.baseline.level.scale(2.0)
    comparison = [beam.read(ssb).comparison for ssb in ssbs[55:70]][-1]
    assert comparison.ratio == pytest.approx(1, abs=0.15)
    assert comparison.level_std < 0.4


def test_an_unsteady_level_does_not_excuse_a_tone():
    beam, ssbs = spoilt_beam()
    assert [beam.read(ssb).standing for ssb in ssbs[100:]][-1] is Standing.PLAIN
