"""The rows that the supplied model learns from.

Every cause is drawn equally often and at the same levels, and `clean` three times as often. So the
ratio of two causes' probabilities is a likelihood ratio, which says nothing of how common they are.
"""

import copy
import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nrwatch.detection.baseline import Baseline, Reading, learn
from nrwatch.detection.inputs import INPUTS
from nrwatch.models.classes import CLASSES, JAMMERS
from nrwatch.receiver import Observation
from nrwatch.sim.conditions import log_uniform
from nrwatch.training.causes import interference
from nrwatch.training.default_site import Site

_INPUT = INPUTS["residual"]
ROW = np.dtype(
    [
        ("row", np.float16, (_INPUT.planes, _INPUT.length)),
        ("label", np.uint8),  # an index into CLASSES
        (
            "cause",
            np.uint8,
        ),  # what was drawn: a barrage that the baseline took in is labelled clean
        ("level_db", np.float32),  # over the site's noise; NaN where nothing was added
        ("misjudged", np.bool_),  # whether the baseline's level was moved
        ("site", np.int32),
    ]
)

_STREAM = 1  # of random numbers; evaluation uses those from 100 up
_ROUND = ("clean", "clean", *CLASSES)
_ROUNDS = 14  # at each site
_LATER_SSBS = 40  # after the baseline's, which the rows share
_LEVELS_DB, _LEVEL_SHARES = (-10, -6, 10, 50), (0, 0.15, 0.7, 1)  # a cumulative distribution
_BUSY_SHARE = 0.15  # of sites, whose baseline is learnt under a neighbour's traffic
_MISJUDGED_SHARE = 0.25
_GAIN_SHARE = 0.08  # of flat rises, which lift the site's own spurs and colour with the noise
_LEAST_RISE = math.log1p(10 ** (_LEVELS_DB[0] / 10))


def site_rows(number: int) -> NDArray[np.void]:
    """One site's `ROW`s, which depend on its number alone."""
    rng = np.random.default_rng([_STREAM, number])
    learnt, busy = int(log_uniform(rng, 25, 120)), rng.random() < _BUSY_SHARE
    site = Site(rng, learnt + _LATER_SSBS)
    baseline = _baseline(rng, site, learnt, busy)
    usual_power = baseline.noise_power + baseline.distortion * baseline.signal_power
    rows = []
    for cause in _ROUND * _ROUNDS:
        ssb = learnt + int(rng.integers(_LATER_SSBS))
        label, usual, level_db, misjudged = cause, baseline, math.nan, False
        if cause != "clean":
            level_db = float(np.interp(rng.random(), _LEVEL_SHARES, _LEVELS_DB))
            misjudged = rng.random() < _MISJUDGED_SHARE
        level = 10 ** (level_db / 10)
        if cause == "clean":
            observation = site.receive(ssb)
        elif cause == "barrage" and rng.random() < _GAIN_SHARE:
            observation, usual = site.receive(ssb), _scaled(baseline, 1 / (1 + level))
        else:
            added = interference(rng, cause, site.scs_hz)
            if busy and cause in JAMMERS and level_db > 6 and rng.random() < 0.5:
                added += interference(rng, "traffic", site.scs_hz) * rng.uniform(0.1, 0.4)
            observation = site.receive(ssb, added, level * usual_power)
        if observation.blank:
            continue
        if misjudged:
            left = _left_over(rng, math.log1p(level))
            usual = _raised(rng, usual, observation, left)
            label = "clean" if cause == "barrage" and left < _LEAST_RISE else cause
        row = _INPUT.row(Reading(observation, usual.compare(observation)))
        rows.append((row, CLASSES.index(label), CLASSES.index(cause), level_db, misjudged, number))
    return np.array(rows, ROW)


def _baseline(rng: Generator, site: Site, count: int, busy: bool) -> Baseline:
    share = rng.uniform(0.1, 1) if busy else 0.0
    power = site.noise_power * 10 ** (rng.uniform(-8, 8) / 10)
    return learn(
        [
            site.receive(n, interference(rng, "traffic", site.scs_hz), power * rng.uniform(0.2, 1))
            if rng.random() < share
            else site.receive(n)
            for n in range(count)
        ]
    )


def _left_over(rng: Generator, rise: float) -> float:
    """What a wrong baseline leaves of a rise, in nepers: nothing, a part, or less than nothing."""
    draw = rng.random()
    if draw < 0.55:
        return 0.0
    return rise * rng.uniform(0, 0.3) if draw < 0.85 else -rng.exponential(0.5)


def _raised(rng: Generator, baseline: Baseline, observation: Observation, left: float) -> Baseline:
    """A baseline over which this SSB lies by `left` nepers, give or take the site's usual scatter.

    Without the scatter, a level of exactly 0 would give these rows away.
    """
    seen, scatter = baseline.compare(observation), rng.standard_normal()
    return _scaled(baseline, math.exp((seen.level_z - scatter) * seen.level_std - left))


def _scaled(baseline: Baseline, factor: float) -> Baseline:
    scaled = copy.copy(baseline)
    scaled.noise_power *= factor
    scaled.distortion *= factor
    return scaled
