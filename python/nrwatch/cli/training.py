"""What the commands that train a network share."""

import argparse

from nrwatch.errors import InputError


def add_training_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=int, default=0, metavar="N", help="(default: %(default)s)")
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--quiet", action="store_true", help="no progress bars")


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed must be from 0 to 2^63 - 1, not {seed}")
