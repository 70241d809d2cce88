from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.detection.beam import Beam
from nrwatch.detection.level import Level
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.sim import Scene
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
