"""How the supplied model does on held-out rows: its confusion and its calibration, in Markdown."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nrwatch.models.files import Model
from nrwatch.training.markdown import table

_PLAIN_DB = 3  # over the noise
_BINS = (0, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1)


def describe(model: Model, rows: NDArray[np.void]) -> str:
    """`rows` are `nrwatch.training.default_rows.ROW`s, and the model has all their classes."""
    chances = np.exp(model.classify(rows["row"].astype(np.float32)))
    plain = ~(rows["level_db"] < _PLAIN_DB) & ~rows["misjudged"]
    return (
        f"Percent of each cause's SSBs by likeliest class, from {_PLAIN_DB} dB over the noise:\n\n"
        f"{_confusion(model.classes, chances[plain], rows['label'][plain])}\n\n"
        f"Every class's probability, for all {len(rows):,} held-out rows:\n\n"
        f"{_calibration(chances, rows['label'])}"
    )


def _confusion(
    classes: tuple[str, ...], chances: NDArray[np.float32], labels: NDArray[np.uint8]
) -> str:
    lines = []
    for label, name in enumerate(classes):
        called = np.bincount(chances[labels == label].argmax(axis=1), minlength=len(classes))
        lines.append([name, *(f"{100 * count / called.sum():.0f}" for count in called)])
    return table(["Cause", *classes], lines)


def _calibration(chances: NDArray[np.float32], labels: NDArray[np.uint8]) -> str:
    true = labels[:, None] == np.arange(chances.shape[1])
    bins, lines = np.digitize(chances, _BINS[1:-1]), []
    for number, (low, high) in enumerate(pairwise(_BINS)):
        if (inside := bins == number).any():
            shares = (f"{each[inside].mean():.5f}" for each in (chances, true))
            lines.append([f"{low} to {high}", f"{inside.sum():,}", *shares])
    return table(["Probability", "Cases", "Its mean", "Share that were true"], lines)
