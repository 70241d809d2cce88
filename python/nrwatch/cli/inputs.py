"""Opens the input, and makes the search, that the shared options describe."""

from __future__ import annotations

import argparse
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from nrwatch.cli.options import content
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.io.captures import Capture
    from nrwatch.io.live import LiveSource
    from nrwatch.io.pipe import Pipe
    from nrwatch.receiver import SearchConfig

_RADIO_RATE_HZ = 15.36e6
_LIVE_LOAD = 0.4  # cores, for the search until a cell is found


def open_input(
    args: argparse.Namespace, live_s: float = math.inf
) -> tuple[Capture | LiveSource, SearchConfig]:
    """The input and the search that `add_receiver_options` describes.

    Live input runs for `live_s` unless --duration is given.
    """
    from nrwatch.io.live import SCHEMES

    source: Capture | LiveSource
    if str(args.input).startswith(SCHEMES):
        source = open_live(args, live_s)
        search = replace(_search(args, source), blind_load=_LIVE_LOAD)
    else:
        _refuse_live_options(args)
        source = _open_capture(args, _centre_hz(args))
        source = replace(source, frequency_hz=source.frequency_hz or _ssb_hz(args))
        count = min(source.sample_count, _duration_s(args, math.inf) * source.rate_hz)
        source = replace(source, sample_count=max(round(count), 1))
        search = _search(args, source)
    return source, _at_gscn(args, search)


def open_stream(
    args: argparse.Namespace, live_s: float = math.inf
) -> tuple[Capture | LiveSource | Pipe, SearchConfig]:
    """As `open_input`, for a command that can also read standard input."""
    from nrwatch.io.formats import parse_format
    from nrwatch.io.pipe import Pipe

    if str(args.input) != "-":
        return open_input(args, live_s)
    _refuse_live_options(args)
    if not args.format or args.rate is None or args.columns or args.variable:
        raise InputError("standard input takes raw samples: give --format and --rate")
    if os.isatty(0):
        raise InputError("standard input is a terminal: pipe samples into it")
    frequency_hz = _centre_hz(args) or _ssb_hz(args)
    pipe = Pipe(parse_format(args.format), args.rate, frequency_hz, args.swap_iq)
    search = _at_gscn(args, _search(args, pipe))
    if (limit := _duration_s(args, math.inf) * pipe.rate_hz) < math.inf:
        pipe.limit = max(round(limit), 1)
    return pipe, search


def _refuse_live_options(args: argparse.Namespace) -> None:
    if args.gain is not None or args.antenna or args.untagged:
        raise InputError("--gain, --antenna and --untagged are for live input")


def _at_gscn(args: argparse.Namespace, search: SearchConfig) -> SearchConfig:
    if not (ssb_hz := _ssb_hz(args)):
        return search
    if args.ssb_offset is not None:
        raise InputError("give --gscn or --ssb-offset, not both")
    return replace(search, ssb_offset_hz=ssb_hz - (search.frequency_hz or ssb_hz))


def open_recording(args: argparse.Namespace) -> tuple[Capture, SearchConfig]:
    """As `open_input`, for a command with only the format and search options."""
    capture = _open_capture(args, args.freq)
    return capture, _search(args, capture)


def open_live(args: argparse.Namespace, live_s: float = math.inf) -> LiveSource:
    """The radio or stream that `add_input_options` describes. Nothing is opened yet."""
    from nrwatch.io.live import RADIO_SCHEMES, LiveSource
    from nrwatch.receiver import SearchConfig

    name = str(args.input)
    if args.format:
        raise InputError("--format is for raw files: live input is complex floats")
    if any(content(args).values()):
        raise InputError("--columns, --variable and --swap-iq are not for live input")
    if args.rate is None and name.startswith("zmq"):
        raise InputError(f"{name}: give the stream's sample rate with --rate")
    rate_hz = _RADIO_RATE_HZ if args.rate is None else args.rate
    frequency_hz = _centre_hz(args) or _ssb_hz(args)
    SearchConfig(rate_hz, frequency_hz)  # refuses a rate or frequency that is of no use
    if args.untagged and name.startswith(RADIO_SCHEMES):
        raise InputError("--untagged is for ZeroMQ")
    duration_s = _duration_s(args, live_s)
    return LiveSource(
        name, rate_hz, frequency_hz, args.gain, args.antenna, duration_s, not args.untagged
    )


def _open_capture(args: argparse.Namespace, frequency_hz: float | None) -> Capture:
    from nrwatch.io.captures import open_capture
    from nrwatch.receiver import SearchConfig

    if str(args.input) == "-":
        raise InputError("only scan and detect read standard input")
    if args.rate is not None:
        SearchConfig(args.rate)  # refuses a rate that is of no use, before a long conversion
    return open_capture(args.input, args.rate, frequency_hz, args.format, **content(args))


def _search(args: argparse.Namespace, source: Capture | LiveSource | Pipe) -> SearchConfig:
    from nrwatch.receiver import SearchConfig

    return SearchConfig(
        rate_hz=source.rate_hz,
        frequency_hz=source.frequency_hz,
        scs_hz=args.scs and args.scs * 1000,
        ssb_offset_hz=args.ssb_offset,
        max_cfo_hz=args.max_cfo,
        pci=args.pci,
        sweep=args.sweep,
    )


def _centre_hz(args: argparse.Namespace) -> float | None:
    from nrwatch.nr.raster import arfcn_to_hz

    if args.arfcn is not None and args.freq is not None:
        raise InputError("give --freq or --arfcn, not both")
    return args.freq if args.arfcn is None else arfcn_to_hz(args.arfcn)


def _ssb_hz(args: argparse.Namespace) -> float | None:
    from nrwatch.nr.raster import gscn_to_hz

    return None if args.gscn is None else gscn_to_hz(args.gscn)


def _duration_s(args: argparse.Namespace, default_s: float) -> float:
    if args.duration is not None and not args.duration > 0:
        raise InputError(f"the duration must be above 0 s, not {args.duration:g}")
    return args.duration or default_s


def check_output(out: Path, recordings: list[Path]) -> None:
    """Refuse now an --out that would otherwise fail, or do harm, after all the work."""
    from nrwatch.io.atomic import require_writable
    from nrwatch.io.metadata import DATA_SUFFIX, META_SUFFIX

    target = out.resolve()
    if target in map(Path.resolve, recordings) or target.suffix in (DATA_SUFFIX, META_SUFFIX):
        raise InputError(f"--out {out} names a recording")
    require_writable(out, recordings)
