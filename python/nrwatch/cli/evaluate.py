"""Measure a model on SSB datasets that it was not trained on."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

from nrwatch.errors import InputError
from nrwatch.training.dataset import concatenate, load_dataset
from nrwatch.training.metrics import summarize


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", type=Path, nargs="+", metavar="DATASET", help="from `nrwatch dataset`")
    add(
        "--model", type=Path, metavar="FILE", help="a safetensors model (default: the supplied one)"
    )
    add(
        "--gamma",
        type=float,
        default=0.5,
        metavar="P",
        help="the probability above which a row is called jammed (default: %(default)s)",
    )
    add("--json", action="store_true", help="one JSON record in place of the table")


def run(args: argparse.Namespace) -> int:
    if not 0 < args.gamma < 1:
        raise InputError(f"gamma must be between 0 and 1, not {args.gamma:g}")
    dataset = concatenate(load_dataset(path) for path in args.datasets)
    if not len(dataset):
        raise InputError("the dataset has no rows")

    from nrwatch.models.files import DEFAULT_MODEL, load_model  # loads torch

    model = load_model(args.model or DEFAULT_MODEL)
    rows = dataset.input(model.input)
    model.require_scorable(rows)
    threshold = math.log(args.gamma / (1 - args.gamma))
    print_metrics(summarize(dataset.labels, model.score(rows), threshold), args.json)
    return 0


def print_metrics(summary: dict[str, Any], as_json: bool) -> None:
    """Show what `nrwatch.training.metrics.summarize` made."""
    if as_json:
        print(json.dumps({"type": "metrics", **summary}))
        return
    print(f"{summary['clean']} clean and {summary['jammed']} jammed rows, with 95% intervals")
    for name, (low, high) in summary["intervals"].items():
        if summary[name] is None:
            print(f"{name:<10}{'-':>8}")
        else:
            print(f"{name:<10}{summary[name]:>8.2%}  ({low:.2%} to {high:.2%})")
