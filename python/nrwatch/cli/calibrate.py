"""Save a site profile from clean air, recorded or live, for nrwatch detect --profile."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nrwatch.cli.inputs import check_output, open_input
from nrwatch.cli.options import add_input_options, add_search_options
from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write

if TYPE_CHECKING:
    from nrwatch.io.captures import Capture
    from nrwatch.io.live import LiveSource
    from nrwatch.receiver import Observation, SearchConfig

_LIVE_S = 5.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="FILE", help="the profile")
    parser.add_argument(
        "--force", action="store_true", help="save it even if the recording looks jammed"
    )
    add_search_options(parser)


def run(args: argparse.Namespace) -> int:
    from nrwatch.io.live import LiveSource

    source, search = open_input(args, live_s=_LIVE_S)
    if isinstance(source, LiveSource):
        recordings, duration_s = [], source.duration_s
    else:
        recordings, duration_s = [source.path], source.sample_count / source.rate_hz
    check_output(args.out, recordings)

    from nrwatch.detection.calibration import calibrate, complaint
    from nrwatch.detection.residual import decibels

    result = calibrate(_observe(source, search), search, duration_s, args.force)
    if result.doubts:
        if not args.force:
            raise InputError(f"{complaint(result.doubts)} (--force saves it anyway)")
        print(f"nrwatch: {complaint(result.doubts)}", file=sys.stderr)
    with atomic_write(args.out) as file:
        file.write(result.profile.to_bytes())
    for (offset_hz, scs_hz, pci, index), beam in sorted(result.profile.beams.items()):
        print(
            f"PCI {pci}, beam {index}, {scs_hz // 1000} kHz, {offset_hz / 1e6:+.3f} MHz: "
            f"SNR {decibels(beam.baseline.signal_power / beam.baseline.noise_power):.1f} dB"
        )
    return 0


def _observe(source: Capture | LiveSource, search: SearchConfig) -> Iterator[list[Observation]]:
    from nrwatch.detection.events import Gap, Outage
    from nrwatch.io.live import LiveSource
    from nrwatch.receiver import Observation
    from nrwatch.receiver.continuity import RETUNINGS

    batches = _listen(source, search) if isinstance(source, LiveSource) else _read(source, search)
    for heard in batches:
        for item in heard:
            if isinstance(item, Gap) and item.cause in RETUNINGS:
                raise InputError(
                    f"the tuning changed at {item.time_s:.3f} s, and a profile holds for only one"
                )
            if isinstance(item, Outage):
                raise InputError(f"the input stalled at {item.start_s:.3f} s")
        yield [item for item in heard if isinstance(item, Observation)]


def _listen(source: LiveSource, search: SearchConfig) -> Iterator[Sequence[object]]:
    from threading import Event

    from nrwatch.blocks.live import Listener

    with Listener(source, search, Event()) as air:
        yield from (heard for _, heard in air)


def _read(capture: Capture, search: SearchConfig) -> Iterator[Sequence[object]]:
    from tqdm import tqdm

    from nrwatch.io.captures import CaptureReader
    from nrwatch.receiver.stream import StreamReceiver

    reader, total = CaptureReader(capture), capture.sample_count
    with tqdm(total=total, unit="S", unit_scale=True, delay=1, leave=False, disable=None) as bar:
        for heard in reader.hear(StreamReceiver(search)):
            yield heard
            bar.update(reader.end - bar.n)
