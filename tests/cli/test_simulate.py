import json

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.io.captures import open_capture
from nrwatch.sim import BENIGN, KINDS, RE_POWER, Cell, Channel, Jammer, Scene, Simulation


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
    expected = Simulation(scene).render(0, 384000)
    np.testing.assert_allclose(capture.read(0, 10**6), expected, rtol=0, atol=1e-7)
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


def test_a_gated_jammer_locks_to_a_repeated_recording(tmp_path):
    assert simulate(tmp_path / "a", "--duration 0.001 --rate 7.68M --snr 40") == 0
    options = "--duration 0.03 --snr inf --jam 0.01:1:0:gated:part=sss --from"
    assert simulate(tmp_path / "b", options, tmp_path / "a") == 0
    capture = open_capture(tmp_path / "b")
    hit = np.flatnonzero(capture.read(153600, 7680) - capture.read(0, 7680))
    assert (hit[0], hit[-1]) == pytest.approx((1100 + 2 * 548, 1100 + 3 * 548), abs=1)
    (jammed,) = labelled(capture, "jammed")
    assert (jammed["nrwatch:kind"], jammed["nrwatch:part"]) == ("gated", "sss")


def test_timed_events_are_made_and_annotated(tmp_path):
    options = (
        "--duration 0.1 --rate 4M --gain-step 0.01:12 --drop 0.015:0.002 --off-air 0.03:0.04 "
        "--dead 0.05:0.06 --retune 0.09:20M --jam 0:1:20:sweep:band=-20,260"
    )
    assert simulate(tmp_path / "x", options) == 0
    capture = open_capture(tmp_path / "x")
    outages = [(a["core:sample_start"], a["nrwatch:cause"]) for a in labelled(capture, "outage")]
    assert outages == [(120_000, "off_air"), (200_000, "dead_input"), (360_000, "retuned")]
    assert [len(labelled(capture, each)) for each in ("gain_step", "drop", "retune")] == [1, 1, 1]
    assert [each["nrwatch:sfn"] for each in labelled(capture, "ssb")] == [0, 2, 8]
    assert not capture.read(200_000, 40_000).any()


def test_every_kind_and_condition_is_offered_and_works(tmp_path, capsys):
    jams = [f"--jam=0:1:0:{kind}" for kind in KINDS]
    options = f"--duration 0.02 --rate 4M --benign {','.join(BENIGN)}"
    assert simulate(tmp_path / "x", options, *jams) == 0
    jammed = labelled(open_capture(tmp_path / "x"), "jammed")
    assert tuple(each["nrwatch:kind"] for each in jammed) == KINDS
    with pytest.raises(SystemExit):
        main(["simulate", "--help"])
    usage = capsys.readouterr().out
    assert all(name in usage for name in (*KINDS, *BENIGN))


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
        ("--jam 1:2:0:laser", "the kinds are"),
        ("--jam 1:2:0:tone:duty=0.5", "it has tones"),
        ("--jam 1:2:0:ofdm:aligned=maybe", "--jam"),
        ("--benign rain", "the conditions are"),
        ("--drop 9:1", "after the end"),
        ("--repeat 0", "repeated"),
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
