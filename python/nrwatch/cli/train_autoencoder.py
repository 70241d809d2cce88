"""Train one detector on the datasets of one site or many. Repeat the command to resume it."""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nrwatch.cli.evaluate import print_metrics
from nrwatch.cli.training import add_training_options, check_seed
from nrwatch.detection.inputs import INPUTS
from nrwatch.io.atomic import atomic_write, require_writable
from nrwatch.models.tail import MIN_SCORES, Tail
from nrwatch.training.dataset import (
    GENERATED,
    Dataset,
    concatenate,
    load_dataset,
    require_trainable,
)
from nrwatch.training.metrics import summarize
from nrwatch.training.preset import PRESETS, load_preset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", type=Path, nargs="+", metavar="DATASET", help="from `nrwatch dataset`")
    add("--out", type=Path, required=True, metavar="FILE", help="the model to write")
    add(
        "--input",
        choices=list(INPUTS),
        default="residual",
        help="what the network sees; the paper's is magnitude (default: %(default)s)",
    )
    add("--preset", default="default", metavar="NAME", help=f"{', '.join(PRESETS)} or a YAML file")
    add(
        "--balance",
        choices=("oversample", "none"),
        default="oversample",
        help="how to level the classes (default: %(default)s)",
    )
    add(
        "--test-share",
        type=float,
        default=0.2,
        metavar="X",
        help="share of the source SSBs to hold out (default: %(default)s)",
    )
    add_training_options(parser)
    add("--json", action="store_true", help="the held-out metrics as JSON")


def run(args: argparse.Namespace) -> int:
    check_seed(args.seed)
    preset = load_preset(args.preset)
    dataset = concatenate(load_dataset(path) for path in args.datasets)
    require_trainable(dataset, args.input)
    checkpoint = args.out.parent / f"{args.out.name}.checkpoint"
    for path in (args.out, checkpoint):
        require_writable(path, [*args.datasets, None if args.preset in PRESETS else args.preset])

    from nrwatch.training.recipe import train_detector  # loads torch

    trained = train_detector(
        dataset,
        args.input,
        preset,
        args.seed,
        args.test_share,
        args.balance == "oversample",
        args.device,
        checkpoint,
        not args.quiet,
    )
    with atomic_write(args.out) as file:
        file.write(trained.model.to_bytes())
    checkpoint.unlink()

    summary = summarize(trained.held_out.labels, trained.scores)
    notes = [f"Wrote {args.out}. The metrics are of held-out rows, at gamma = 0.5."]
    if trained.model.tail == Tail():
        notes.append(
            f"Only {summary['clean']} clean rows were held out, and calibration needs "
            f"{MIN_SCORES}: the detector will use gamma = 0.5 as its threshold."
        )
    if (dataset.source == GENERATED).any():
        notes.append("If the generator saw the held-out SSBs, these metrics are too kind.")
    if len(sites := np.unique(dataset.site[dataset.source != GENERATED])) > 1:
        notes += [_site_note(str(site), trained.held_out, trained.scores) for site in sites]
    print(*notes, sep="\n", file=sys.stderr)
    print_metrics(summary, args.json)
    return 0


def _site_note(site: str, held_out: Dataset, scores: NDArray[np.float32]) -> str:
    """A good figure for the whole fleet can hide a site where the model fails."""
    here = held_out.site == site
    clean, jammed = (scores[here & (held_out.labels == label)] > 0 for label in (0, 1))
    return (
        f"{site!r}: {clean.sum()} false alarms in {len(clean)} clean rows, "
        f"{(~jammed).sum()} misses in {len(jammed)} jammed."
    )
