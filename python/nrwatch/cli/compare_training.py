"""Compare per-site, pooled and leave-one-site-out training. Repeat the command to resume it."""

import argparse
import sys
from pathlib import Path

from nrwatch.cli.batch import add_cluster_options
from nrwatch.cli.training import add_training_options, check_seed
from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.training.preset import PRESETS, load_preset
from nrwatch.training.sites import load_sites

_PRESET_FOR = {"magnitude": "cae", "residual": "default"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", type=Path, nargs="*", metavar="DATASET", help="(default: 12 simulated sites)")
    add("--out", type=Path, required=True, metavar="DIR", help="for the results and tables")
    add("--test", type=Path, nargs="+", metavar="DATASET", help="the same sites on another day")
    add("--input", choices=list(INPUTS), help="only this one (default: magnitude and residual)")
    add(
        "--preset",
        metavar="NAME",
        help=f"{', '.join(PRESETS)} or a YAML file (default: cae for magnitude, else default)",
    )
    add_training_options(parser)
    add_cluster_options(parser)


def run(args: argparse.Namespace) -> int:
    check_seed(args.seed)
    if args.test and not args.datasets:
        raise InputError("--test needs datasets to train on, given before it")
    inputs = [args.input] if args.input else list(_PRESET_FOR)
    presets = {i: load_preset(args.preset or _PRESET_FOR.get(i, "default")) for i in inputs}

    from nrwatch.batch.cluster import connect
    from nrwatch.training.fleet import Settings, compare  # loads torch
    from nrwatch.training.fleet_data import recorded_sites

    sites = (
        recorded_sites(args.datasets, args.test or [], inputs, args.seed)
        if args.datasets
        else load_sites()
    )
    with connect(args.workers, args.scheduler) as client:
        compare(args.out, sites, Settings(presets, args.seed), args.device, not args.quiet, client)
    print((args.out / "tables.md").read_text(), end="")
    print(f"Wrote results.json and tables.md in {args.out}.", file=sys.stderr)
    return 0
