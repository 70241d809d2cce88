"""Make a self-contained HTML report from an event log, or from saved --json output."""

import argparse
from pathlib import Path

from nrwatch.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", type=Path, metavar="LOG", help="JSON Lines from nrwatch detect")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE.html", help="the page to write"
    )


def run(args: argparse.Namespace) -> int:
    from nrwatch.io.atomic import require_writable
    from nrwatch.report.finding import find
    from nrwatch.report.log import read_log
    from nrwatch.report.page import ReportData

    if args.out.exists() and args.log.exists() and args.out.samefile(args.log):
        raise InputError(f"{args.out} is the log itself: give the report another name")
    require_writable(args.out)
    data = ReportData()
    data.add(read_log(args.log))
    data.write(args.out)
    finding = find(data.totals())
    print(finding.sentence, *finding.caveats, f"Wrote {args.out}", sep="\n")
    return 0
