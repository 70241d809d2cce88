"""Chooses the subcommand, and turns what it raises into an exit status."""

import argparse
import importlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from nrwatch import __version__
from nrwatch.errors import InputError

# Each is a module of this package, with `add_arguments(parser)` and `run(args) -> int`.
COMMANDS = {
    "scan": "find the cells and SSBs in a recording",
    "detect": "say when the SSBs in a recording are jammed",
    "report": "make an HTML report from the event logs of one sensor or many",
    "calibrate": "save a site profile from a recording of clean air",
    "record": "record a radio or a ZeroMQ stream to SigMF",
    "simulate": "write a recording with a simulated jammer, and its truth",
    "train-cwgan-gp": "train a generator of SSBs, and augment a dataset with it",
    "train-autoencoder": "train a detector on SSB datasets",
    "compare-training": "compare per-site, pooled and leave-one-site-out training",
    "evaluate": "measure the detectors on simulated scenes or SSB datasets",
    "reproduce": "run the paper's experiment on twelve simulated sites",
    "demo": "run the detector on a simulated cell and jammer",
    "dataset": "turn recordings into a labelled dataset of SSBs",
    "doctor": "check the installation, and say how to mend it",
}
# These work on arrays so small that a thread pool only spins.
_SINGLE_THREADED = {"calibrate", "dataset", "evaluate", "reproduce", "scan", "detect", "demo"}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation would change meaning when an option is added.
        super().__init__(allow_abbrev=False, **options)
        # Before Python 3.14, argparse takes -7.35e6 and -7.35M for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"https?://\S+", "URL", message)  # a webhook's may hold a secret
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns 0 when done, 2 for bad usage or input, and 1 for a failure."""
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except InputError as error:
        return _complain(error, status=2)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Or the interpreter's last flush would report the closed pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except MemoryError:
        return _complain(MemoryError("out of memory"), status=1)
    except (OSError, ImportError) as error:  # anything else is a bug, and keeps its traceback
        return _complain(error, status=1)


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="nrwatch", description="Watch 5G NR SSBs for jamming.")
    parser.add_argument("--version", action="version", version=f"nrwatch {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary)
        if argv and argv[0] == name:  # no command pays for another's imports
            if name in _SINGLE_THREADED:
                _limit_threads()
            command = importlib.import_module(f"nrwatch.cli.{name.replace('-', '_')}")
            subparser.description = command.__doc__
            subparser.set_defaults(run=command.run)
            command.add_arguments(subparser)
            if path := _add_config(subparser, argv):
                from nrwatch.cli.config import fill_in, read_config

                options = read_config(path, subparser)
                args = parser.parse_args(argv)
                fill_in(args, options, subparser)
                if (out := getattr(args, "out", None)) and out.exists() and out.samefile(path):
                    raise InputError(f"cannot write {out}: it is the --config file")
                return args
    return parser.parse_args(argv)


def _add_config(parser: argparse.ArgumentParser, argv: Sequence[str]) -> Path | None:
    """Add --config, and find its value early: the file may hold what `parser` requires."""
    early = _Parser(prog=parser.prog, add_help=False)
    for each in (parser, early):
        each.add_argument(
            "--config", type=Path, metavar="FILE", help="options in YAML; those typed here win"
        )
    return early.parse_known_args(argv)[0].config


def _limit_threads() -> None:
    """Takes effect only before NumPy and torch load."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")


def _complain(error: Exception, status: int) -> int:
    print("nrwatch:", *str(error).splitlines(), file=sys.stderr)
    return status
