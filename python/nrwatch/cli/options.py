"""Options that several commands share."""

from __future__ import annotations

import argparse
import math
import re
from typing import Any

_FREQUENCY = re.compile(r"(?P<number>.*?)\s*(?P<prefix>[kKMG]?)(?:[Hh]z)?", re.DOTALL)
_EXPONENTS = {"": "", "k": "e3", "K": "e3", "M": "e6", "G": "e9"}


def hertz(text: str) -> float:
    """Read a frequency such as 15.36e6, 15.36M or 632.55MHz."""
    parts = _FREQUENCY.fullmatch(text)
    assert parts  # every group may be empty
    # The prefix goes in as an exponent, since multiplying by it would round a second time.
    value = float(parts["number"] + _EXPONENTS[parts["prefix"]])
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def add_format_options(parser: argparse.ArgumentParser) -> None:
    """--rate, --freq, --format and the content options."""
    group = parser.add_argument_group(
        "for inputs that don't say", "HZ is written as 15.36e6, 15.36M or 632.55MHz"
    )
    group.add_argument("--rate", type=hertz, metavar="HZ", help="sample rate")
    group.add_argument("--freq", type=hertz, metavar="HZ", help="centre frequency")
    group.add_argument("--format", help="cf32, ci16, ci8 or cu8; or csv, wav, npy or mat")
    add_content_options(parser)


def add_content_options(parser: argparse.ArgumentParser) -> None:
    """Where in a file I and Q are."""
    group = parser.add_argument_group("for files that are ambiguous")
    group.add_argument(
        "--columns", metavar="I,Q", help="by name or from 1: I and Q, or one complex column"
    )
    group.add_argument(
        "--variable", metavar="NAME", help="MATLAB's variable, or I,Q; or an archive's recording"
    )
    group.add_argument("--swap-iq", action="store_true", help="exchange I and Q")


def content(args: argparse.Namespace) -> dict[str, Any]:
    """The content options, as keywords of `open_capture`."""
    return {"columns": args.columns, "variable": args.variable, "swapped": args.swap_iq}


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """INPUT, which may be live, and how to read or tune it."""
    parser.add_argument(
        "input",
        metavar="INPUT",
        help="a recording, - for stdin, soapy:ARGS, uhd:ARGS, zmq:ADDRESS or zmq-pull:ADDRESS",
    )
    add_format_options(parser)
    group = parser.add_argument_group("tuning and live input")
    group.add_argument("--arfcn", type=int, metavar="N", help="centre frequency, as an NR-ARFCN")
    group.add_argument(
        "--gscn", type=int, metavar="N", help="the SSB's place, and the centre if none is given"
    )
    group.add_argument("--gain", type=float, metavar="DB", help="default: mid-range")
    group.add_argument("--antenna", metavar="NAME", help="the radio's port")
    group.add_argument("--duration", type=float, metavar="S", help="stop after this many seconds")
    group.add_argument("--untagged", action="store_true", help="the ZeroMQ sender passes no tags")


def add_receiver_options(parser: argparse.ArgumentParser) -> None:
    """The input, the hints that narrow the search, and --json."""
    add_input_options(parser)
    parser.add_argument("--json", action="store_true", help="write JSON Lines, with every SSB")
    add_search_options(parser)


def add_search_options(parser: argparse.ArgumentParser) -> None:
    """The hints that narrow the search."""
    group = parser.add_argument_group(
        "search", "by default, both spacings at every synchronization raster point in the band"
    )
    group.add_argument("--scs", type=int, choices=(15, 30), help="subcarrier spacing in kHz")
    group.add_argument(
        "--ssb-offset", type=hertz, metavar="HZ", help="SSB frequency less the centre frequency"
    )
    group.add_argument(
        "--max-cfo", type=hertz, metavar="HZ", help="largest frequency error (default: 20 ppm)"
    )
    group.add_argument("--pci", type=int, metavar="N", help="only this cell, 0 to 1007")
    group.add_argument(
        "--sweep", action="store_true", help="search the whole band, off the raster too (slow)"
    )
