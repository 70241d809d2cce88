"""What the commands that take many files or sites share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.batch.cluster import Failure


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with Dask", "by default, everything runs in one process")
    add = group.add_mutually_exclusive_group().add_argument
    add("--workers", type=int, metavar="N", help="start this many processes on this machine")
    add("--scheduler", metavar="ADDRESS", help="use a cluster that sees the same files")


def refuse_repeats(paths: Sequence[Path]) -> None:
    from nrwatch.io.metadata import sigmf_pair

    seen = set()
    for path in paths:
        if (name := sigmf_pair(path.resolve())[0]) in seen:
            raise InputError(f"a recording is given twice: {path}")
        seen.add(name)


def complain(source: object, failure: Failure) -> None:
    print(f"nrwatch: skipped {source}: {failure.message}", file=sys.stderr)


def exit_status(statuses: Sequence[int], total: int) -> int:
    """From those of the files that failed: 2 if each was bad input, otherwise 1."""
    if statuses:
        print(f"nrwatch: {len(statuses)} of {total} recordings failed", file=sys.stderr)
    return min(statuses, default=0)
