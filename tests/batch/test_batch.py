"""Batches of simulated recordings: in one process, on local workers and on a real cluster."""

import json
import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from commands import nrwatch
from nrwatch.batch.cluster import Failure, connect, run_jobs
from nrwatch.cli.main import main
from nrwatch.io.writer import write_sigmf
from nrwatch.sim import Jammer, Scene, Simulation

RATE = 3.84e6
EVM = ["--detector", "evm", "--learning", "0.4", "--json"]
_CLOCKS = ("utc", "elapsed", "msps", "speed")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Six recordings, of which the odd ones are jammed from 0.5 s."""
    folder = tmp_path_factory.mktemp("archive")
    jammers = [(), (Jammer(sjr_db=3, spans=((0.5, 1.0),)),)]
    scenes = [Scene(RATE, jammers=each, seed=seed) for seed, each in enumerate(jammers)]
    chunks = [list(Simulation(scene).chunks(round(0.8 * RATE))) for scene in scenes]
    return [str(write_sigmf(folder / f"site{n}", chunks[n % 2], RATE)) for n in range(6)]


def findings(text):
    return [
        {name: value for name, value in json.loads(line).items() if name not in _CLOCKS}
        for line in text.splitlines()
    ]


def detect(capsys, *arguments, status=0):
    assert main(["detect", *map(str, arguments), *EVM]) == status
    return findings(capsys.readouterr().out)


def test_a_killed_worker_loses_nothing(files, tmp_path, capsys):
    from distributed import Client, LocalCluster

    expected = detect(capsys, *files)
    assert [r["source"] for r in expected if r["type"] == "incident"] == files[1::2]
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        with Client(cluster) as client:
            pids = client.run(os.getpid)
        options = ["--scheduler", cluster.scheduler_address, "--out", str(tmp_path), *EVM]
        command = [sys.executable, "-m", "nrwatch", "detect", *files, *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            workers, victim = [psutil.Process(pid) for pid in pids.values()], None
            while not victim:  # one that is halfway through a result
                assert process.poll() is None
                time.sleep(0.005)
                writing = (w for w in workers for f in w.open_files() if f.path.endswith(".part"))
                victim = next(writing, None)
            victim.kill()
            assert len(list(tmp_path.glob("*.jsonl"))) < len(files)
            output = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    assert findings(output) == expected


def test_a_batch_finds_what_a_single_run_does_and_needs_no_dask(files, capsys):
    alone = [r | {"source": files[1]} for r in detect(capsys, files[1])[:-1]]
    script = "import sys; sys.modules['dask'] = None; import nrwatch.cli.main as m; exit(m.main())"
    result = nrwatch("detect", files[1], files[0], *EVM, program=("-c", script))
    assert result.returncode == 0, result.stderr
    assert findings(result.stdout)[1 : len(alone) + 1] == alone


def test_a_bad_file_is_reported_and_the_rest_finish(files, tmp_path, capsys):
    bad, log, page = tmp_path / "bad.wav", tmp_path / "log", tmp_path / "page.html"
    bad.write_text("not samples")
    found = detect(capsys, bad, files[1], "--log", log, "--report", page, status=2)
    for records in (found, findings(log.read_text())):
        ends = [(r["type"], r["source"]) for r in records if r["type"] in ("error", "summary")]
        assert ends == [("error", str(bad)), ("summary", files[1])]
    assert "site1" in page.read_text() and "bad.wav" in page.read_text()


def test_a_rerun_skips_only_what_still_holds(files, tmp_path, capsys):
    def stored():
        return {path: path.stat().st_ino for path in tmp_path.iterdir()}

    first, before = detect(capsys, *files[:2], "--out", tmp_path), stored()
    assert detect(capsys, *files[:2], "--out", tmp_path) == first and stored() == before
    os.utime(files[0])
    detect(capsys, *files[:2], "--out", tmp_path)
    assert len(stored()) == 3
    detect(capsys, files[0], "--out", tmp_path, "--false-alarms", 2)
    assert len(stored()) == 4


@pytest.mark.parametrize(
    "options",
    [["-"], ["--metrics", "0"], ["--workers", "0"], ["--model", "none"], ["--learning", "-1"]],
)
def test_what_a_batch_cannot_do_is_refused(files, options, capsys):
    assert main(["detect", *files, *options]) == 2
    out, err = capsys.readouterr()
    assert not out and len(err.splitlines()) == 1


def test_a_dataset_is_the_same_on_workers_and_without_a_bad_file(files, tmp_path):
    def make(name, *more):
        options = ["--baseline-ssbs", 10, "--out", tmp_path / name, "--clean", files[0], *more]
        status = main(["dataset", *map(str, options), "--jammed", files[1]])
        return status, (tmp_path / name).read_bytes()

    status, expected = make("here")
    assert status == 0
    assert make("there", "missing.wav", "--workers", 1, "--keep", tmp_path / "k") == (2, expected)
    kept = {path: path.stat().st_ino for path in (tmp_path / "k").iterdir()}
    assert make("again", "--keep", tmp_path / "k") == (0, expected)
    assert {path: path.stat().st_ino for path in (tmp_path / "k").iterdir()} == kept != {}


def test_local_workers_listen_on_loopback_and_keep_the_order():
    with connect(workers=1) as client:
        processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
        hosts = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"}
        results = list(run_jobs([partial(int, text) for text in "12x45"], client, ahead=2))
    assert hosts == {"127.0.0.1"}
    assert isinstance(results.pop(2), Failure) and results == [1, 2, 4, 5]
