"""Options that several commands share, and the objects they describe."""

from __future__ import annotations

import argparse
import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.io.captures import Capture
    from nrwatch.receiver import SearchConfig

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
    """--rate, --freq and --format."""
    group = parser.add_argument_group(
        "for inputs that don't say", "HZ is written as 15.36e6, 15.36M or 632.55MHz"
    )
    group.add_argument("--rate", type=hertz, metavar="HZ", help="sample rate")
    group.add_argument("--freq", type=hertz, metavar="HZ", help="centre frequency")
    group.add_argument("--format", help="sample format: cf32, ci16, ci8 or cu8")


def add_receiver_options(parser: argparse.ArgumentParser) -> None:
    """The input, the hints that narrow the search, and --json."""
    parser.add_argument("input", type=Path, metavar="INPUT", help="a SigMF or raw I/Q recording")
    parser.add_argument("--json", action="store_true", help="write JSON Lines, with every SSB")
    add_format_options(parser)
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


def open_input(args: argparse.Namespace) -> tuple[Capture, SearchConfig]:
    """The recording and the search that `add_receiver_options` describes."""
    from nrwatch.io.captures import open_capture
    from nrwatch.receiver import SearchConfig

    capture = open_capture(args.input, args.rate, args.freq, args.format)
    search = SearchConfig(
        rate_hz=capture.rate_hz,
        frequency_hz=capture.frequency_hz,
        scs_hz=args.scs and args.scs * 1000,
        ssb_offset_hz=args.ssb_offset,
        max_cfo_hz=args.max_cfo,
        pci=args.pci,
        sweep=args.sweep,
    )
    return capture, search


def check_output(out: Path, recordings: list[Path]) -> None:
    """Refuse now an --out that would otherwise fail, or do harm, after all the work."""
    from nrwatch.io.metadata import DATA_SUFFIX, META_SUFFIX

    target = out.resolve()
    if target in map(Path.resolve, recordings) or target.suffix in (DATA_SUFFIX, META_SUFFIX):
        raise InputError(f"--out {out} names a recording")
    if target.is_dir() or not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {out}: it must be a file in a writable folder")
