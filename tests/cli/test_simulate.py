import json

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.io.captures import open_capture
from nrwatch.sim import RE_POWER, Cell, Channel, Jammer, Scene, Simulation


def simulate(out, options, *more):
    return main(["simulate", str(out), *options.split(), *map(str, more)])


def labelled(capture, label):
    return [each for each in capture.annotations if each["core:label"] == label]


def test_writes_the_scene_described_with_its_truth(tmp_path):
    options = (
        "--duration 0.05 --rate 7.68M --freq 633M --snr 15 --seed 4 --pci 77 --beams 0,2 "
        "--ssb-offset -450k --cfo 100 --ppm 3 --channel TDL-C --doppler 50 --jam 0.01:0.03:-5"
    )
    assert simulate(tmp_path / "x", options) == 0
    capture = open_capture(tmp_path / "x")
    channel = Channel("TDL-C", doppler_hz=50)
    cell = Cell(77, beams=(0, 2), ssb_offset_hz=-450e3, cfo_hz=100, channel=channel)
    scene = Scene(7.68e6, 633e6, (cell,), 15, 3, (Jammer("barrage", -5, ((0.01, 0.03),)),), 4)
    np.testing.assert_array_equal(capture.read(0, 10**6), Simulation(scene).render(0, 384000))
    ssbs = labelled(capture, "ssb")
    assert [(each["nrwatch:sfn"], each["nrwatch:ssb_index"]) for each in ssbs] == [
        (sfn, index) for sfn in (0, 2, 4) for index in (0, 2)
    ]
    assert ssbs[0]["core:sample_start"] == 1100
    (jammed,) = labelled(capture, "jammed")
    assert (jammed["core:sample_start"], jammed["core:sample_count"]) == (76800, 153600)
    assert jammed["nrwatch:sjr_db"] == -5


def test_from_a_recording_sets_noise_by_its_measured_ssb(tmp_path):
    assert simulate(tmp_path / "a", "--duration 0.001 --rate 7.68M --snr 40 --pci 5") == 0
    assert simulate(tmp_path / "b", "--duration 0.05 --snr 10 --from", tmp_path / "a") == 0
    capture = open_capture(tmp_path / "b")
    ssbs = [(each["core:sample_start"], each["nrwatch:pci"]) for each in labelled(capture, "ssb")]
    assert ssbs == [(1100 + 153600 * k, 5) for k in range(3)]
    per_re = capture.read(10000, 100000).var() * 15e3 / 7.68e6
    assert 10 * np.log10(RE_POWER / per_re) == pytest.approx(10, abs=0.3)


def test_from_a_real_recording_of_whole_half_frames(tmp_path, captures):
    assert simulate(tmp_path / "x", "--duration 0.02 --from", captures / "usrp-n78-10ms") == 0
    capture = open_capture(tmp_path / "x")
    first, second = labelled(capture, "ssb")
    assert second["core:sample_start"] - first["core:sample_start"] == capture.rate_hz / 100
    (truth,) = json.loads((captures / "truth.json").read_text())["usrp-n78-10ms"]["ssbs"]
    assert first["nrwatch:pci"] == truth["pci"]
    assert first["core:sample_start"] == pytest.approx(truth["sample"], abs=1e-6 * capture.rate_hz)


def test_never_overwrites_its_own_source(tmp_path, capsys):
    assert simulate(tmp_path / "a", "--duration 0.001") == 0
    assert simulate(tmp_path / "a", "--from", tmp_path / "a.sigmf-meta") == 2
    assert "choose another name" in capsys.readouterr().err
    assert open_capture(tmp_path / "a").sample_count == 15360


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--duration 0", "--duration"),
        ("--jam 1:2", "--jam"),
        ("--jam 2:1:0", "start < end"),
        ("--jam 5:6:0", "after the end"),
        ("--rate 2M", "doesn't fit"),
        ("--beams 9", "SSB index"),
        ("--doppler 5", "--channel"),
        ("--from absent.cf32", "No such file"),
        ("--from absent.cf32 --ppm 2", "--ppm"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(tmp_path, capsys, options, cause):
    assert simulate(tmp_path / "x", options) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())
