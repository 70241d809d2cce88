import json

import pytest

from hook import free_port, read_log
from nrwatch.errors import InputError
from nrwatch.outputs.log import EventLog
from nrwatch.outputs.metrics import Metrics, parse_address
from nrwatch.outputs.status import Status

START, ALARM = {"type": "start", "version": 1}, {"type": "alarm"}


@pytest.mark.parametrize("old", ['{"type":"start"}\n{"type":"al', '{"ty'])
def test_a_cut_line_costs_only_itself(tmp_path, old):
    (path := tmp_path / "log").write_text(old)
    EventLog(path, START, print).write([ALARM])
    new = path.read_text().removeprefix(old + "\n")
    assert [json.loads(line) for line in new.splitlines()] == [START, ALARM]


def test_a_log_outlives_rotation_and_a_failing_disk(tmp_path):
    path, told = tmp_path / "log", []
    log = EventLog(path, START, told.append)
    path.rename(tmp_path / "old")
    path.mkdir()
    log.write([ALARM])
    log.write([ALARM])
    path.rmdir()
    log.write([ALARM])
    assert read_log(path) == [START, ALARM]
    assert log.failed == len(told) == 2


def test_another_kind_of_file_is_left_alone(tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="not an event log"):
        EventLog(path, START, print)
    assert path.read_text() == "mine"


def test_a_sensor_that_cannot_see_is_not_clear():
    status = Status(1000)
    assert status.state == "no_input"
    status.advance(100)
    assert status.state == "lost"
    status.add({"type": "ssb", "verdict": "clear", "time": 0.1, "score": -3, "found": False})
    status.add(ALARM | {"test": True})
    assert status.state == "clear"
    status.advance(1200)
    assert status.state == "lost"
    status.add(ALARM)
    assert status.state == "jammed"
    assert [status.heartbeat(None)["verdicts"] for _ in range(2)] == [{"clear": 1}, {}]


def judge(status, verdict, times_s, reason=None):
    for time_s in times_s:
        ssb = {"type": "ssb", "time": time_s, "score": 1, "found": False}
        status.add(ssb | {"verdict": verdict, "reason": reason})


def test_a_sensor_that_is_mostly_unsure_is_not_clear():
    status = Status(1000)
    status.advance(1000)
    judge(status, "clear", (0.1, 0.9), "gain")
    judge(status, "unsure", (0.8,))
    assert status.state == "clear"
    judge(status, "unsure", (0.6, 0.7))
    first, second = status.heartbeat(None), status.heartbeat(None)
    assert (first["state"], first["reasons"], first["first_ssb"]) == ("unsure", {"gain": 2}, 0.1)
    assert (second["reasons"], second["first_ssb"]) == ({}, None)
    status.advance(1850)
    assert status.state == "clear"


def test_a_recording_is_learning_while_its_first_verdicts_are_held_back():
    status = Status(1000, held_s=1.0)
    status.advance(1100)
    assert status.state == "learning"
    status.advance(2100)
    assert status.state == "lost"


def test_metrics_give_reasons_and_the_latest_incident_though_it_has_no_cell():
    status = Status(1000)
    status.advance(1000)
    judge(status, "unsure", (0.5, 0.6))
    judge(status, "clear", (0.7,), "impulse")
    jammer = {"start": 0, "kind": "tone", "sjr_db": None, "severity": "critical"}
    status.add(ALARM | jammer | {"severity": "minor"})
    assert status.heartbeat(None)["severity"] == "minor"
    status.add({"type": "update"} | jammer)
    assert status.heartbeat(None)["severity"] == "critical"
    status.add({"type": "incident", "phases": [{}, {}], "cut_short": True} | jammer)
    metrics = Metrics(str(free_port()), {"sensor": "a", "nrwatch": "1"}, status, dict)
    metrics.close()
    samples = (sample for family in metrics.collect() for sample in family.samples)
    values = {(s.name.removeprefix("nrwatch_"), *s.labels.values()): s.value for s in samples}
    assert values["state", "unsure"] == values["reasons_total", "impulse"] == 1
    assert values["incident_severity", "critical"] == values["incident_cut_short", "tone"] == 1
    assert values["ssbs_total", "unsure"] == values["incident_phases", "tone"] == 2
    assert ("incident_sjr_db", "tone") not in values


def test_metrics_stay_on_loopback_unless_told():
    assert parse_address("9464") == parse_address(":9464") == ("127.0.0.1", 9464)
    assert parse_address("[::1]:9464") == ("::1", 9464)
    for text in ("0", "70000", "localhost", "", "http://localhost:1"):
        with pytest.raises(InputError):
            parse_address(text)
