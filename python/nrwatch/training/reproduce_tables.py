"""The paper's Tables I, IV and V, and the comparison of augmentations, as Markdown."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy import stats

from nrwatch.training.markdown import table
from nrwatch.training.metrics import wilson_interval

Rows = Sequence[dict[str, Any]]
_PROTOCOLS = ("paper", "held-out")
_METRICS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "accuracy": "Accuracy",
    "far": "FAR",
    "mdr": "MDR",
}
_PUBLISHED = {  # Table V: precision, recall, F1 and accuracy
    "CAE": (97.33, 91.33, 94.08, 94.35),
    "CDAE": (89.67, 91.75, 90.33, 89.93),
    "CSAE": (89.92, 91.75, 90.67, 89.92),
}


def gathered(sites: Rows, kind: str) -> list[dict[str, Any]]:
    """The "results", "augmentation" or "fidelity" rows of all the sites."""
    return [row for site in sites for row in site[kind]]


def tables(sites: Rows) -> str:
    results = gathered(sites, "results")
    sections = {
        "Table I: the simulated sites": table(
            ["Site", "Name", "SSBs", "Jammed", "Clean"],
            (
                [s["site"], s["name"], s["jammed"] + s["clean"], s["jammed"], s["clean"]]
                for s in sites
            ),
        ),
        **{f"Table IV: `{p}`": _by_site(_where(results, protocol=p)) for p in _PROTOCOLS},
        "Table V: means over sites": _means(results),
        "Augmentation: CAE under `held-out`": _augmentation(gathered(sites, "augmentation")),
        "Fidelity of generated rows": _fidelity(gathered(sites, "fidelity")),
    }
    return (
        "# The paper's experiment on simulated sites\n\nIn percent, except for ratios. "
        "Intervals are 95%: Student's t over sites (±), or Wilson's for one site.\n"
    ) + "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())


def mean_with_interval(values: Sequence[float], scale: float = 100, digits: int = 1) -> str:
    """Sites differ far more than test rows do, so the site is the unit of sampling."""
    text = f"{scale * np.mean(values):.{digits}f}"
    if len(values) < 2:
        return text
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{text} ± {scale * half:.{digits}f}"


def _by_site(rows: Rows) -> str:
    metrics = [name for name in _METRICS if name != "accuracy"]
    lines = []
    for row in rows:
        count = row["test_jammed"] + row["test_clean"]
        low, high = wilson_interval(round(row["accuracy"] * count), count)
        accuracy = f"{100 * row['accuracy']:.1f} ({100 * low:.1f} to {100 * high:.1f})"
        lines.append(
            [row["site"], row["model"], *(f"{100 * row[m]:.1f}" for m in metrics), accuracy]
        )
    return table(["Site", "Model", *(_METRICS[m] for m in metrics), "Accuracy"], lines)


def _means(rows: Rows) -> str:
    lines = []
    for model in _distinct(rows, "model"):
        lines.append([model, "as published", *_PUBLISHED[model], "", ""])
        for protocol in _PROTOCOLS:
            chosen = _where(rows, model=model, protocol=protocol)
            lines.append([model, f"`{protocol}`", *(_mean(chosen, name) for name in _METRICS)])
    return table(["Model", "Protocol", *_METRICS.values()], lines)


def _augmentation(rows: Rows) -> str:
    lines = []
    for input, recipe in product(_distinct(rows, "input"), _distinct(rows, "augmentation")):
        chosen, gan = (_where(rows, input=input, augmentation=name) for name in (recipe, "gan"))
        gains = [a["accuracy"] - b["accuracy"] for a, b in zip(chosen, gan, strict=True)]
        means = [_mean(chosen, name) for name in ("accuracy", "far", "mdr", "auc")]
        lines.append([input, recipe, *means, "" if recipe == "gan" else mean_with_interval(gains)])
    head = ["Input", "Augmentation", "Accuracy", "FAR", "MDR", "AUC", "Accuracy less the GAN's"]
    return table(head, lines)


def _fidelity(rows: Rows) -> str:
    lines = []
    for input, label in product(_distinct(rows, "input"), (0, 1)):
        chosen = _where(rows, input=input, label=label)
        shares = [_mean(chosen, name) for name in ("told_apart", "class_kept", "class_kept_real")]
        ratios = [_mean(chosen, name, 1, 2) for name in ("level_ratio", "spread_ratio")]
        lines.append([input, ("clean", "jammed")[label], *shares, *ratios])
    head = ["Told apart", "Class kept", "Class kept, received", "Level ratio", "Spread ratio"]
    return table(["Input", "Class", *head], lines)


def _mean(rows: Rows, name: str, scale: float = 100, digits: int = 1) -> str:
    return mean_with_interval([row[name] for row in rows], scale, digits)


def _where(rows: Rows, **wanted: Any) -> Rows:
    return [row for row in rows if wanted.items() <= row.items()]


def _distinct(rows: Rows, name: str) -> list[Any]:
    return list(dict.fromkeys(row[name] for row in rows))
