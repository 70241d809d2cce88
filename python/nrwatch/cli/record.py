"""Record a radio or a ZeroMQ stream to SigMF, with a new capture segment at each gap."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nrwatch.cli.inputs import open_live
from nrwatch.cli.options import add_input_options
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.blocks.feed import Piece
    from nrwatch.io.live import LiveSource
    from nrwatch.receiver.types import Samples

_SPARE_BYTES = 256 << 20  # left free on the disk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument(
        "-o", "--out", type=Path, required=True, metavar="FILE", help="the recording, or its stem"
    )
    parser.add_argument("--force", action="store_true", help="replace a recording of that name")


def run(args: argparse.Namespace) -> int:
    from nrwatch.io.metadata import sigmf_pair

    source = open_live(args)
    if not args.force and any(path.exists() for path in sigmf_pair(args.out)):
        raise InputError(f"{args.out} exists (--force replaces it)")

    from nrwatch.blocks.feed import pieces
    from nrwatch.blocks.signals import stop_request
    from nrwatch.io.writer import write_sigmf

    take = _Take(source, args.out.resolve().parent)
    with stop_request() as stop, closing(pieces(source, stop)) as stream:
        path = write_sigmf(
            args.out,
            take.chunks(stream),
            source.rate_hz,
            source.frequency_hz,
            description=f"Recorded from {source.name}",
            segments=take.segments,
            live=True,
        )
    print(f"{path}: {take.end / source.rate_hz:.4g} s, gaps: {len(take.segments) - 1}")
    return 0


class _Take:
    """One recording's samples, and its capture segments so far."""

    def __init__(self, source: LiveSource, folder: Path) -> None:
        self.segments: list[dict[str, Any]] = []
        self.end = 0
        self._source, self._folder = source, folder

    def chunks(self, stream: Iterable[Piece]) -> Iterator[Samples]:
        from nrwatch.cli.status import StatusLine
        from nrwatch.receiver.meter import measure

        status, level = StatusLine("recording"), None
        try:
            for samples in self._until_trouble(stream):
                self.end += len(samples)
                level = measure(samples) if len(samples) > 1 else level
                status.show(self.end, level, max(len(self.segments) - 1, 0))
                yield samples
        finally:
            status.clear()
        if not self.end:
            raise InputError(f"{self._source.name}: no samples came, so nothing was written")

    def _until_trouble(self, stream: Iterable[Piece]) -> Iterator[Samples]:
        """Ends early, and so keeps what there is, if the rate changes or the disk is near full."""
        from shutil import disk_usage

        from nrwatch.io.writer import segment
        from nrwatch.receiver.continuity import Continuity

        continuity = Continuity(self._source.rate_hz, self._source.frequency_hz)
        lead_s = 0.0  # UTC less stream time
        for piece in stream:
            if disk_usage(self._folder).free < _SPARE_BYTES:
                return _warn("the disk is nearly full")
            for mark in piece.marks:
                if mark.sample >= self.end + len(piece.samples):
                    break
                if not mark.sample:
                    continuity.hold_rate(mark, "--rate")
                gap, clock = continuity.follow(mark)
                if gap and gap.cause == "rate":
                    yield piece.samples[: mark.sample - self.end]
                    return _warn("the sample rate changed, and a SigMF recording has only one")
                lead_s = clock.utc_s - clock.time_s if clock else lead_s
                if gap or not mark.sample:
                    utc_s = lead_s + continuity.time_s(mark.sample)
                    cause = gap.cause if gap and mark.sample else None
                    self.segments.append(
                        segment(mark.sample, continuity.frequency_hz, utc_s, cause)
                    )
            yield piece.samples


def _warn(reason: str) -> None:
    print(f"nrwatch: the recording ends early: {reason}", file=sys.stderr)
