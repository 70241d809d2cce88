"""A fleet's results as means over its sites, and as Markdown."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from nrwatch.training.markdown import table

PER_SITE, POOLED, LEFT_OUT, SUPPLIED = "per-site", "pooled", "leave-one-site-out", "supplied"
TRAININGS = (PER_SITE, POOLED, LEFT_OUT, SUPPLIED)
Row = dict[str, Any]
_MEANS = {
    "accuracy": "Accuracy",
    "far": "False alarms",
    "mdr": "Misses",
    "auc": "AUC",
    "gain": "Accuracy less per-site",
}
_RESAMPLES = 10_000


def means(rows: Sequence[Row], seed: int) -> list[Row]:
    """For each input and training, the means over sites, with 95% intervals from resampling sites.

    `gain` is the accuracy less that of the same site's own model.
    """
    own = {(r["input"], r["site"]): r["accuracy"] for r in rows if r["training"] == PER_SITE}
    found = []
    for input in dict.fromkeys(row["input"] for row in rows):
        for training in TRAININGS:
            cells = [
                {**row, "gain": row["accuracy"] - own[input, row["site"]]}
                for row in rows
                if (row["input"], row["training"]) == (input, training)
            ]
            if not cells:
                continue
            draws = np.random.default_rng(seed).integers(len(cells), size=(_RESAMPLES, len(cells)))
            mean: Row = {"input": input, "training": training, "intervals": {}}
            for name in _MEANS:
                values = np.array([cell[name] for cell in cells])
                mean[name] = float(values.mean())
                bounds = np.quantile(values[draws].mean(axis=1), (0.025, 0.975))
                mean["intervals"][name] = bounds.tolist()
            found.append(mean)
    return found


def tables(rows: Sequence[Row], averages: Sequence[Row]) -> str:
    lines = ["## Means over sites", "", "In %, with 95% intervals from resampling the sites.", ""]
    lines.append(
        table(
            ["Input", "Training", *_MEANS.values()],
            ([m["input"], m["training"], *(_cell(m, name) for name in _MEANS)] for m in averages),
        )
    )
    cells = {(row["input"], row["training"], row["site"]): row for row in rows}
    for input in dict.fromkeys(row["input"] for row in rows):
        trainings = [mean["training"] for mean in averages if mean["input"] == input]
        lines += ["", f"## Accuracy with `{input}`", "", "In %, with 95% Wilson intervals.", ""]
        lines.append(
            table(
                ["Site", *trainings],
                (
                    [_text(site), *(_cell(cells[input, t, site], "accuracy") for t in trainings)]
                    for site in dict.fromkeys(row["site"] for row in rows)
                ),
            )
        )
    return "\n".join(lines)


def _cell(row: Row, name: str) -> str:
    # Adding 0 drops the sign of a value that rounds to zero.
    value, low, high = (round(100 * x, 2) + 0 for x in (row[name], *row["intervals"][name]))
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def _text(name: str) -> str:
    """A user's name for a site, as Markdown that shows just that."""
    return re.sub(r"[^\w ]|\b_+|_+\b", lambda m: "".join(f"&#{ord(c)};" for c in m[0]), name)
