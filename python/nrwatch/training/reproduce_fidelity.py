"""Whether generated rows resemble real ones, and keep their class."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Rows = NDArray[np.float32]  # (n, planes, length)
_SEGMENTS = 4  # in a magnitude row, the four symbols


def fidelity(real: Rows, made: Rows, label: int, score: Callable[[Rows], Rows]) -> dict[str, float]:
    """Compare generated rows of one class with real ones that the generator never saw.

    `score` gives the logits of a classifier that was trained without generated rows.
    """
    real_levels, made_levels = real.mean(axis=(1, 2)), made.mean(axis=(1, 2))
    return {
        "told_apart": told_apart(real, made),
        "level_ratio": float(made_levels.mean() / real_levels.mean()),
        "spread_ratio": float(made_levels.std() / real_levels.std()),
        "class_kept": float(np.mean((score(made) > 0) == label)),
        "class_kept_real": float(np.mean((score(real) > 0) == label)),
    }


def told_apart(first: Rows, second: Rows) -> float:
    """How often a row's nearest neighbour is from its own set: 0.5 if the sets are alike."""
    count = min(len(first), len(second))
    points = _summaries(np.concatenate([first[:count], second[:count]]))
    points /= np.maximum(points.std(axis=0), np.finfo(float).tiny)
    nearest = KDTree(points).query(points, k=2)[1][:, 1]
    return float(np.mean((nearest < count) == (np.arange(2 * count) < count)))


def _summaries(rows: Rows) -> NDArray[np.float64]:
    """Level, spread and roughness of each segment. Between whole rows, distance is all noise."""
    parts = rows.astype(np.float64).reshape(len(rows), rows.shape[1], _SEGMENTS, -1)
    measures = (parts.mean(axis=3), parts.std(axis=3), np.abs(np.diff(parts)).mean(axis=3))
    return np.concatenate([measure.mean(axis=1) for measure in measures], axis=1)
