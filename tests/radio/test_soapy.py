"""The commands, through GNU Radio's Soapy source and a driver that replays a simulated cell."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nrwatch.blocks.radios import open_block
from nrwatch.cli.main import main
from nrwatch.cli.survey import steps
from nrwatch.errors import InputError
from nrwatch.io.captures import open_capture
from nrwatch.io.live import LiveSource
from nrwatch.nr.bands import band_points
from nrwatch.sim import Cell, Scene, Simulation

RATE, GSCN, CENTRE = 3.84e6, 1581, 632.55e6


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the driver. Every device is named by it, so SoapySDR looks for no other."""
    folder = tmp_path_factory.mktemp("soapy")
    source = Path(__file__).with_name("replay_driver.cpp")
    paths = [f"-I{sys.base_prefix}/include", f"-L{sys.base_prefix}/lib"]
    paths = [] if sys.base_prefix == "/usr" else paths
    command = ["c++", "-std=c++17", "-shared", "-fPIC", *paths, source, "-lSoapySDR"]
    subprocess.run([*command, "-o", folder / "replay.so"], check=True)
    scene = Scene(RATE, CENTRE, (Cell(pci=42),), seed=6001)
    Simulation(scene).render(0, round(0.64 * RATE)).tofile(folder / "cell.cf32")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "SOAPY_SDR_PLUGIN_PATH", str(folder))
        yield folder


def device(folder, extra="", centre=CENTRE, name="cell.cf32"):
    return f"soapy:driver=nrwatch_replay,file={folder / name},centre={centre}{extra}"


def records(capsys, *arguments):
    assert main([*map(str, arguments), "--json"]) == 0
    output = capsys.readouterr()
    return [json.loads(line) for line in output.out.splitlines()], output.err


def test_detect_rides_out_an_overflow_and_calls_a_stall_an_outage(folder, capsys, monkeypatch):
    monkeypatch.setattr("nrwatch.blocks.feed.STALL_S", 1.0)
    name = device(folder, f",overflow=3000000,stall=5000000,log={folder / 'log'}")
    options = "--rate 3.84M --gain 17 --antenna B --duration 2.5 --learning 0.4 --detector evm"
    lines, status = records(capsys, "detect", name, "--gscn", GSCN, *options.split())
    ssbs = [line for line in lines if line["type"] == "ssb"]
    assert {ssb["pci"] for ssb in ssbs} == {42}
    assert ssbs[-1]["verdict"] == "clear"
    assert all(ssb["utc"].endswith("Z") for ssb in ssbs)
    assert [line["cause"] for line in lines if line["type"] == "outage"] == ["input"]
    (gap,) = (line for line in lines if line["type"] == "gap")
    assert (gap["cause"], gap["time"]) == ("overflow", pytest.approx(3e6 / RATE, abs=0.01))
    assert (lines[-1]["incidents"], lines[-1]["drops"]) == (0, 1)
    assert "locked on PCI 42" in status
    assert (folder / "log").read_text().split() == ["gain", "17", "antenna", "B"]


def test_record_keeps_the_samples_and_calibrate_takes_a_radio(folder, tmp_path):
    tuned = [device(folder), "--rate", "3.84M", "--arfcn", "126510"]
    command = ["record", *tuned, "--duration", "0.2", "-o", str(tmp_path / "take")]
    assert (main(command), main(command)) == (0, 2)  # the second would overwrite
    capture = open_capture(tmp_path / "take")
    assert (capture.sample_count, capture.frequency_hz) == (0.2 * RATE, CENTRE)
    assert (folder / "cell.cf32").read_bytes().startswith(capture.path.read_bytes())
    assert capture.marks[0].clock_s > 1.7e9
    assert main(["calibrate", *tuned, "--duration", "1.2", "-o", str(tmp_path / "site")]) == 0


