"""Measure a model on SSB datasets that it was not trained on, or, with --out, measure the
detectors on simulated scenes through the real receiver."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

from nrwatch.errors import InputError
from nrwatch.training.dataset import concatenate, load_dataset
from nrwatch.training.metrics import summarize

_SIMULATION_OPTIONS = ("out", "parts", "kinds", "seed", "size", "workers")


def names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.split(",")))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a safetensors model (default: the supplied one); with --out, repeat it to add "
        "further models to the curves",
    )
    parser.add_argument("--json", action="store_true", help="JSON Lines in place of the tables")
    add = parser.add_argument_group("on datasets").add_argument
    add("datasets", type=Path, nargs="*", metavar="DATASET", help="from `nrwatch dataset`")
    add(
        "--gamma",
        type=float,
        metavar="P",
        help="the probability above which a row is called jammed (default: 0.5)",
    )
    add = parser.add_argument_group("on simulated scenes").add_argument
    add("--out", type=Path, metavar="DIR", help="for the results and plots; a rerun resumes")
    add(
        "--parts",
        type=names,
        metavar="A,B,...",
        help="of curves, incidents, weak, benign, sites and recordings (default: all)",
    )
    add("--kinds", type=names, metavar="A,B,...", help="of jammer (default: all)")
    add(
        "--seed",
        type=int,
        metavar="N",
        help="0 to 9 are for tuning, and from 100 held out (default: 0)",
    )
    add("--size", type=float, metavar="F", help="scales the amount of simulation (default: 1)")
    add("--workers", "--jobs", type=int, metavar="N", help="start this many processes, with Dask")


def run(args: argparse.Namespace) -> int:
    given = {name: v for name in _SIMULATION_OPTIONS if (v := getattr(args, name)) is not None}
    if args.datasets:
        if given:
            raise InputError(f"--{next(iter(given))} is for simulated scenes, not for a dataset")
        if len(args.model) > 1:
            raise InputError("a dataset takes one --model")
        _on_datasets(args)
    elif args.out is None:
        raise InputError("give a DATASET, or --out DIR to measure on simulated scenes")
    elif args.gamma is not None:
        raise InputError("--gamma is for a dataset, not for simulated scenes")
    else:
        _on_scenes(tuple(args.model), args.json, **given)
    return 0


def _on_scenes(
    models: tuple[Path, ...],
    as_json: bool,
    out: Path,
    parts: tuple[str, ...] = (),
    workers: int | None = None,
    **options: Any,
) -> None:
    from nrwatch.evaluation.settings import Settings

    settings = Settings(models, **options)

    from nrwatch.evaluation.runner import PARTS, describe, evaluate  # loads torch
    from nrwatch.report.detection import draw_curves

    for name, summary in evaluate(out, parts or tuple(PARTS), settings, workers):
        shown = json.dumps({"type": name, **summary}) if as_json else describe(name, summary) + "\n"
        print(shown, flush=True)
        if name == "curves":
            draw_curves(summary, out)


def _on_datasets(args: argparse.Namespace) -> None:
    gamma = 0.5 if args.gamma is None else args.gamma
    if not 0 < gamma < 1:
        raise InputError(f"gamma must be between 0 and 1, not {gamma:g}")
    dataset = concatenate(load_dataset(path) for path in args.datasets)
    if not len(dataset):
        raise InputError("the dataset has no rows")

    from nrwatch.models.files import DEFAULT_MODEL, load_model  # loads torch

    model = load_model(args.model[0] if args.model else DEFAULT_MODEL)
    rows = dataset.input(model.input)
    model.require_scorable(rows)
    threshold = math.log(gamma / (1 - gamma))
    print_metrics(summarize(dataset.labels, model.score(rows), threshold), args.json)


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
