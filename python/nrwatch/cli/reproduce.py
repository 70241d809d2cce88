"""Run the paper's experiment on the simulated sites. Repeat an interrupted command to resume it."""

import argparse
import sys
from pathlib import Path

from nrwatch.cli.batch import add_cluster_options
from nrwatch.cli.training import add_training_options, check_seed
from nrwatch.errors import InputError
from nrwatch.training.sites import load_sites


def numbers(text: str) -> set[int]:
    return {int(part) for part in text.split(",")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="for the results, tables and plots")
    add("--sites", type=numbers, metavar="1,2,...", help="rows of Table I (default: all twelve)")
    add_training_options(parser)
    add_cluster_options(parser)


def run(args: argparse.Namespace) -> int:
    check_seed(args.seed)
    sites = {site.number: site for site in load_sites()}
    chosen = sorted(args.sites or sites)
    if unknown := [number for number in chosen if number not in sites]:
        raise InputError(f"there is no site {unknown[0]}; they are {min(sites)} to {max(sites)}")

    from nrwatch.batch.cluster import connect
    from nrwatch.report.paper import draw_figures
    from nrwatch.training.reproduce import paper_settings, reproduce  # loads torch

    settings = paper_settings(args.seed)
    with connect(args.workers, args.scheduler) as client:
        results = reproduce(
            args.out, [sites[n] for n in chosen], settings, args.device, not args.quiet, client
        )
    draw_figures(results, args.out)
    print(f"Wrote results.json, tables.md and the plots in {args.out}.", file=sys.stderr)
    return 0
