"""The filter's network, one step at a time: a long short-term memory (LSTM) between two layers.

It runs in NumPy, so that the classical detectors need no torch. docs/filter.md has its equations.
"""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Weights = dict[str, NDArray[np.float32]]

LAGS = 24  # steps of hindsight, the present one included
FILTER_WEIGHTS = Path(__file__).with_name("filter.safetensors")


class Belief(NamedTuple):
    log_odds: list[float]  # that a jammer was on, in this step and in each of those before it
    since_start: float  # the log odds that the latest of those was on when watching began
    levels: Doubles  # ln(the cell's mean power) and ln(the benign residual), less this SSB's


Network = Callable[[Doubles, Doubles], Belief]  # takes a step's inputs and regressors


def log_odds_threshold(false_alarms_per_day: float) -> float:
    """It stays within the odds that the network gives to plain jammers and to doubtful air."""
    return min(max(2.5 - math.log10(false_alarms_per_day), 1.0), 5.0)


@cache
def supplied_weights() -> Weights:
    return safetensors.numpy.load_file(FILTER_WEIGHTS)


class Recurrent:
    """Holds one carrier's state. The weights are named as `torch.nn` names them."""

    def __init__(self, weights: Weights | None = None) -> None:
        self._weights = weights or supplied_weights()
        self._state = self._cell = np.zeros(len(self._weights["lstm.bias_hh_l0"]) // 4, np.float32)

    def __call__(self, inputs: Doubles, regressors: Doubles) -> Belief:
        encoded = np.maximum(self._layer("encoder.{}", inputs.astype(np.float32)), 0)
        gates = self._layer("lstm.{}_ih_l0", encoded) + self._layer("lstm.{}_hh_l0", self._state)
        admit, keep, _, show = (1 + np.tanh(gates.reshape(4, -1) / 2)) / 2
        self._cell = keep * self._cell + admit * np.tanh(gates.reshape(4, -1)[2])
        self._state = show * np.tanh(self._cell)
        hidden = np.maximum(self._layer("hidden.{}", np.concatenate([self._state, encoded])), 0)
        out = self._layer("head.{}", hidden)
        return Belief(
            out[:LAGS].tolist(), float(out[LAGS]), out[LAGS + 1 :].reshape(2, -1) @ regressors
        )

    def _layer(self, name: str, values: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._weights[name.format("weight")] @ values + self._weights[name.format("bias")]
