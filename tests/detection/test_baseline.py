from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.detection.baseline import Baseline
from nrwatch.receiver.channel import NOISE_SHARE
from nrwatch.sim import Scene
from nrwatch.training.observe import observe


@cache
def ssb():
    return next(observe(Scene(3.84e6), 0.02))


def follow(baseline, powers, seed=0):
    """Learn from white residuals with these (signal, noise) powers. Returns each one's ratio."""
    rng, ratios = np.random.default_rng(seed), []
    for signal, noise in powers:
        white = rng.standard_normal((4, 480), np.float32).view(np.complex64)
        residual = white * np.sqrt(noise * NOISE_SHARE / 2, dtype=np.float32)
        observation = replace(ssb(), residual=residual, signal_power=signal)
        comparison = baseline.compare(observation)
        baseline.follow(observation, comparison)
        ratios.append(comparison.ratio)
    return np.array(ratios)


def test_the_baseline_keeps_its_scale_for_minutes():
    baseline = Baseline.guessed(ssb())
    ratios = follow(baseline, [(ssb().signal_power, ssb().noise_power)] * 6000)
    assert np.median(baseline.colour / NOISE_SHARE) == pytest.approx(1, abs=0.03)
    assert baseline.compare(ssb()).expected == pytest.approx(ssb().noise_power, rel=0.05)
    assert np.mean(ratios[-1000:]) == pytest.approx(1, abs=0.01)


@given(st.floats(-30, 30), st.integers(0, 2**32 - 1))
def test_the_level_follows_a_step_in_gain_within_two_seconds(step_db, seed):
    baseline, powers = Baseline.guessed(ssb()), np.array([ssb().signal_power, ssb().noise_power])
    ratios = follow(baseline, [powers] * 30 + [powers * 10 ** (step_db / 10)] * 100, seed)
    assert ratios[-10:].mean() == pytest.approx(1, abs=0.07)


def test_the_part_that_grows_with_the_cell_is_learnt_under_fading():
    signals = ssb().signal_power * np.random.default_rng(1).exponential(size=2500)
    baseline, noise = Baseline.guessed(ssb()), ssb().signal_power / 1000
    ratios = follow(baseline, zip(signals, noise + 0.002 * signals, strict=True))
    assert (baseline.noise_power, baseline.distortion) == pytest.approx((noise, 0.002), rel=0.15)
    assert np.log(ratios[-100:]).std() < 0.06
