"""What a command costs before it does any work, and whether it loads torch."""

import re
import resource
import subprocess
import sys
from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.timing import Row


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(quick: bool) -> Iterator[Row]:
    with inputs.recording(inputs.CELL, inputs.PERIOD_S) as path:
        source = [str(path), "--rate", "15.36M"]
        for arguments in (["--help"], ["scan", *source], ["detect", *source]):
            began = _children_cpu_s()
            command = [sys.executable, "-X", "importtime", "-m", "nrwatch", *arguments]
            imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
            torch = "loads torch" if re.search(r"\| +torch\b", imports) else "no torch"
            yield Row(
                f"Start-up of {arguments[0]}", "command", torch, _children_cpu_s() - began, "s"
            )
