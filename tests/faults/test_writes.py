"""Full disks, unwritable folders and kill -9, on the writers of every stored file."""

import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.io.atomic import atomic_write
from nrwatch.io.writer import write_sigmf
from nrwatch.training.dataset import save_dataset
from toy_dataset import toy_dataset

# Dies by SIGKILL just before its nth rename.
KILLED = """
import os, sys, numpy as np
from nrwatch.io.atomic import atomic_write
from nrwatch.io.writer import write_sigmf
left = [int(sys.argv[1])]
def watch(event, arguments):
    if event == "os.rename" and ".pyc" not in str(arguments[1]):
        left[0] -= 1
        if not left[0]:
            os.kill(os.getpid(), 9)
sys.addaudithook(watch)
"""
WRITERS = [
    "calibrate air.sigmf-meta --out",
    "dataset --clean air.sigmf-meta --out",
    "detect air.sigmf-meta --report",
    "report log --out",
    "train-autoencoder data --out",
    "train-cwgan-gp data --out",
    "train-cwgan-gp data --out generator --augmented",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sigmf("air", [np.ones(1000, np.complex64)], 3.84e6, 632e6)
    save_dataset(toy_dataset(8, 8), "data")
    Path("log").write_text('{"type":"start","version":1}\n')
    Path("old").write_text("seed: 1\n")


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def kill(rename, code):
    result = subprocess.run([sys.executable, "-c", KILLED + code, str(rename)], check=False)
    assert result.returncode == -signal.SIGKILL


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("out", ["old", "old/under", "/dev/full"])
def test_an_output_that_cannot_be_written_is_refused_before_the_work(command, out, capsys):
    before = contents()
    with room_for(0 if out == "old" else 1 << 30):
        status = main([*command.split(), out])
    assert status == 2
    assert "cannot write" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "calibrate air.sigmf-meta --out air.sigmf-data",
        "detect air.sigmf-meta --log air.sigmf-meta",
        "report log --out log",
        "train-autoencoder data --config old --out old",
        "train-cwgan-gp data --preset old --out old",
    ],
)
def test_an_input_is_never_the_output(command):
    before = contents()
    assert main(command.split()) == 2
    assert contents() == before


def test_a_disk_that_fills_during_a_write_is_named_and_costs_nothing(capsys):
    before = contents()
    with room_for(20_000):
        status = main(["simulate", "air", "--duration", "0.01"])
    assert status == 1
    assert "air.sigmf-data" in capsys.readouterr().err
    assert contents() == before


def test_a_killed_writer_leaves_the_old_file_and_the_next_clears_up():
    before = set(contents())
    for _ in range(2):
        kill(1, "with atomic_write('old') as file: file.write(b'new')")
        assert Path("old").read_text() == "seed: 1\n"
        assert len(set(contents()) - before) == 1


def test_a_file_still_being_written_is_not_cleared_up():
    with atomic_write("slow") as file:
        file.write(bytes(100_000))
        kill(1, "with atomic_write('old') as file: file.write(b'new')")
    assert Path("slow").stat().st_size == 100_000


@pytest.mark.parametrize("rename", [1, 2, 3, 4])
def test_a_kill_never_leaves_new_samples_beside_old_metadata(rename):
    before = contents()
    kill(rename, "write_sigmf('air', [np.zeros(5, np.complex64)], 7.68e6)")
    after = contents()
    if "air.sigmf-meta" in after:
        assert before.items() <= after.items()
    for name in ("air.sigmf-meta", "air.sigmf-data"):
        assert after.get(f"{name}.nrwatch-old", after.get(name)) == before[name]
    meta = write_sigmf("air", [np.zeros(5, np.complex64)], 7.68e6)
    assert json.loads(meta.read_text())["global"]["core:sample_rate"] == 7.68e6
    assert not list(Path().glob("*.nrwatch-old"))


@pytest.mark.parametrize("rename", [1, 2, 3, 4])
def test_ctrl_c_among_the_renames_puts_the_old_pair_back(rename, monkeypatch):
    before, replace, calls = contents(), os.replace, []

    def interrupted(source, target):
        calls.append(source)
        if len(calls) == rename:
            raise KeyboardInterrupt
        replace(source, target)

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_sigmf("air", [np.zeros(5, np.complex64)], 7.68e6)
    assert contents() == before
