"""What the filter learns from, and that the network that is fitted is the one that runs."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nrwatch.detection.scorers import Assessor, make_scorer
from nrwatch.models.recurrent import LAGS, Recurrent, supplied_weights
from nrwatch.sim import Jammer, Scene
from nrwatch.sim.frontend import Agc, Frontend
from nrwatch.training.default_filter import Stage, train
from nrwatch.training.filter_fit import Network, fit, loss
from nrwatch.training.filter_rows import draw_rows, listen, measure_scene
from nrwatch.training.filter_scenes import draw_scene
from nrwatch.training.filter_truth import evident_from

SITE = Scene(3.84e6, 632.55e6, snr_db=20, seed=5)
TIMES_S = np.array([0.01, 0.5, 1.5])
NEVER, AT_ONCE = math.inf, -math.inf


@cache
def measured():
    scene = replace(SITE, jammers=(Jammer("barrage", 5, ((0.6, 1.0),)),))
    heard = list(listen(scene, 1.4))
    return measure_scene(np.random.default_rng(0), scene, heard, Assessor(make_scorer()))


def network_with(weights, rows):
    network = Network(rows.inputs.shape[1], rows.regressors.shape[1])
    network.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    return network.eval()


def test_numpy_gives_what_torch_gives_with_the_supplied_weights():
    rows = draw_rows(np.random.default_rng(1), measured(), None)
    inputs, regressors = (each.astype(np.float32) for each in rows[:2])
    with torch.no_grad():
        network = network_with(supplied_weights(), rows)
        odds, levels = network(torch.tensor(inputs)[None], torch.tensor(regressors)[None])
    beliefs = list(map(Recurrent(), inputs, regressors))
    assert np.array([[*b.log_odds, b.since_start] for b in beliefs]) == pytest.approx(
        odds[0].numpy(), abs=1e-3
    )
    assert np.array([b.levels for b in beliefs]) == pytest.approx(levels[0].numpy(), abs=1e-3)


@pytest.mark.parametrize(
    ("jammer", "found_s", "stored", "expected"),
    [
        (Jammer("barrage", 5, ((0.2, 1),)), 0, False, [NEVER, AT_ONCE, NEVER]),
        (Jammer("barrage", 5, ((0, 1),)), 0, False, [1, 1, NEVER]),
        (Jammer("barrage", 5, ((0, 1),)), 0, True, [AT_ONCE, AT_ONCE, NEVER]),
        (Jammer("tone", 0, ((0, 1),)), 0, False, [AT_ONCE, AT_ONCE, NEVER]),
        (Jammer("tone", 15), 0, False, [NEVER] * 3),
        (Jammer("ofdm", -30, ((0, 1),)), 1.05, False, [1.05, 1.05, NEVER]),
        (Jammer("ofdm", -30, ((0, 1),)), math.inf, False, [NEVER] * 3),
        (Jammer("barrage", 35, ((0.2, 1),)), 0, False, [NEVER, math.nan, NEVER]),
    ],
)
def test_a_jammer_must_be_known_only_once_it_can_be(jammer, found_s, stored, expected):
    known_s = evident_from(replace(SITE, jammers=(jammer,)), TIMES_S, found_s, stored)
    np.testing.assert_array_equal(known_s, expected)


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_every_sequence_has_targets_that_match_its_own_measurements(seed):
    rows = draw_rows(np.random.default_rng(seed), measured(), supplied_weights())
    assert np.isfinite(rows.inputs).all()
    jammed, now = rows.jammed[:, :LAGS], rows.jammed[:, 0] == 1
    assert (jammed[3:, 3][now[:-3]] == 1).all()
    # The barrage lifts the residual by 15 dB, which the benign level must leave out.
    assert rows.levels[now, 1][np.isfinite(rows.levels[now, 1])] == pytest.approx(-3.5, abs=0.3)


def test_the_gain_that_is_heard_with_each_ssb_is_the_one_that_it_had():
    radio = Frontend(gain_steps=((0.15, -7),), agc=Agc(hold_s=0.05))
    scene = replace(SITE, frontend=radio, jammers=(Jammer("barrage", 0, ((0.3, 9),)),))
    signals, gains_db = np.array([(o.signal_power, db) for o, db in listen(scene, 0.5)]).T
    assert np.ptp(gains_db) > 8
    assert 10 * np.log10(signals) - gains_db == pytest.approx(-60, abs=1)


def test_a_scene_depends_on_its_number_alone():
    assert draw_scene(7) == draw_scene(7) != draw_scene(8)


def test_the_stages_run_from_scenes_to_weights_of_the_supplied_shapes():
    weights = train([Stage([4803], 1, 1), Stage([4803, 4804], 2, 1)], jobs=1)
    assert {name: each.shape for name, each in weights.items()} == {
        name: each.shape for name, each in supplied_weights().items()
    }
    assert all(np.isfinite(each).all() for each in weights.values())


def test_fitting_learns_a_plain_jammer():
    def draw(weights, first=0):
        return [draw_rows(np.random.default_rng(first + n), measured(), weights) for n in range(6)]

    weights = fit(draw, rounds=2, epochs=200)
    fresh = draw(weights, 100)
    untrained = Network(fresh[0].inputs.shape[1], fresh[0].regressors.shape[1]).eval()
    assert loss(network_with(weights, fresh[0]), fresh) < 0.6 * loss(untrained, fresh)
