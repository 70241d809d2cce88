import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from commands import nrwatch, records
from nrwatch.cli.main import COMMANDS
from nrwatch.sim import Cell, Scene, Simulation

RATE = ("--rate", "7.68M")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    scene = Scene(rate_hz=7.68e6, cells=(Cell(pci=77, beams=(0, 1), period_ms=5),))
    Simulation(scene).render(0, 76_800).tofile(folder / "cell.cf32")
    np.zeros(76_800, np.complex64).tofile(folder / "silence.cf32")
    (folder / "empty.cf32").touch()
    (folder / "mystery.bin").write_bytes(bytes(800))
    (folder / "broken.sigmf-meta").write_text("{")
    (folder / "broken.sigmf-data").write_bytes(bytes(800))
    return folder


def imported_by(*arguments):
    result = nrwatch(*arguments, program=("-X", "importtime", "-m", "nrwatch"))
    assert result.returncode == 0, result.stderr
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "nrwatch.cli.main" in modules
    return modules


@pytest.mark.parametrize("command", [(), *((name,) for name in COMMANDS)])
def test_help_loads_neither_torch_nor_gnu_radio(command):
    assert not imported_by(*command, "--help") & {"torch", "gnuradio"}


def test_scan_loads_neither_torch_nor_gnu_radio(folder):
    assert not imported_by("scan", folder / "cell.cf32", *RATE) & {"torch", "gnuradio"}


@pytest.mark.parametrize(
    ("command", "name", "options", "cause"),
    [
        ("scan", "absent.cf32", RATE, "absent.cf32"),
        ("scan", "empty.cf32", RATE, "empty"),
        ("scan", ".", RATE, "directory"),
        ("scan", "mystery.bin", RATE, "--format"),
        ("scan", "broken.sigmf-meta", (), "broken.sigmf-meta"),
        ("scan", "cell.cf32", (), "--rate"),
        ("scan", "cell.cf32", ("--rate", "nan"), "--rate"),
        ("scan", "cell.cf32", ("--rate", "1M"), "rate"),
        ("scan", "cell.cf32", (*RATE, "--scs", "60"), "--scs"),
        ("scan", "cell.cf32", (*RATE, "--pci", "1008"), "1007"),
        ("scan", "cell.cf32", (*RATE, "--ssb-offset", "-7.35e6"), "-7.35e+06"),
        ("detect", "absent.cf32", RATE, "absent.cf32"),
        ("detect", "cell.cf32", (*RATE, "--model", "absent.safetensors"), "absent.safetensors"),
        ("detect", "cell.cf32", (*RATE, "--learning", "-1"), "learning"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(folder, command, name, options, cause):
    result = nrwatch(command, folder / name, *options)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_no_command_is_bad_usage():
    assert nrwatch().returncode == 2


def test_the_table_has_a_row_for_the_cell(folder):
    result = nrwatch("scan", folder / "cell.cf32", *RATE)
    headings, row, summary = filter(None, result.stdout.splitlines())
    assert headings.startswith("PCI")
    assert row.split()[:8] == ["77", "15", "+0.000", "0,1", "5", "4", "4", "4"]
    assert summary.startswith("4 SSBs in 0.01 s")


@pytest.mark.parametrize("command", ["scan", "detect"])
def test_silence_is_processed_and_said_to_hold_no_cell(folder, command):
    result = nrwatch(command, folder / "silence.cf32", *RATE, "--json")
    (summary,) = records(result, "summary")
    assert (summary["samples"], summary["ssbs"], summary["version"]) == (76_800, 0, 1)
    assert "No NR cell found" in result.stderr


def test_a_recording_too_short_to_judge_is_not_called_clear(folder):
    result = nrwatch("detect", folder / "cell.cf32", *RATE)
    assert "4 learning" in result.stdout
    assert "incident" not in result.stdout
    assert "Nothing was judged" in result.stderr


def start(command, path, stdout):
    arguments = [sys.executable, "-m", "nrwatch", command, path, *RATE, "--json"]
    return subprocess.Popen(arguments, stdout=stdout, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("command", ["scan", "detect"])
def test_a_closed_pipe_ends_the_run_quietly(folder, command):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(command, folder / "cell.cf32", writer)
    os.close(writer)
    assert process.communicate(timeout=120)[1] == ""
    assert process.returncode == 141


@pytest.mark.parametrize("command", ["scan", "detect"])
def test_a_full_disk_is_a_failure(folder, command):
    with open("/dev/full", "w") as full:
        process = start(command, folder / "cell.cf32", full)
    assert process.communicate(timeout=120)[1].count("No space left") == 1
    assert process.returncode == 1


@pytest.mark.parametrize("command", ["scan", "detect"])
def test_ctrl_c_ends_the_run_quietly(folder, tmp_path, command):
    path = tmp_path / "long.cf32"
    with path.open("wb") as file:
        file.write((folder / "cell.cf32").read_bytes())
        file.truncate(1 << 35)  # a hole, which takes no space
    process = start(command, path, subprocess.PIPE)
    assert '"ssb"' in process.stdout.readline()
    process.send_signal(signal.SIGINT)
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stderr) == (130, "")
    assert "summary" not in stdout
