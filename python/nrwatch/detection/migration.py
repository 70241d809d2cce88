"""Brings the baselines of a version 1 site profile up to date."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.measurements import TRACKED
from nrwatch.receiver.channel import middle

_NEPERS_PER_DB = 0.2303
_MEAN_SIZE = 0.8  # of a Gaussian variable, in deviations
# On white noise, each measurement's mean over the residual's level, and its spread.
_ON_NOISE = {
    **{"level": (1.0, 0.03), "quiet": (1.0, 0.05), "prefix": (1.0, 0.2), "floor": (1.0, 0.03)},
    **{
        "unexplained": (1.0, 0.02),
        "plateaus": (0.25, 0.03),
        "lines": (1.0, 0.1),
        "dc": (1.0, 0.04),
    },
}


def from_version_1(tensors: dict[str, NDArray[Any]], beam: str) -> dict[str, NDArray[Any]]:
    """The tensors of one beam.

    Version 1 knew nothing of the rest of the carrier, so that is taken to hold the same noise.
    """

    def old(name: str) -> float:
        return float(tensors[f"{beam}.{name}"])

    signal = old("unit") * old("snr") * old("mean_signal")
    level = old("unit") * max(old("level.floor") + old("level.slope") * old("mean_signal"), 0.05)
    own = min(max(old("level.slope") / old("snr") * signal, 1e-4 * level), 0.95 * level)
    columns = tensors[f"{beam}.colour"].mean(axis=0)
    logs = {name: math.log(ratio * level) for name, (ratio, _) in _ON_NOISE.items()}
    logs["lines"] += math.log1p(np.maximum(columns - 3 * middle(columns), 0).sum() / 8)
    sinr = math.log(signal / level)
    logs |= {"signal": math.log(signal), "total": math.log(level + signal / 2)}
    logs |= {"sinr": sinr, "snr": sinr, "shaped": -1.2, "traffic": -1.2}
    step, fading = (
        _MEAN_SIZE * _NEPERS_PER_DB * math.sqrt(old(f"fading.{name}"))
        for name in ("step_var", "var")
    )
    unsteady = _MEAN_SIZE * math.sqrt(old("level.spread"))
    spreads = [
        [
            max(_ON_NOISE[name][1], unsteady) * more if name in _ON_NOISE else cell
            for name in TRACKED
        ]
        for more, cell in ((math.sqrt(2), step + 0.02), (1.0, fading + 0.02))
    ]
    new = {
        **{
            f"baseline.{name}": tensors[f"{beam}.{name}"]
            for name in ("colour", "shape_mean", "shape_var", "count")
        },
        "baseline.noise_power": level - own,
        "baseline.signal_power": signal,
        "baseline.distortion": own / signal,
        "baseline.level_var": old("level.spread"),
        "baseline.pss_gain": (old("pss_gain.re"), old("pss_gain.im")),
        "history.means": [[logs[name] for name in TRACKED]] * 4,
        "history.spreads": spreads,
        "history.count": tensors[f"{beam}.count"],
        "history.sinr_mean": sinr,
        "history.sinr_spread": fading,
    }
    return {f"{beam}.{name}": np.asarray(value) for name, value in new.items()}
