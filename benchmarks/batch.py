"""detect on an archive: two workers against one, and 12 sites against 120."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.jobs import nrwatch
from benchmarks.timing import Row, isolated

_SCENE = replace(inputs.CELL, rate_hz=3.84e6)  # the most work for each byte on disk


def _detect(recording: Path, sites: int, *options: object) -> float:
    """Seconds for the whole command, with the workers' start. Each site is a link to one file."""
    paths = [recording.with_name(f"site{number}.cf32") for number in range(sites)]
    for path in paths:
        if not path.exists():
            os.link(recording, path)
    known = ("--rate", _SCENE.rate_hz, "--freq", _SCENE.frequency_hz)
    began = time.perf_counter()
    nrwatch(recording.parent, "detect", *paths, *known, "--json", *options)
    return time.perf_counter() - began


def run(quick: bool) -> Iterator[Row]:
    seconds, count = (1.2, 4) if quick else (20.0, 64)
    with inputs.recording(_SCENE, seconds) as path:
        samples_m = count * seconds * _SCENE.rate_hz / 1e6
        one, two = (samples_m / _detect(path, count, "--workers", n) for n in (1, 2))
    size = f"{count} x {seconds:g} s"
    yield Row("detect, two workers", "command", size, two, "Msps", "one worker", one)

    seconds, counts = 1.2, (2, 20) if quick else (12, 120)
    with inputs.recording(_SCENE, seconds) as path:
        costs = isolated(partial(_detect, path), counts)
    for count, (cpu_s, peak_mb) in zip(counts, costs, strict=True):
        size = f"{count} sites x {seconds:g} s"
        yield Row("detect, a batch", "command", size, count / cpu_s, "sites/s", peak_mb=peak_mb)
