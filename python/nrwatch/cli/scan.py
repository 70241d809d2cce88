"""Find the cells and SSBs in a recording, on a radio, or across a band."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from nrwatch.cli.options import add_receiver_options, open_input
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.cli.output import Output
    from nrwatch.io.captures import Capture
    from nrwatch.io.live import LiveSource
    from nrwatch.receiver import SearchConfig

_LIVE_S = 5.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_receiver_options(parser)
    parser.add_argument(
        "--band",
        metavar="NAME",
        help="such as n71: step a radio across it, or search other input on its raster alone",
    )


def run(args: argparse.Namespace) -> int:
    from nrwatch.cli.output import Output
    from nrwatch.io.live import RADIO_SCHEMES, LiveSource
    from nrwatch.nr.bands import band_points

    points = band_points(args.band) if args.band else None
    if points and (args.gscn or args.sweep or args.ssb_offset is not None):
        raise InputError("--band can't go with --gscn, --ssb-offset or --sweep")
    if points and str(args.input).startswith(RADIO_SCHEMES):
        from nrwatch.cli.survey import survey

        return survey(args, points)

    source, search = open_input(args, live_s=_LIVE_S)
    search = replace(search, points=points)
    with Output(search, source.sample_count, args.json) as output:
        if isinstance(source, LiveSource):
            output.finish(_scan_live(source, search, output))
        else:
            output.finish(_scan_file(source, search, output))
    return 0


def _scan_file(capture: Capture, search: SearchConfig, output: Output) -> int:
    from nrwatch.io.captures import CaptureReader
    from nrwatch.receiver.meter import measure
    from nrwatch.receiver.stream import StreamReceiver

    receiver, reader, start = StreamReceiver(search), CaptureReader(capture), 0
    output.add([measure(capture.read(capture.sample_count // 2, 4096))])
    for end in reader.steps():
        output.add(receiver.read(reader, capture.marks_between(start, end)))
        output.show_progress(start := end)
    output.add(receiver.finish(reader))
    return reader.end


def _scan_live(source: LiveSource, search: SearchConfig, output: Output) -> int:
    from nrwatch.blocks.live import Listener
    from nrwatch.blocks.signals import stop_request

    with stop_request() as stop, Listener(source, search, stop) as air:
        for _, heard in air:
            output.add(heard)
            output.show_progress(air.end)
    return air.end
