"""Calibration and profile files. Every cell and jammer here is simulated."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import safetensors.numpy

from nrwatch.detection import Detector, DetectorConfig, Incident, Outage
from nrwatch.detection.calibration import calibrate
from nrwatch.detection.profile import MAX_BYTES, load_profile
from nrwatch.errors import InputError
from nrwatch.receiver import SearchConfig
from nrwatch.sim import Cell, Jammer, Scene
from nrwatch.sim.frontend import Frontend
from nrwatch.training.observe import hinted, observe

SCENE = Scene(3.84e6, 632.55e6, (Cell(pci=42),), snr_db=25)


def calibration(scene, duration_s=0.46):
    return calibrate([list(observe(scene, duration_s))], hinted(scene), duration_s)


@cache
def clean():
    return calibration(SCENE)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "site").write_bytes(clean().profile.to_bytes())
    return tmp_path / "site"


def test_a_profile_comes_back_whole_and_needs_no_learning(path):
    assert clean().doubts == ()
    loaded = load_profile(path)
    assert loaded.to_bytes() == path.read_bytes()
    assert [(beam.pci, beam.period_s) for beam in loaded.expected] == [(42, pytest.approx(0.02))]
    events = Detector(DetectorConfig(profile=path)).push(observe(replace(SCENE, seed=1), 0.2))
    assert {event.verdict for event in events} == {"clear"}


@pytest.mark.parametrize(
    ("jammer", "reason"),
    [
        (Jammer("barrage", 0), "SINR"),
        (Jammer("barrage", 15, ((0.3, 9),)), "incident"),
        (Jammer("barrage", 15, ((0, 0.2),)), "(barrage) from 0.00"),
        (Jammer("partial_band", 10), "partial_band"),
        (Jammer("tone", 10, tones=(40,)), "tone"),
        (Jammer("pulsed", 10), "pulsed"),
        (Jammer("gated", 10), "gated"),
        (Jammer("false_pss", 10), "false_pss"),
    ],
)
def test_a_jammed_recording_is_doubted(jammer, reason):
    assert reason in " ".join(calibration(replace(SCENE, jammers=(jammer,))).doubts)


def test_a_strong_spur_that_was_forced_into_the_profile_is_clear_and_hides_no_jammer(tmp_path):
    site = replace(SCENE, frontend=Frontend(spurs=((611e3, 28.0),)))
    forced = calibrate([list(observe(site, 1.0))], hinted(site), 1.0, force=True)
    assert "tone" in " ".join(forced.doubts)
    (tmp_path / "site").write_bytes(forced.profile.to_bytes())
    later = replace(site, seed=1, jammers=(Jammer("barrage", 5, ((0.8, 9),)),))
    detector = Detector(DetectorConfig(profile=tmp_path / "site"))
    events = detector.push(observe(later, 1.2)) + detector.flush(1.2)
    (incident,) = (e for e in events if isinstance(e, Incident))
    assert incident.start_s == pytest.approx(0.8, abs=0.05)
    assert {event.verdict for event in events[:30]} == {"clear"}


def test_too_little_is_refused():
    with pytest.raises(InputError, match="too short"):
        calibration(SCENE, 0.1)
    with pytest.raises(InputError, match="no NR cell"):
        calibrate([[]], hinted(SCENE), 1.0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-9], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: data + bytes(MAX_BYTES), "limit"),
        (lambda data: safetensors.numpy.save({"a": np.ones(1)}), "not an nrwatch site profile"),
        (lambda data: data.replace(b'version\\": 2', b'version\\": 9'), "newer"),
        (lambda data: data.replace(b".colour", b".colors"), "lacks"),
        (lambda data: data[:-8] + b"\xff" * 8, "not finite"),
    ],
)
def test_a_bad_file_is_refused(path, spoil, message):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_profile(path)


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (SearchConfig(7.68e6, 632.55e6), "3.84 Msps"),
        (SearchConfig(3.84e6, 632.45e6), "632.55 MHz"),
        (SearchConfig(3.84e6, pci=7), "PCI 42"),
    ],
)
def test_a_profile_is_refused_where_it_does_not_hold(search, message):
    with pytest.raises(InputError, match=message):
        clean().profile.guide(search)


@pytest.mark.parametrize("delay_s", [0.0, 2e-3, 13.7e-3])
@pytest.mark.parametrize("jammer", [Jammer("gated", -20), Jammer("barrage", -20)])
def test_a_jammer_that_buries_the_ssb_from_the_first_sample_is_caught(path, jammer, delay_s):
    scene = replace(SCENE, cells=(Cell(pci=42, delay_s=delay_s),), jammers=(jammer,))
    detector = Detector(DetectorConfig(profile=path))
    events = detector.push(observe(scene, 0.4, load_profile(path).guide(hinted(scene))))
    (incident,) = (e for e in events + detector.flush(0.4) if isinstance(e, Incident))
    assert (incident.start_s, incident.end_s) == pytest.approx((0, 0.4), abs=0.05)


def test_an_uplink_with_no_cell_is_not_taken_for_a_gated_jammer(path):
    scene = replace(SCENE, cells=(Cell(pci=7, power_db=-60, uplink_db=80, delay_s=1e-3),))
    detector = Detector(DetectorConfig(profile=path))
    events = detector.push(observe(scene, 0.4, load_profile(path).guide(hinted(scene))))
    events += detector.flush(0.4)
    assert {event.verdict for event in events if not isinstance(event, Outage)} == {"lost"}
