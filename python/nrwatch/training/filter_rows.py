"""A simulated scene's measurements, and the many sequences of rows that can be made of them."""

import copy
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from nrwatch.detection.carrier import Carrier
from nrwatch.detection.filter import Filter
from nrwatch.detection.history import LEVEL, SIGNAL, History
from nrwatch.detection.measurements import POWERS, TRACKED, Beam, Doubles, Measurement
from nrwatch.detection.scorers import Assessor
from nrwatch.models.recurrent import LAGS, Belief, Recurrent, Weights
from nrwatch.nr.numerology import USUAL_PERIOD_S
from nrwatch.receiver import Observation
from nrwatch.receiver.types import Probe
from nrwatch.sim import Scene, Simulation
from nrwatch.sim.conditions import log_uniform, pick
from nrwatch.training.filter_scenes import CALIBRATION_S, has_strong_spur
from nrwatch.training.filter_truth import evident_from
from nrwatch.training.observe import hear

_WITH_GAIN = np.isin(TRACKED, POWERS).astype(float)
_LONGEST = 1000  # steps
_MEAN_S = (4.0, 1.0)  # the time over which the cell's power and the benign residual are averaged


@dataclass(frozen=True)
class Measured:
    """One scene, period by period."""

    scene: Scene
    periods: list[list[Measurement]]
    gains: Doubles  # the natural logarithm of the radio's gain in power


class Rows(NamedTuple):
    """One sequence of n steps. A target of NaN is left out of the loss."""

    inputs: NDArray[np.float16]
    regressors: NDArray[np.float16]
    jammed: NDArray[np.float16]  # (n, LAGS + 1) the targets of `Belief.log_odds` and `since_start`
    levels: NDArray[np.float16]  # (n, 2) and of `Belief.levels`


class _Pupil(Filter):
    """A filter that keeps all that it is given. Without weights, it is told the truth.

    Either way it errs on purpose for a while, so that no fault of its own feeds itself. It does
    not where a strong spur has to be learnt, as that would then be a tone that is called clean.
    """

    def __init__(
        self, rng: Generator, weights: Weights | None, scene: Scene, duration_s: float
    ) -> None:
        super().__init__(self._answer)
        self._recurrent = Recurrent(weights) if weights else None
        start_s = pick(rng, (0.0, rng.uniform(0, duration_s)))
        chance = 0.0 if has_strong_spur(scene) else 0.4
        self._doubted_s = start_s, start_s + log_uniform(rng, 0.1, 6) * (rng.random() < chance)
        self._trusted_s = rng.uniform(0, 0.3) * (rng.random() < chance)
        self._odds: deque[float] = deque(maxlen=LAGS)
        self._errors: deque[float] = deque(maxlen=LAGS)
        self.time_s, self.jammed = 0.0, False
        self.periods: list[list[Measurement]] = []
        self.given: list[tuple[Doubles, Doubles]] = []

    def step(self, measurements: Sequence[Measurement]) -> None:
        self.periods.append(list(measurements))
        super().step(measurements)

    def _answer(self, inputs: Doubles, regressors: Doubles) -> Belief:
        self.given.append((inputs, regressors))
        doubted = self._doubted_s[0] <= self.time_s < self._doubted_s[1]
        self._errors.appendleft(100.0 if doubted else -100.0 * (self.time_s < self._trusted_s))
        self._odds.appendleft(10.0 if self.jammed else -10.0)
        odds = self._recurrent(inputs, regressors).log_odds if self._recurrent else self._odds
        return Belief([a + b for a, b in zip(odds, self._errors, strict=False)], 0.0, np.zeros(2))


def listen(scene: Scene, duration_s: float) -> Iterator[tuple[Observation, float]]:
    """Each SSB or probe of the scene, with the radio's gain in dB."""
    simulation = Simulation(scene)
    for heard, _ in hear(simulation, duration_s):
        for each in heard:
            o = replace(each.observation, reported=False) if isinstance(each, Probe) else each
            if isinstance(o, Observation):
                yield o, simulation.gain_db(o.sample)


