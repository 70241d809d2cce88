"""The twelve sites' held-out test sets, with no training at any site."""

from collections.abc import Sequence

import numpy as np

from nrwatch.detection import Detector, DetectorConfig
from nrwatch.evaluation.figures import percent
from nrwatch.evaluation.settings import Record, Settings
from nrwatch.models.files import DEFAULT_MODEL, load_model
from nrwatch.training import metrics
from nrwatch.training.markdown import table
from nrwatch.training.sites import MAX_ROWS_PER_CLASS, Site, load_sites, site_seed, site_test_set

_PER_CLASS = 1000


def cases(settings: Settings) -> list[tuple[Site, int]]:
    return [(site, min(settings.scaled(_PER_CLASS), MAX_ROWS_PER_CLASS)) for site in load_sites()]


def measure(settings: Settings, case: tuple[Site, int]) -> Record:
    """The score alone decides. The detector's other checks need a stream, and rows have none."""
    site, per_class = case
    model = load_model(settings.model or DEFAULT_MODEL)
    test = site_test_set(site, site_seed(settings.seed, site), per_class, (model.input,))
    return {
        "site": site.number,
        "name": site.name,
        "threshold": Detector(DetectorConfig(model=settings.model)).threshold(),
        "labels": test.labels.tolist(),
        "scores": model.score(test.input(model.input)).tolist(),
        "unscored": 2 * per_class - len(test),
    }


def summarize(settings: Settings, results: Sequence[Record]) -> Record:
    threshold = results[0]["threshold"]

    def measured(chosen: Sequence[Record]) -> Record:
        labels, scores = (np.concatenate([r[key] for r in chosen]) for key in ("labels", "scores"))
        unscored = sum(result["unscored"] for result in chosen)
        return {**metrics.summarize(labels, scores, threshold), "unscored": unscored}

    return {
        "threshold": threshold,
        "sites": [{"site": r["site"], "name": r["name"], **measured([r])} for r in results],
        "overall": measured(results),
    }


def describe(summary: Record) -> str:
    lines = [
        [
            row["name"],
            row["clean"] + row["jammed"],
            row["unscored"],
            *(percent(row[name], 2) for name in ("accuracy", "far", "mdr")),
        ]
        for row in (*summary["sites"], {"name": "All", **summary["overall"]})
    ]
    return f"Simulated sites, at the default threshold of {summary['threshold']:.2f}.\n\n" + table(
        ["Site", "SSBs", "Unscored", "Accuracy", "False alarms", "Misses"], lines
    )
