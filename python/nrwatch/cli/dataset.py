"""Turn one site's recordings into a labelled dataset of SSBs."""

import argparse
import sys
from pathlib import Path
from typing import Any

from nrwatch.cli.batch import add_cluster_options, exit_status, refuse_repeats
from nrwatch.cli.inputs import check_output
from nrwatch.cli.options import add_format_options, add_search_options
from nrwatch.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "annotated", nargs="*", type=Path, metavar="INPUT", help="SigMF with jammer annotations"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the dataset")
    files: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "type": Path}
    parser.add_argument("--clean", metavar="FILE", help="recordings with no jammer", **files)
    parser.add_argument("--jammed", metavar="FILE", help="recordings jammed throughout", **files)
    parser.add_argument(
        "--sjr",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="also add AWGN to each clean SSB, at an SJR uniform in this range of dB",
    )
    parser.add_argument(
        "--copies", type=int, metavar="N", help="jammed rows for each clean SSB (default: 1)"
    )
    parser.add_argument("--site", default="site", metavar="NAME", help="stored with each row")
    parser.add_argument(
        "--input", choices=("magnitude", "residual"), help="make only these rows (default: both)"
    )
    parser.add_argument(
        "--baseline-ssbs",
        type=int,
        default=50,
        metavar="N",
        help="clean SSBs that make a beam's baseline (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0, help="of the added noise")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep each recording's rows, for a rerun to skip"
    )
    add_cluster_options(parser)
    add_format_options(parser)
    add_search_options(parser)


def run(args: argparse.Namespace) -> int:
    from nrwatch.cli.dataset_batch import make_dataset
    from nrwatch.detection.baseline import MIN_SSBS
    from nrwatch.training.captures import Recipe
    from nrwatch.training.dataset import DEFAULT_INPUTS, save_dataset

    if args.copies is not None and not args.sjr:
        raise InputError("--copies needs --sjr")
    recipe = Recipe(
        site=args.site,
        inputs=(args.input,) if args.input else DEFAULT_INPUTS,
        sjr_range_db=args.sjr and tuple(args.sjr),
        copies=1 if args.copies is None else args.copies,
        baseline_ssbs=args.baseline_ssbs,
        seed=args.seed,
    )
    recordings = {
        labels: getattr(args, labels) or [] for labels in ("clean", "annotated", "jammed")
    }
    paths = [path for each in recordings.values() for path in each]
    _check_paths(paths, args.out)
    dataset, statuses = make_dataset(args, recordings, recipe)
    if dataset is None:
        return exit_status(statuses, len(paths))
    if not len(dataset):
        advice = (
            f"; residual rows need {2 * MIN_SSBS} clean SSBs of a beam, "
            "so add --clean recordings or use --input magnitude"
        )
        raise InputError(f"no rows could be made{advice if 'residual' in recipe.inputs else ''}")
    save_dataset(dataset, args.out)
    jammed = int(dataset.labels.sum())
    print(f"{args.out}: {len(dataset) - jammed} clean and {jammed} jammed rows", file=sys.stderr)
    return exit_status(statuses, len(paths))


def _check_paths(samples: list[Path], out: Path) -> None:
    if not samples:
        raise InputError("give at least one recording (see nrwatch dataset --help)")
    refuse_repeats(samples)
    check_output(out, samples)
