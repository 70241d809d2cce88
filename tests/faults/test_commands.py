"""Faults as the commands meet them. The cell is simulated, and the radio is ZeroMQ on loopback."""

import json
import threading

import numpy as np
import pytest
import zmq

from nrwatch.cli.main import main
from nrwatch.io.captures import open_capture
from nrwatch.sim import Cell, Scene, Simulation
from nrwatch.training.dataset import load_dataset

RATE = 3.84e6
TUNED = ["--rate", "3.84M", "--freq", "632.55M"]
DETECT = ["--learning", "0.2", "--json"]


@pytest.fixture(scope="module")
def air():
    return Simulation(Scene(RATE, 632.55e6, (Cell(pci=42),), seed=3)).render(0, round(1.4 * RATE))


@pytest.fixture(scope="module")
def spoilt(air, tmp_path_factory):
    """0.3 s of random bytes, which hold NaN, huge and denormal values, and a cut last sample."""
    samples, (first, last) = air.copy(), (round(0.8 * RATE), round(1.1 * RATE))
    samples[first:last] = np.frombuffer(np.random.default_rng(0).bytes(8 * (last - first)), "<c8")
    path = tmp_path_factory.mktemp("spoilt") / "air.cf32"
    path.write_bytes(samples.tobytes()[:-3])
    return str(path)


@pytest.fixture
def vanishing(air, monkeypatch):
    """The arguments for a sender that goes away after 0.5 s of samples."""
    monkeypatch.setattr("nrwatch.blocks.feed.STALL_S", 0.4)
    with zmq.Context() as context:
        socket = context.socket(zmq.PUSH)
        socket.sndtimeo = socket.linger = 20_000
        port = socket.bind_to_random_port("tcp://127.0.0.1")

        def send():
            with socket:
                for part in np.split(air[: round(0.5 * RATE)], 20):
                    socket.send(part.tobytes())

        sender = threading.Thread(target=send)
        sender.start()
        yield [f"zmq-pull:tcp://127.0.0.1:{port}", *TUNED, "--untagged", "--duration", "1"]
        sender.join()


def records(capsys, kind):
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    return [line for line in lines if line["type"] == kind]


def test_detect_calls_garbage_an_outage(spoilt, capsys):
    assert main(["detect", spoilt, *TUNED, *DETECT]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    ssbs = [line for line in lines if line["type"] == "ssb"]
    assert {ssb["verdict"] for ssb in ssbs if 0.8 < ssb["time"] < 1.1} == {"lost"}
    assert {ssb["verdict"] for ssb in ssbs if ssb["time"] > 1.11} == {"clear"}
    assert [line["cause"] for line in lines if line["type"] == "outage"] == ["input"]
    assert lines[-1]["incidents"] == 0


def test_scan_finds_nothing_in_garbage(spoilt, capsys):
    assert main(["scan", spoilt, *TUNED, "--json"]) == 0
    found = [ssb for ssb in records(capsys, "ssb") if ssb["found"]]
    assert {(ssb["pci"], 0.8 < ssb["time"] < 1.1) for ssb in found} == {(42, False)}


def test_garbage_gets_into_no_profile_or_dataset(spoilt, tmp_path, capsys):
    site, rows = str(tmp_path / "site"), str(tmp_path / "rows")
    assert main(["calibrate", spoilt, *TUNED, "--out", site]) == 0
    capsys.readouterr()
    assert main(["detect", spoilt, *TUNED, "--profile", site, "--json"]) == 0
    assert {ssb["verdict"] for ssb in records(capsys, "ssb")} == {"clear", "lost"}
    options = ["--input", "magnitude", "--out", rows]
    assert main(["dataset", "--clean", spoilt, *TUNED, *options]) == 0
    made = load_dataset(rows).input("magnitude")
    assert 50 <= len(made) <= 55
    assert np.isfinite(made).all()


def test_detect_calls_a_vanished_radio_an_outage(vanishing, capsys):
    assert main(["detect", *vanishing, *DETECT]) == 0
    (outage,) = records(capsys, "outage")
    assert (outage["cause"], outage["start"]) == ("input", pytest.approx(0.5, abs=0.02))


def test_record_keeps_what_a_vanished_radio_sent(vanishing, tmp_path):
    assert main(["record", *vanishing, "--out", str(tmp_path / "take")]) == 0
    assert open_capture(tmp_path / "take").sample_count == 0.5 * RATE


def test_calibrate_refuses_a_vanished_radio(vanishing, tmp_path, capsys):
    assert main(["calibrate", *vanishing, "--out", str(tmp_path / "site")]) == 2
    assert "stalled" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
