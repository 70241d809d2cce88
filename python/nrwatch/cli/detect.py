"""Run the detector's flowgraph on a recording or a radio, and say when its SSBs are jammed."""

import argparse
from pathlib import Path

from nrwatch.cli.options import add_receiver_options, open_stream
from nrwatch.cli.unattended import add_output_options, check_outputs, open_sensor, start_record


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
    add_output_options(parser)


def run(args: argparse.Namespace) -> int:
    source, search = open_stream(args)  # first, so that bad input is refused without a wait
    capture = check_outputs(args, source)
    if args.profile:
        from nrwatch.detection.profile import load_profile

        search = load_profile(args.profile).guide(search)

    from nrwatch.blocks.flowgraphs import run_detection
    from nrwatch.cli.output import Output
    from nrwatch.detection import Detector, DetectorConfig
    from nrwatch.detection.events import Event, Verdict

    config = DetectorConfig(
        model=args.model,
        learning_s=args.learning,
        false_alarms_per_day=args.false_alarms,
        detector=args.detector,
        profile=args.profile,
    )
    # Checks the model and loads torch before the clock starts.
    start = start_record(args, source, Detector(config).threshold())
    with (
        open_sensor(args, start, capture) as sensor,
        Output(search, source.sample_count, args.json) as output,
    ):

        def on_events(events: list[Event]) -> None:
            records = output.add(events)
            if sensor:
                shares = (each.observation.clipped for each in events if isinstance(each, Verdict))
                sensor.status.clip(float(max(shares, default=0)))
                sensor.add(records)

        def on_progress(samples: int) -> None:
            output.show_progress(samples)
            if sensor:
                sensor.progress(samples)

        remember = sensor.evidence.remember if sensor and sensor.evidence and not capture else None
        samples = run_detection(source, search, config, on_events, on_progress, remember)
        summary = output.finish(samples, run=start)
        if sensor:
            sensor.finish(summary)
    return 0
