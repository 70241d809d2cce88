#!/usr/bin/env python3
"""Train a CWGAN-GP and augment a dataset: the same command as `nrwatch train-cwgan-gp`."""

import sys

from nrwatch.cli.main import main

sys.exit(main(["train-cwgan-gp", *sys.argv[1:]]))
