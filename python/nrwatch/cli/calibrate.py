"""Save a site profile from a recording of clean air, for nrwatch detect --profile."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nrwatch.cli.options import add_format_options, add_search_options, check_output, open_input
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.io.captures import Capture
    from nrwatch.receiver import Observation, SearchConfig

_CHUNK_SAMPLES = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a SigMF or raw I/Q recording")
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="FILE", help="the profile")
    parser.add_argument(
        "--force", action="store_true", help="save it even if the recording looks jammed"
    )
    add_format_options(parser)
    add_search_options(parser)


def run(args: argparse.Namespace) -> int:
    capture, search = open_input(args)
    check_output(args.out, [capture.path])

    from nrwatch.detection.baseline import decibels
    from nrwatch.detection.calibration import calibrate
    from nrwatch.io.atomic import atomic_write

    result = calibrate(_observe(capture, search), search, capture.sample_count / capture.rate_hz)
    if result.doubts:
        complaint = f"the recording looks jammed: {'; '.join(result.doubts)}"
        if not args.force:
            raise InputError(f"{complaint} (--force saves it anyway)")
        print(f"nrwatch: {complaint}", file=sys.stderr)
    with atomic_write(args.out) as file:
        file.write(result.profile.to_bytes())
    for (offset_hz, scs_hz, pci, index), baseline in sorted(result.profile.baselines.items()):
        print(
            f"PCI {pci}, beam {index}, {scs_hz // 1000} kHz, {offset_hz / 1e6:+.3f} MHz: "
            f"SNR {decibels(baseline.snr * baseline.mean_signal):.1f} dB"
        )
    return 0


def _observe(capture: Capture, search: SearchConfig) -> Iterator[list[Observation]]:
    from tqdm import tqdm

    from nrwatch.receiver import Receiver

    receiver, total = Receiver(search), capture.sample_count
    with tqdm(total=total, unit="S", unit_scale=True, delay=1, leave=False, disable=None) as bar:
        for chunk in capture.chunks(_CHUNK_SAMPLES):
            yield receiver.push(chunk)
            bar.update(len(chunk))
    yield receiver.flush()
