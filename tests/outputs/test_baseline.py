"""The saved baseline, with one that the detector learnt from a simulated cell."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from nrwatch.detection import Detector, DetectorConfig
from nrwatch.detection.events import Gap
from nrwatch.io.live import LiveSource
from nrwatch.outputs import baseline
from nrwatch.outputs.baseline import SavedBaseline, state_folder
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Cell, Scene, Simulation

RATE, CENTRE = 3.84e6, 632.55e6
RADIO, SEARCH = LiveSource("soapy:driver=none", RATE, CENTRE), SearchConfig(RATE, CENTRE)
CONFIG = DetectorConfig(learning_s=0.5, detector="evm", live=True)


@pytest.fixture(scope="module")
def learnt():
    detector, receiver = Detector(CONFIG), Receiver(SEARCH)
    for chunk in Simulation(Scene(RATE, CENTRE, (Cell(pci=42),))).chunks(round(RATE)):
        detector.push(receiver.push(chunk))
    return detector


def sensor(folder, name="gate", source=RADIO):
    told = []
    return SavedBaseline(folder, name, source, told.append), told


def test_it_is_restored_for_the_same_sensor_and_tuning_alone(tmp_path, learnt):
    sensor(tmp_path / "new")[0].close(learnt)
    saved, told = sensor(tmp_path / "new")
    assert [beam.pci for beam in saved.restore(SEARCH).expected] == [42]
    assert saved.restored and told == [f"starting from the baseline saved in {saved.path}"]

    changes = {"name": "uhd:", "rate_hz": 7.68e6, "frequency_hz": 1e9, "gain_db": 0, "antenna": "B"}
    others = [sensor(tmp_path / "new", source=replace(RADIO, **{k: v})) for k, v in changes.items()]
    for other, told in (*others, sensor(tmp_path / "new", "../roof")):
        assert other.restore(SEARCH) == SEARCH and not other.restored and not told


def test_it_is_saved_once_it_exists_then_each_minute_until_a_retune(tmp_path, learnt, monkeypatch):
    saved, _ = sensor(tmp_path)

    def saves(now_s, detector=learnt, events=()):
        monkeypatch.setattr(baseline, "time", SimpleNamespace(monotonic=lambda: now_s))
        saved.path.unlink(missing_ok=True)
        saved.follow(detector, events)
        saved.close(Detector(CONFIG))  # which has nothing to save, and waits for the write
        return saved.path.exists()

    assert not saves(0, Detector(CONFIG))
    assert [saves(now_s) for now_s in (1, 30, 61)] == [True, False, True]
    assert saves(130, events=[Gap(130, 0, "overflow", None, CENTRE)])
    assert not saves(200, events=[Gap(200, 0, "retune", None, 1e9)])
    saved.close(learnt)
    assert not saved.path.exists()


@pytest.mark.parametrize(("size", "search"), [(100, SEARCH), (None, replace(SEARCH, pci=7))])
def test_one_that_is_damaged_or_does_not_fit_is_set_aside(tmp_path, learnt, size, search):
    saved, told = sensor(tmp_path)
    saved.close(learnt)
    saved.path.write_bytes(content := saved.path.read_bytes()[:size])
    assert saved.restore(search) == search and not saved.restored
    assert len(told) == 1 and "set aside" in told[0] and "\n" not in told[0]
    assert [(p.suffix, p.read_bytes()) for p in tmp_path.iterdir()] == [(".unused", content)]


def test_a_folder_that_cannot_be_written_is_told_once(tmp_path, learnt):
    (tmp_path / "file").touch()
    saved, told = sensor(tmp_path / "file" / "state")
    assert saved.restore(SEARCH) == SEARCH
    saved.close(learnt)
    saved.close(learnt)
    assert len(told) == 1 and "can't be saved" in told[0]


def test_the_folder_is_the_units_or_else_the_users(tmp_path, state_home, monkeypatch):
    assert state_folder() == state_home / "nrwatch"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", "relative")
    assert state_folder() == tmp_path / ".local/state/nrwatch"
    monkeypatch.setenv("STATE_DIRECTORY", f"{tmp_path}/a:{tmp_path}/b")
    assert state_folder() == tmp_path / "a"