@pytest.mark.parametrize("clock", ["", ",clock=1"])
def test_record_marks_an_overflow_at_its_sample(folder, tmp_path, clock):
    options = f"--rate 3.84M --gscn {GSCN} --duration 0.1 -o {tmp_path / 'take'}"
    assert main(["record", device(folder, f",overflow=200000{clock}"), *options.split()]) == 0
    capture = open_capture(tmp_path / "take")
    first, second = capture.marks
    assert second.cause == "overflow"
    taken, sent = (np.fromfile(path, np.complex64) for path in (capture.path, folder / "cell.cf32"))
    resumed = sent[second.sample + 12345 :]
    assert np.array_equal(taken, np.concatenate([sent[: second.sample], resumed])[: len(taken)])
    if clock:
        elapsed_s = (second.sample + 12345) / RATE
        assert second.clock_s - first.clock_s == pytest.approx(elapsed_s, abs=3e-6)


def test_an_unreported_overflow_is_told_from_the_cell(folder, capsys):
    name = device(folder, ",overflow=1000000,mute=1")
    lines, _ = records(capsys, "scan", name, "--gscn", GSCN, "--rate", "3.84M", "--duration", 0.5)
    (gap,) = (line for line in lines if line["type"] == "gap")
    assert (gap["cause"], gap["time"]) == ("overflow", pytest.approx(1e6 / RATE, abs=0.08))


@pytest.mark.parametrize(("filter_hz", "calls"), [(1.5e6, ["filter 3.84e+06"]), (18e6, [])])
def test_a_narrow_analog_filter_is_widened(folder, tmp_path, filter_hz, calls):
    log = tmp_path / "log"
    open_block(LiveSource(device(folder, f",filter={filter_hz},log={log}"), RATE, CENTRE))
    assert log.read_text().splitlines() == [*calls, "gain 30"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (",whole=1", "runs at 4 Msps, not 3.84"),
        (",busy=1", "the stream is in use"),
        (",portless=1", "leave out --antenna"),
        (",driver=absent", "no such driver"),
    ],
)
def test_the_cause_is_named_when_a_radio_will_not_open(folder, extra, message):
    with pytest.raises(InputError, match=message):
        open_block(LiveSource(device(folder, extra), RATE, CENTRE, antenna="A"))


def test_a_survey_steps_to_the_cell(folder, capsys):
    (_, _), (centre_hz, points) = steps(band_points("n13"), 7.68e6)
    cell = Cell(pci=7, ssb_offset_hz=points[-1][0] - centre_hz)
    scene = Scene(7.68e6, centre_hz, (cell,), seed=6002)
    Simulation(scene).render(0, 307_200).tofile(folder / "n13.cf32")
    name = device(folder, centre=centre_hz, name="n13.cf32")
    lines, _ = records(capsys, "scan", name, "--rate", "7.68M", "--band", "n13")
    assert [line["frequency"] for line in lines if line["type"] == "gap"] == [centre_hz]
    found = {(line["pci"], line["ssb_offset"]) for line in lines if line["type"] == "ssb"}
    assert found == {(7, cell.ssb_offset_hz)}


@pytest.mark.parametrize("option", ["--gain 99", "--antenna C", "--rate 50M", "--duration 0"])
def test_what_the_radio_cannot_do_is_refused(folder, option, capsys):
    assert main(["scan", device(folder), "--freq", "632.55M", *option.split()]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_live_sensor_starts_from_its_saved_baseline(folder, capsys, state_home, tmp_path):
    def run(*more):
        options = ["--rate", "3.84M", "--duration", "1", "--learning", "0.5", "--detector", "evm"]
        lines, said = records(capsys, "detect", device(folder), "--gscn", GSCN, *options, *more)
        learnt = any(line.get("verdict") == "learning" for line in lines)
        return learnt, "starting from the baseline" in said, lines[-1]["run"]["baseline"]

    first = run()
    (path,) = (state_home / "nrwatch").iterdir()
    assert first == (True, False, {"path": str(path), "restored": False})
    assert run() == (False, True, {"path": str(path), "restored": True})
    assert run("--profile", path) == (False, False, first[2])
    (tmp_path / "options.yaml").write_text("no-state: true")
    assert run("--config", tmp_path / "options.yaml") == (True, False, None)
    assert run("--state", tmp_path / "state")[:2] == (True, False)
    assert (tmp_path / "state" / path.name).is_file()
