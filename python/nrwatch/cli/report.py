"""Make a self-contained HTML report from the event logs of one sensor, or of a fleet."""

import argparse
import math
import sys
import time
from pathlib import Path

from nrwatch.errors import InputError


def gain(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    if not name or not math.isfinite(gain_db := float(number)):
        raise ValueError(text)
    return name, gain_db


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("log", type=Path, nargs="+", metavar="LOG", help="a log of nrwatch detect, or a folder")
    add("--out", type=Path, required=True, metavar="FILE.html", help="the page to write")
    add(
        "--gain",
        type=gain,
        action="append",
        metavar="SENSOR=DB",
        help="taken off that sensor's jammer power before sites are ranked; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    from nrwatch.io.atomic import require_writable
    from nrwatch.report.finding import find
    from nrwatch.report.fleet import Fleet
    from nrwatch.report.log import read_log
    from nrwatch.report.page import ReportData
    from nrwatch.report.sites import list_logs, read_logs

    files = list_logs(args.log)
    require_writable(args.out, files)
    alone = len(args.log) == 1 and not args.log[0].is_dir()
    # A pipe can be read only once, so it is taken for one sensor's.
    logs = None if alone and not files[0].is_file() else read_logs(files)
    if logs and logs.unreadable and not logs.tracks:
        others = f" (and {len(logs.unreadable) - 1} more)" if len(logs.unreadable) > 1 else ""
        raise InputError(logs.unreadable[0] + others)
    names = {track.name for track in logs.tracks} if logs else set()
    if logs is None or (alone and len(names) < 2):
        data = ReportData()
        data.add(read_log(files[0]))
        data.write(args.out)
        finding = find(data.totals())
    else:
        gains_db = dict(args.gain or [])
        if unknown := sorted(gains_db.keys() - names):
            print(f"nrwatch: --gain: no log is of a sensor named {unknown}", file=sys.stderr)
        for line in logs.unreadable:
            print("nrwatch: left out", *line.splitlines(), file=sys.stderr)
        fleet = Fleet(logs, gains_db, time.time())
        fleet.write(args.out)
        finding = fleet.finding()
    print(finding.sentence, *finding.caveats, f"Wrote {args.out}", sep="\n")
    return 0
