#!/usr/bin/env python3
"""Train a CAE, CDAE or CSAE detector: the same command as `nrwatch train-autoencoder`."""

import sys

from nrwatch.cli.main import main

sys.exit(main(["train-autoencoder", *sys.argv[1:]]))
