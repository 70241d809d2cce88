"""The classical detectors and users' own, on a simulated cell through the real receiver."""

import math
from functools import cache

import pytest

from nrwatch.detection import Detector, DetectorConfig, Incident
from nrwatch.detection.scorers import make_scorer
from nrwatch.errors import InputError
from nrwatch.sim import Jammer, Scene
from nrwatch.training.observe import observe


@cache
def observations():
    return list(observe(Scene(3.84e6, jammers=(Jammer("barrage", -20, ((0.39, 0.59),)),)), 0.7))


def incidents(name):
    detector = Detector(DetectorConfig(learning_s=0.2, detector=name))
    events = detector.push(observations()) + detector.flush(0.7)
    return [(e.start_s, e.end_s) for e in events if isinstance(e, Incident)]


def doubled(readings):
    return [r.comparison.ratio - 2 if r.comparison else 0.0 for r in readings]


class Doubled:
    def score(self, readings):
        return doubled(readings)


@pytest.mark.parametrize(
    "name", ["power", "empty", "evm", doubled, Doubled, Doubled(), f"{__name__}:doubled"]
)
def test_each_detector_finds_a_strong_jammer(name):
    assert incidents(name) == [pytest.approx((0.39, 0.59), abs=0.03)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("loudness", "cae, power, empty, evm or module:name"),
        ("no_such_module:x", "No module named"),
        ("math:nothing", "no attribute"),
        ("math:pi", "not a function"),
        (lambda readings: None, "list of numbers"),
        (lambda readings: [0.0] * 99, "99 scores for"),
        (lambda readings: [math.nan] * len(readings), "as nan"),
        (lambda readings: [-math.inf] * len(readings), "as -inf"),
        (type("Odd", (Doubled,), {"tail": 3}), "tail"),
    ],
)
def test_a_broken_detector_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        incidents(name)


def test_a_model_is_not_silently_ignored():
    with pytest.raises(InputError, match="cae alone"):
        make_scorer("power", "model.safetensors")
