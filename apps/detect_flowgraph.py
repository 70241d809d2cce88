#!/usr/bin/env python3
"""Run the jamming detector's flowgraph on a recording: the same command as `nrwatch detect`."""

import sys

from nrwatch.cli.main import main

sys.exit(main(["detect", *sys.argv[1:]]))
