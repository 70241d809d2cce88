"""The figures of Tables IV and V. Jammed is the positive class."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_Z = 1.959964  # 95%, two-sided


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion; (0, 1) if there were no trials."""
    centre = successes + _Z**2 / 2
    half = _Z * math.sqrt(successes * (trials - successes) / max(trials, 1) + _Z**2 / 4)
    low, high = (centre - half) / (trials + _Z**2), (centre + half) / (trials + _Z**2)
    return 0.0 if successes == 0 else low, 1.0 if successes == trials else high


def classification_metrics(
    labels: ArrayLike, scores: ArrayLike, threshold: float = 0.0
) -> dict[str, float]:
    """Accuracy, precision, recall, f1, far and mdr, each 0 to 1, and 0 where it would be 0/0.

    A score above `threshold` says jammed. For logits, 0 is the paper's gamma = 0.5.
    """
    counts = _proportions(labels, scores, threshold)
    return {name: _finish(name, k / max(n, 1)) for name, (k, n) in counts.items()}


def metric_intervals(
    labels: ArrayLike, scores: ArrayLike, threshold: float = 0.0
) -> dict[str, tuple[float, float]]:
    """A 95% interval for each of `classification_metrics`, taking the rows as independent."""
    counts = _proportions(labels, scores, threshold)
    bounds = {name: wilson_interval(k, n) for name, (k, n) in counts.items()}
    return {name: (_finish(name, low), _finish(name, high)) for name, (low, high) in bounds.items()}


def summarize(labels: ArrayLike, scores: ArrayLike, threshold: float = 0.0) -> dict[str, Any]:
    """The class counts, metrics and intervals as a JSON record. A 0/0 metric is None here."""
    counts = _proportions(labels, scores, threshold)
    metrics = classification_metrics(labels, scores, threshold)
    return {
        "clean": counts["far"][1],
        "jammed": counts["mdr"][1],
        **{name: value if counts[name][1] else None for name, value in metrics.items()},
        "intervals": metric_intervals(labels, scores, threshold),
    }


def _proportions(
    labels: ArrayLike, scores: ArrayLike, threshold: float
) -> dict[str, tuple[int, int]]:
    """(successes, trials) by metric."""
    cells = 2 * np.asarray(labels, bool) + (np.asarray(scores) > threshold)
    tn, fp, fn, tp = np.bincount(cells, minlength=4).tolist()
    return {
        "accuracy": (tp + tn, tp + tn + fp + fn),
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "f1": (tp, tp + fp + fn),
        "far": (fp, fp + tn),
        "mdr": (fn, tp + fn),
    }


def _finish(name: str, proportion: float) -> float:
    """F1 is no proportion, but rises with one, TP / (TP + FP + FN), and so takes its interval."""
    return 2 * proportion / (1 + proportion) if name == "f1" else proportion
