"""From a clean recording to jamming caught at the first sample. The jammers are simulated."""

import json
from dataclasses import replace

import pytest

from commands import nrwatch, records
from nrwatch.blocks import CaeDetector, SimulatedCell, SsbReceiver, run
from nrwatch.cli.main import main
from nrwatch.sim import Jammer, Scene, Simulation

RATE, DURATION = 3.84e6, 0.5
BURIED = Scene(RATE, jammers=(Jammer(sjr_db=-30),), seed=2)


def record(path, scene):
    Simulation(scene).render(0, round(DURATION * RATE)).tofile(path)
    return [str(path), "--rate", str(RATE)]


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    clean = record(folder / "clean.cf32", Scene(RATE))
    assert main(["calibrate", *clean, "-o", str(folder / "site")]) == 0
    return folder / "site"


def check(lines):
    assert not any(line.get("found") or line.get("verdict") == "clear" for line in lines)
    (incident,) = (line for line in lines if line["type"] == "incident")
    assert (incident["start"], incident["end"]) == pytest.approx((0, DURATION), abs=0.1)
    assert incident["sjr_db"] == pytest.approx(-30, abs=2)


def test_detect_catches_jamming_that_hides_every_ssb(profile, tmp_path):
    buried = record(tmp_path / "buried.cf32", BURIED)
    check(records(nrwatch("detect", *buried, "--profile", profile, "--json")))


def test_so_do_the_blocks(profile, tmp_path):
    from gnuradio import gr  # after nrwatch.blocks, which moves its log off standard output

    top, receiver = gr.top_block(), SsbReceiver(RATE, profile=profile)
    detector = CaeDetector(tmp_path / "log", profile=profile, detector="evm")
    top.connect(SimulatedCell(BURIED, DURATION), receiver)
    top.msg_connect(receiver, "ssb", detector, "ssb")
    run(top)
    check([json.loads(line) for line in (tmp_path / "log").read_text().splitlines()])


def test_a_refusal_keeps_the_old_file_unless_forced(tmp_path, capsys):
    scene = replace(BURIED, jammers=(Jammer("partial_band", 10),))
    out = tmp_path / "site"
    command = ["calibrate", *record(tmp_path / "jammed.cf32", scene), "--out", str(out)]
    out.write_bytes(b"old")
    assert main(command) == 2
    assert "looks jammed" in capsys.readouterr().err
    assert out.read_bytes() == b"old"
    assert main([*command, "--force"]) == 0
    assert b"nrwatch.profile" in out.read_bytes()
