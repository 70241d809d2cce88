import json

import pytest

from hook import read_log
from nrwatch.errors import InputError
from nrwatch.outputs.log import EventLog
from nrwatch.outputs.metrics import parse_address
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


def test_metrics_stay_on_loopback_unless_told():
    assert parse_address("9464") == parse_address(":9464") == ("127.0.0.1", 9464)
    assert parse_address("[::1]:9464") == ("::1", 9464)
    for text in ("0", "70000", "localhost", "", "http://localhost:1"):
        with pytest.raises(InputError):
            parse_address(text)