def measure_scene(
    rng: Generator, scene: Scene, heard: Sequence[tuple[Observation, float]], assessor: Assessor
) -> Measured:
    """`heard` is from `listen`."""
    times_s = np.array([o.time_s for o, _ in heard])
    found_s = min((o.time_s for o, _ in heard if o.reported), default=math.inf)
    jammed = ~(evident_from(scene, times_s, found_s, False) > times_s)
    pupil = _Pupil(rng, None, scene, times_s[-1])
    gains_db: list[float] = []
    carrier = Carrier(pupil, 0.0)
    for _, group in groupby(range(len(heard)), lambda n: times_s[n] // USUAL_PERIOD_S):
        places = list(group)
        places = [n for n in places if heard[n][0].reported] or places
        pupil.time_s, pupil.jammed = times_s[places[0]], bool(jammed[places].any())
        carrier.judge([heard[n][0] for n in places], assessor)
        gains_db += [heard[places[0]][1]] * (len(pupil.periods) - len(gains_db))
    return Measured(scene, pupil.periods, np.array(gains_db) * math.log(10) / 10)


def draw_rows(rng: Generator, measured: Measured, weights: Weights | None) -> Rows:
    """The scene as it was, or from part-way with or without baselines, or back and forth.

    It often has more changes of gain than it had. `weights` are of the filter that chooses
    which SSBs to learn from.
    """
    order = np.arange(len(measured.periods))
    times_s = np.array([period[0].time_s for period in measured.periods])
    clean = evident_from(measured.scene, times_s, 0.0, False) == math.inf
    at_start = not clean[0]
    seen = all(period[0].beam for period in measured.periods)
    draw, stored = rng.random(), None
    if has_strong_spur(measured.scene):
        stored = _stored(rng, measured, len(order))
        first = min(int(np.searchsorted(times_s, CALIBRATION_S / 2)), len(order) - 1)
        order = first + _back_and_forth(rng, len(order) - first, 0)
    elif draw < 0.12 and seen:
        stored = _stored(rng, measured, max(len(order) // pick(rng, (1, 2)), 1))
        order = order[pick(rng, (0, int(rng.integers(len(order))))) :][:200]
    elif draw < 0.36 and seen:
        starts = order[~clean] if (~clean).any() and draw < 0.32 else order
        order = order[rng.choice(starts) :][:300]
    elif draw < 0.78 and seen and not at_start:
        order = _back_and_forth(rng, len(order), int(rng.choice(order[clean])))
    pupil, leads, gains = _run(rng, measured, order, weights, stored)
    times_s = np.array([m.time_s for m in leads])
    found_s = min((m.time_s for m in leads if m.beam), default=math.inf)
    known_s = evident_from(measured.scene, times_s, found_s, bool(stored))
    inputs, regressors = (np.array(part, np.float16) for part in zip(*pupil.given, strict=True))
    jammed = _in_hindsight(known_s, times_s)
    levels = _levels(leads, gains, known_s == math.inf)
    levels[~(jammed[:, :LAGS] > 0).any(axis=1)] = math.nan
    return Rows(inputs, regressors, jammed.astype(np.float16), levels.astype(np.float16))


def _stored(rng: Generator, measured: Measured, count: int) -> dict[Beam, History]:
    """What a profile of the first `count` periods holds."""
    pupil, _, _ = _run(rng, measured, np.arange(count), None, None)
    return {b: replace(h, _seen=0, _last=None) for b, h in pupil.histories.items() if h.count >= 15}


def _back_and_forth(rng: Generator, count: int, first: int) -> NDArray[np.int_]:
    """A walk that turns at random, which gives longer jams and longer quiet than the scene had."""
    turns = [first, *rng.integers(count, size=pick(rng, (2, 3, 6))).tolist()]
    legs = (np.arange(a, b, 1 if b > a else -1) for a, b in pairwise(turns))
    return np.concatenate([*legs, turns[-1:]])[:_LONGEST]


def _run(
    rng: Generator,
    measured: Measured,
    order: NDArray[np.int_],
    weights: Weights | None,
    stored: dict[Beam, History] | None,
) -> tuple[_Pupil, list[Measurement], Doubles]:
    """The filter after these periods, and each step's strongest SSB, as it was, with its gain."""
    firsts_s = np.array([period[0].time_s for period in measured.periods])[order]
    times_s = np.abs(np.diff(firsts_s, prepend=firsts_s[0])).cumsum()
    found_s = min((p[0].time_s for p in measured.periods if p[0].beam), default=math.inf)
    jammed = ~(evident_from(measured.scene, firsts_s, found_s, bool(stored)) > firsts_s)
    added = _gain_changes(rng, times_s)
    pupil, gains = _Pupil(rng, weights, measured.scene, times_s[-1]), []
    leads: list[Measurement] = []
    pupil.histories = copy.deepcopy(stored or {})
    for n, number in enumerate(order):
        period, late_s = measured.periods[number], times_s[n] - firsts_s[n]
        pupil.time_s, pupil.jammed = times_s[n], jammed[n]
        gain = added[n] * _WITH_GAIN
        pupil.step([m._replace(time_s=m.time_s + late_s, tracked=m.tracked + gain) for m in period])
        if len(pupil.given) > len(leads):
            beam = pupil.steps[-1].measurements[0].beam
            leads.append(next(m for m in period if m.beam == beam))
            gains.append(measured.gains[number])
    return pupil, leads, np.array(gains)


def _gain_changes(rng: Generator, times_s: Doubles) -> Doubles:
    """The logarithm of a gain that steps and ramps, as one applied to the samples would."""
    gain = np.zeros(len(times_s))
    for _ in range(pick(rng, (0, 0, 0, 0, 0, 0, 1, 1, 2, 4))):
        change = log_uniform(rng, 0.65, 5) * pick(rng, (-1, 1))
        length_s = pick(rng, (1e-6, abs(change) / log_uniform(rng, 0.2, 6)))
        gain += change * np.clip((times_s - rng.uniform(0, times_s[-1])) / length_s, 0, 1)
    return gain


def _in_hindsight(known_s: Doubles, times_s: Doubles) -> Doubles:
    def lagged(values: Iterable[float]) -> Doubles:
        return sliding_window_view(np.r_[[math.nan] * (LAGS - 1), values], LAGS)[:, ::-1]

    past_s = lagged(known_s)
    jammed = np.where(np.isnan(past_s), math.nan, past_s <= times_s[:, None])
    oldest = np.maximum(np.arange(len(times_s)) - LAGS + 1, 0)
    unbroken = np.cumprod(known_s != math.inf)[oldest]
    return np.c_[jammed, np.where(known_s[oldest] <= times_s, unbroken, math.nan)]


def _levels(leads: list[Measurement], gains: Doubles, clean: NDArray[np.bool_]) -> Doubles:
    """What each step's signal and residual are like in the clean steps near it, over its own."""
    logs = np.array([m.tracked[[SIGNAL, LEVEL]] for m in leads]) - gains[:, None]
    times_s = np.array([m.time_s for m in leads])
    beams = np.array([hash(m.beam) if m.beam else 0 for m in leads])
    apart_s, alike = np.abs(times_s[:, None] - times_s[::3]), beams[:, None] == beams[::3]
    means = []
    for column, same in enumerate((alike & (beams[::3] != 0), True)):
        weights = np.exp(-apart_s / _MEAN_S[column]) * clean[::3] * same
        with np.errstate(invalid="ignore"):
            means.append(np.log(weights @ np.exp(logs[::3, column]) / weights.sum(axis=1)))
    levels: Doubles = np.transpose(means) - logs
    return levels
