"""The features that read a recording, through each interface and at two lengths."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import baselines, inputs, jobs
from benchmarks.acquisition import SEARCH
from benchmarks.timing import Row, cpu_seconds, isolated
from nrwatch.receiver import SearchConfig
from nrwatch.sim import Scene

_INTERFACES = {"command": jobs.command, "blocks": jobs.blocks, "Python": jobs.python}
_BASELINES: dict[str, tuple[str, Callable[[Path], object]]] = {
    "command": ("py3gpp", baselines.py3gpp_search),
    "blocks": ("stock blocks", baselines.stock_blocks_search),
    "Python": ("py3gpp", baselines.py3gpp_search),
}
_TINY_SAMPLES, _BASELINE_SAMPLES = 307_200, 3_072_000
_N78 = SearchConfig(122.88e6, inputs.EMPTY_N78.frequency_hz, 30_000, max_cfo_hz=30e3)
_UNHINTED = SearchConfig(inputs.CELL.rate_hz, inputs.CELL.frequency_hz)


@dataclass(frozen=True)
class Case:
    what: str
    job: str
    scene: Scene
    search: SearchConfig
    usual_s: float
    interfaces: tuple[str, ...] = tuple(_INTERFACES)
    compared: bool = False  # with the baselines, which search one frequency at 15.36 Msps


CASES = {
    "search": Case("Blind search", "scan", inputs.EMPTY, SEARCH, 0.5, compared=True),
    "raster": Case("Every n78 raster point", "scan", inputs.EMPTY_N78, _N78, 0.02),
    "scan": Case("scan", "scan", inputs.CELL, _UNHINTED, 2, compared=True),
    "detect": Case("detect", "detect", inputs.CELL, _UNHINTED, 2, compared=True),
    "calibrate": Case("calibrate", "calibrate", inputs.CELL, _UNHINTED, 2, ("command", "Python")),
    "dataset": Case("dataset", "dataset", inputs.CELL, _UNHINTED, 2, ("command", "Python")),
}


@cache
def _baseline_msps(search: Callable[[Path], object], path: Path) -> float:
    """On the start of the same file, less the time to set up, which a tiny input shows."""
    taken_s = []
    with tempfile.TemporaryDirectory() as folder:
        head = Path(folder, "head.cf32")
        for count in (_TINY_SAMPLES, _TINY_SAMPLES + _BASELINE_SAMPLES):
            np.fromfile(path, np.complex64, count).tofile(head)
            taken_s.append(cpu_seconds(partial(search, head), repeats=2))
    return _BASELINE_SAMPLES / 1e6 / (taken_s[1] - taken_s[0])


def _rows(case: Case, files: dict[float, Path]) -> Iterator[Row]:
    (short_s, short), (long_s, long) = files.items()
    msps = case.scene.rate_hz / 1e6
    for interface in case.interfaces:
        baseline, speed = "", None
        if case.compared:
            baseline, search = _BASELINES[interface]
            speed = _baseline_msps(search, short)
        job = partial(_INTERFACES[interface], case.job, case.search)
        costs = isolated(job, [short, long])
        for seconds, (cpu_s, peak_mb) in zip(files, costs, strict=True):
            size, value = f"{seconds:g} s", msps * seconds / cpu_s
            yield Row(case.what, interface, size, value, "Msps", baseline, speed, peak_mb)
        if case.job == "detect":
            locked = msps * (long_s - short_s) / (costs[1][0] - costs[0][0])
            size = f"{short_s:g} to {long_s:g} s"
            yield Row("detect, once locked", interface, size, locked, "Msps", baseline, speed)


def run(names: list[str], quick: bool) -> Iterator[Row]:
    """Cases with the same scene share its files."""
    cases = [CASES[name] for name in names]
    for scene, usual_s in dict.fromkeys((case.scene, case.usual_s) for case in cases):
        long_s = usual_s * (2 if quick else 10)
        with inputs.recording(scene, usual_s) as short, inputs.recording(scene, long_s) as long:
            for case in cases:
                if (case.scene, case.usual_s) == (scene, usual_s):
                    yield from _rows(case, {usual_s: short, long_s: long})
