"""Run the detector's flowgraph on a recording, and say when its SSBs are jammed."""

import argparse
from pathlib import Path

from nrwatch.cli.options import add_receiver_options, open_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_receiver_options(parser)
    group = parser.add_argument_group("detector")
    group.add_argument(
        "--profile", type=Path, metavar="FILE", help="a site profile, from nrwatch calibrate"
    )
    group.add_argument(
        "--detector",
        default="cae",
        metavar="NAME",
        help="cae (the default), power, empty, evm, or your own as module:name",
    )
    group.add_argument(
        "--model", type=Path, metavar="FILE", help="a safetensors model (default: the one supplied)"
    )
    group.add_argument(
        "--learning",
        type=float,
        default=1.0,
        metavar="S",
        help="seconds taken as clean air, for a beam in no profile (default: %(default)s)",
    )
    group.add_argument(
        "--false-alarms",
        type=float,
        default=1.0,
        metavar="N",
        help="false alarms a day to aim for (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    capture, search = open_input(args)  # first, so that bad input is refused without a wait
    if args.profile:
        from nrwatch.detection.profile import load_profile

        search = load_profile(args.profile).guide(search)

    from nrwatch.blocks.flowgraphs import run_detection
    from nrwatch.cli.output import Output
    from nrwatch.detection import Detector, DetectorConfig

    config = DetectorConfig(
        model=args.model,
        learning_s=args.learning,
        false_alarms_per_day=args.false_alarms,
        detector=args.detector,
        profile=args.profile,
    )
    Detector(config)  # checks the model and loads torch before the clock starts
    with Output(search, capture.sample_count, args.json) as output:
        output.finish(run_detection(capture, search, config, output.add, output.show_progress))
    return 0
