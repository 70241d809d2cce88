"""Run the detector's flowgraph on recordings or a radio, and say when the SSBs are jammed."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nrwatch.cli.batch import add_cluster_options
from nrwatch.cli.inputs import open_stream
from nrwatch.cli.options import add_receiver_options
from nrwatch.cli.unattended import (
    add_output_options,
    check_outputs,
    open_sensor,
    saved_baseline,
    start_record,
)

if TYPE_CHECKING:
    from nrwatch.detection import DetectorConfig
    from nrwatch.detection.events import Event
    from nrwatch.io.captures import Capture
    from nrwatch.io.events import Record
    from nrwatch.io.live import LiveSource
    from nrwatch.io.pipe import Pipe
    from nrwatch.outputs.sensor import Sensor
    from nrwatch.receiver import SearchConfig

_BATCH_OPTIONS = ("more", "out", "workers", "scheduler")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_receiver_options(parser)
    parser.add_argument(
        "more", nargs="*", default=[], metavar="INPUT", help="more recordings, for a batch"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="keep each recording's result, for a rerun to skip"
    )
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
        help="seconds in which the site is first learnt (default: %(default)s)",
    )
    group.add_argument(
        "--false-alarms",
        type=float,
        default=1.0,
        metavar="N",
        help="false alarms a day to aim for (default: %(default)s)",
    )
    add_output_options(parser)
    add_cluster_options(parser)


def open_guided(args: argparse.Namespace) -> tuple[Capture | LiveSource | Pipe, SearchConfig]:
    """The input, and its search as the profile narrows it."""
    source, search = open_stream(args)
    if args.profile:
        from nrwatch.detection.profile import load_profile

        search = load_profile(args.profile).guide(search)
    return source, search


def detector_config(args: argparse.Namespace) -> DetectorConfig:
    from nrwatch.detection import DetectorConfig

    return DetectorConfig(
        model=args.model,
        learning_s=args.learning,
        false_alarms_per_day=args.false_alarms,
        detector=args.detector,
        profile=args.profile,
    )


def tell_sensor(sensor: Sensor, events: list[Event], records: list[Record]) -> None:
    from nrwatch.detection.events import Verdict

    shares = (each.observation.clipped for each in events if isinstance(each, Verdict))
    sensor.status.clip(float(max(shares, default=0)))
    sensor.add(records)


def run(args: argparse.Namespace) -> int:
    batch = argparse.Namespace(**{name: vars(args).pop(name) for name in _BATCH_OPTIONS})
    if any(value not in (None, []) for value in vars(batch).values()):
        from nrwatch.cli.detect_batch import run_batch

        return run_batch(args, batch)
    source, search = open_guided(args)  # first, so that bad input is refused without a wait
    capture = check_outputs(args, source)

    from nrwatch.blocks.flowgraphs import run_detection
    from nrwatch.cli.output import Output
    from nrwatch.detection import Detector

    config = replace(detector_config(args), live=capture is None)
    saved = saved_baseline(args, source)
    if saved and not args.profile:
        search = saved.restore(search)
        config = replace(config, profile=saved.path if saved.restored else None)
    detector = Detector(config)  # loads torch before the clock starts
    start = start_record(args, source, detector.threshold(), saved)
    with (
        open_sensor(args, start, capture) as sensor,
        Output(search, source.sample_count, args.json) as output,
    ):
        if saved and sensor:
            saved.tell = sensor.say

        def on_events(events: list[Event]) -> None:
            records = output.add(events)
            if sensor:
                tell_sensor(sensor, events, records)
            if saved:
                saved.follow(detector, events)

        def on_progress(samples: int) -> None:
            output.show_progress(samples)
            if sensor:
                sensor.progress(samples)

        remember = sensor.evidence.remember if sensor and sensor.evidence and not capture else None
        samples = run_detection(source, search, detector, on_events, on_progress, remember)
        if saved:
            saved.close(detector)
        summary = output.finish(samples, source=start["input"], run=start)
        if sensor:
            sensor.finish(summary)
    return 0
