"""Runs the commands as a user would, in a process of their own."""

import json
import subprocess
import sys


def nrwatch(*arguments, program=("-m", "nrwatch")):
    command = [sys.executable, *map(str, program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def records(result, kind=None):
    """The JSON Lines of a run that succeeded, of one type or of all."""
    assert result.returncode == 0, result.stderr
    lines = [json.loads(line, parse_constant=_refuse) for line in result.stdout.splitlines()]
    assert lines[-1]["type"] == "summary"
    return [line for line in lines if kind in (None, line["type"])]


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")
