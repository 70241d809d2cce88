"""Brings the baselines of a version 1 site profile up to date."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import PREFIX_STD
from nrwatch.detection.fading import AVERAGES
from nrwatch.receiver.channel import NOISE_SHARE

_DB_PER_NEPER = 8.686
_SPUR = 3.0  # times the median of the colour


def from_version_1(tensors: dict[str, NDArray[Any]], beam: str) -> dict[str, NDArray[Any]]:
    """The tensors of one beam that are new or have changed.

    Version 1 kept spurs in the colour, and fading as a first-order autoregression in decibels.
    It knew nothing of the carrier, so those parts start as they do with no profile.
    """
    colour, floor = tensors[f"{beam}.colour"], tensors[f"{beam}.level.floor"]
    columns = (colour / NOISE_SHARE).mean(axis=0)
    spurs = np.where(columns > _SPUR * np.median(columns), columns, 0)
    var, step_var = (tensors[f"{beam}.fading.{n}"] / _DB_PER_NEPER**2 for n in ("var", "step_var"))
    changed = {
        "colour": np.where(spurs, NOISE_SHARE, colour),
        "spurs": np.convolve(spurs, [2, 2, 2], "same").astype(np.float32),
        "level.floor": np.maximum(floor, 0.05),
        "fading.moments": _moments(float(var), float(step_var)),
        "prefix_mean": 0.0,
        "prefix_var": (2 * PREFIX_STD) ** 2,
        "floor_ratio": 1.0,
        "usual_signal": tensors[f"{beam}.mean_signal"],
        "fading.sharpness": 0.8,
        "ssb_only": 0.0,
        "false_plateau": 0.0,
        "odd_share": 0.0,
        "spur_gain": 1.0,
        "traffic_mean": 0.0,
        "traffic_peak": 0.0,
    }
    return {f"{beam}.{name}": np.asarray(value) for name, value in changed.items()}


def _moments(var: float, step_var: float) -> NDArray[np.float64]:
    """`Fading.moments` of an autoregression with this variance, and this variance of its steps."""
    ages = np.arange(500)
    memory = min(max(1 - step_var / (2 * var + 1e-12), 0.0), 1.0)
    covariance = var * memory ** np.abs(ages[:, None] - ages)
    averages = [(ages > 0) * (1 - 1 / count) ** ages for count in AVERAGES]
    changes = np.array([ages == 0, ages == 2, *(each / each.sum() for each in averages)], float)
    changes -= ages == 1
    moments: NDArray[np.float64] = changes @ covariance @ changes.T
    return moments
