"""Find the cells and SSBs in a recording, on a radio, or across a band."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from nrwatch.cli.inputs import open_stream
from nrwatch.cli.options import add_receiver_options
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.cli.output import Output
    from nrwatch.io.captures import Capture
    from nrwatch.io.live import LiveSource
    from nrwatch.io.pipe import Pipe
    from nrwatch.receiver import SearchConfig
    from nrwatch.receiver.types import Samples

_LIVE_S = 5.0
_MIRROR_S = 0.045  # of the input, tried with I and Q swapped: two SSB periods of the usual 20 ms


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
    from nrwatch.io.pipe import Pipe
    from nrwatch.nr.bands import band_points

    points = band_points(args.band) if args.band else None
    if points and (args.gscn or args.sweep or args.ssb_offset is not None):
        raise InputError("--band can't go with --gscn, --ssb-offset or --sweep")
    if points and str(args.input).startswith(RADIO_SCHEMES):
        from nrwatch.cli.survey import survey

        return survey(args, points)

    source, search = open_stream(args, live_s=_LIVE_S)
    search = replace(search, points=points)
    count = round(_MIRROR_S * search.rate_hz)
    opening: list[Samples] = []
    with Output(search, source.sample_count, args.json) as output:
        if isinstance(source, LiveSource):
            output.finish(_scan_live(source, search, output))
        elif isinstance(source, Pipe):
            output.finish(_scan_pipe(source, search, output, opening, count))
        else:
            output.finish(_scan_file(source, search, output))
            opening = [] if output.found else [source.read(0, count)]
    if opening and not output.found and (pcis := _cells_if_swapped(opening, search)):
        advice = "leave out" if args.swap_iq else "add"
        print(
            f"With I and Q swapped there is a cell (PCI {pcis}): {advice} --swap-iq.",
            file=sys.stderr,
        )
    return 0


def _cells_if_swapped(chunks: list[Samples], search: SearchConfig) -> str:
    from nrwatch.io.formats import swap_iq
    from nrwatch.receiver import Receiver

    receiver, found = Receiver(search, whole_carrier=False), []
    for chunk in chunks:
        swap_iq(chunk)
        found += receiver.push(chunk)
    return ", ".join(map(str, sorted({ssb.pci for ssb in found + receiver.flush()})))


def _scan_pipe(
    pipe: Pipe, search: SearchConfig, output: Output, opening: list[Samples], count: int
) -> int:
    """Also adds the first `count` samples to `opening`."""
    from nrwatch.receiver.meter import measure
    from nrwatch.receiver.stream import StreamReceiver
    from nrwatch.receiver.window import SampleWindow

    receiver, window = StreamReceiver(search, whole_carrier=False), SampleWindow(search.rate_hz)
    for chunk in pipe.chunks():
        if window.end < count:
            opening.append(chunk[: count - window.end].copy())
        with window.holding(chunk):
            output.add([*receiver.read(window), *([measure(chunk)] if len(chunk) > 1 else [])])
        output.show_progress(window.end)
    output.add(receiver.finish(window))
    return window.end


def _scan_file(capture: Capture, search: SearchConfig, output: Output) -> int:
    from nrwatch.io.captures import CaptureReader
    from nrwatch.receiver.meter import measure
    from nrwatch.receiver.stream import StreamReceiver

    reader = CaptureReader(capture)
    output.add([measure(capture.read(capture.sample_count // 2, 4096))])
    for heard in reader.hear(StreamReceiver(search, whole_carrier=False)):
        output.add(heard)
        output.show_progress(reader.end)
    return reader.end


def _scan_live(source: LiveSource, search: SearchConfig, output: Output) -> int:
    from nrwatch.blocks.live import Listener
    from nrwatch.blocks.signals import stop_request

    with stop_request() as stop, Listener(source, search, stop) as air:
        for _, heard in air:
            output.add(heard)
            output.show_progress(air.end)
    return air.end
