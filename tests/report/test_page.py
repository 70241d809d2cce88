"""The report, from a simulated jammer's records and from logs in every state of repair."""

import json

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.detection import Detector, DetectorConfig, pictures
from nrwatch.io.events import to_record
from nrwatch.report.page import ReportData
from nrwatch.sim import Cell, Jammer, Scene
from nrwatch.training.observe import observe

START = {"type": "start", "version": 1, "input": "<script>\udcff", "metadata": {"<u>": "<u>"}}
END = {"type": "summary", "version": 1, "duration": 1.8}


@pytest.fixture(scope="module")
def records():
    jammer = Jammer("barrage", 0, ((1.2, 1.5),))
    scene = Scene(3.84e6, 632e6, (Cell(pci=42),), 20, 5, (jammer,), seed=1)
    detector = Detector(DetectorConfig(detector="evm"))
    return [to_record(e) for e in detector.push(observe(scene, 1.8)) + detector.flush(1.8)]


def report(folder, records, tail="", status=0):
    log, out = folder / "log.jsonl", folder / "page.html"
    log.write_text("".join(json.dumps(record) + "\n" for record in records) + tail)
    assert main(["report", str(log), "--out", str(out)]) == status
    assert out.exists() == (status == 0)
    return None if status else out.read_text()


def beat(time_s, **verdicts):
    return {"type": "heartbeat", "time": time_s, "verdicts": verdicts, "cells": []}


def test_both_pictures_show_the_jammer_at_its_true_level(records):
    (incident,) = (r for r in records if r["type"] == "incident")
    assert len(json.dumps(incident)) < 4000
    packed = incident["pictures"]
    step_db = (packed["high_db"] - packed["low_db"]) / pictures.LEVELS
    for name, shape in (("grid", (4, 240)), ("spectrogram", (44, 60))):
        db = packed["low_db"] + (pictures.unpack(packed[name], shape) + 0.5) * step_db
        assert 10 * np.log10(np.mean(10 ** (db / 10))) == pytest.approx(20, abs=1.5)


def test_the_page_is_self_contained_and_text_stays_text(tmp_path, records):
    page = report(tmp_path, [START, *records, END])
    assert "1 incident, lasting 0.3" in page
    assert page.count("src=") == page.count('src="data:image/png') == 2
    assert "&lt;script&gt;" in page
    assert not any(text in page for text in ("<script", "<u>", "://", "url("))


def test_a_cut_log_keeps_its_open_alarm_and_its_runs_apart(tmp_path, records):
    cut = records[: 1 + [r["type"] for r in records].index("alarm")]
    page = report(tmp_path, [*cut, *records, END], tail='{"type":"inci')
    for text in ("2 incidents", "Run 2 of 2", "no end for 1 incident", "1 line of the log"):
        assert text in page


@pytest.mark.parametrize("middle", [[], [beat(1, learning=50)], [beat(1, lost=50)]])
def test_a_blind_sensor_never_says_no_jamming(tmp_path, middle):
    page = report(tmp_path, [START, *middle, END])
    assert "Nothing can be said" in page
    assert "No jamming" not in page


def test_time_before_a_rotation_is_not_watched_and_a_gap_takes_no_stream_time():
    data = ReportData()
    gap = {"type": "gap", "time": 105, "lost": 3, "cause": "overflow"}
    data.add([START, beat(100, clear=500), gap, beat(110, clear=350)])
    assert data.totals()["watched_s"] == pytest.approx(20, abs=0.01)
    assert data.totals()["gap_s"] == 3
    assert data.runs[0].faults[0].start_s == 105


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "no whole record"),
        ([{"type": "Feature"}], "not an nrwatch event log"),
        ([START | {"version": 2}], "upgrade"),
        ([START, {"type": "incident"}], "record 2"),
    ],
)
def test_foreign_and_newer_logs_are_refused(tmp_path, capsys, lines, cause):
    report(tmp_path, lines, status=2)
    assert cause in capsys.readouterr().err
