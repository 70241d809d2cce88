"""What every benchmark shares: a row of the table, and a clock."""

import multiprocessing
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Row:
    """One figure. `baseline` names what was run beside it, and its figure is in the same unit."""

    what: str
    interface: str  # "command", "blocks" or "Python"
    size: str
    value: float
    unit: str  # of a speed, such as "Msps", so that a ratio above 1 is a gain
    baseline: str = ""
    baseline_value: float | None = None
    peak_mb: float | None = None


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time that `work` takes, over all of the process's threads."""
    taken = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        taken.append(time.process_time() - began)
    return min(taken)


def peak_memory_mb() -> float:
    """Of this process. Linux's `ru_maxrss` would count the parent's too."""
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) * 1024 / 1e6


def _costs(job: Callable[[Any], object], sizes: Sequence[Any]) -> list[tuple[float, float]]:
    job(sizes[0])  # start-up: imports and FFT plans
    return [(cpu_seconds(partial(job, size)), peak_memory_mb()) for size in sizes]


def isolated(job: Callable[[Any], object], sizes: Sequence[Any]) -> list[tuple[float, float]]:
    """CPU seconds and peak megabytes of `job` at each size, smallest first, in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_costs, job, sizes).result()
