from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.detection.baseline import first_guess
from nrwatch.detection.fading import Fading, advance
from nrwatch.detection.level import Level
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.sim import Scene
from nrwatch.training.observe import observe


def test_the_baseline_keeps_its_scale_for_minutes():
    (ssb,) = observe(Scene(3.84e6), 0.02)
    rng, baseline, ratios = np.random.default_rng(0), first_guess([ssb], ssb.noise_power), []
    deviation = np.sqrt(ssb.noise_power * NOISE_SHARE / 2, dtype=np.float32)
    for _ in range(6000):
        noise = rng.standard_normal((4, 480), np.float32).view(np.complex64) * deviation
        observation = replace(ssb, residual=noise)
        comparison = baseline.compare(observation)
        baseline.follow(observation, comparison)
        ratios.append(comparison.ratio)
    assert np.median(baseline.colour / NOISE_SHARE) == pytest.approx(1, abs=0.03)
    assert comparison.expected == pytest.approx(1, abs=0.1)
    assert np.mean(ratios[-1000:]) == pytest.approx(1, abs=0.01)


@given(st.floats(0, 6.3), st.floats(0.05, 0.3), st.integers(0, 2**32 - 1))
def test_a_steady_floor_under_slow_fading_is_learnt_closely(phase, speed, seed):
    rng, level = np.random.default_rng(seed), Level(0.75, 0.15, 1.0, 0.08, count=2)
    for signal in 1.3 + 1.2 * np.sin(phase + speed * np.arange(50)):
        level.update(signal, 0.9 * (1 + 0.035 * rng.standard_normal()))
    expected, deviation = level.expect(1.0)
    assert abs(expected - 0.9) < 0.07
    assert deviation < 0.08


@pytest.mark.parametrize("memory", [0.0, 0.7, 0.95])
def test_fading_is_predicted_nearly_as_well_as_by_the_true_model(memory):
    rng, amplitudes = np.random.default_rng(1), [1.0]
    innovation = 0.2 * np.sqrt(1 - memory**2)
    for _ in range(1500):
        amplitudes.append(1 + memory * (amplitudes[-1] - 1) + innovation * rng.standard_normal())
    fading, history, errors = Fading.of(np.square(amplitudes[:1000])), np.ones(4), []
    for count, amplitude in enumerate(amplitudes[800:], 1):
        errors.append(amplitude - fading.predict(history, 0)[0])
        history = advance(history, np.asarray(amplitude), count)
    assert np.std(errors[200:]) == pytest.approx(innovation, rel=0.15)
