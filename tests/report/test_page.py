"""The report, from a simulated jammer's records and from logs in every state of repair."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.detection import Detector, DetectorConfig, Incident, Outage, Phase, pictures
from nrwatch.io.events import to_record
from nrwatch.report.finding import find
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


def test_an_update_describes_its_open_incident_and_is_not_another(tmp_path, records):
    cut = records[: 1 + [r["type"] for r in records].index("alarm")]
    page = report(tmp_path, [*cut, cut[-1] | {"type": "update", "kind": "sweep"}])
    assert "no end for 1 incident" in page
    assert "sweep" in page.lower()


@pytest.mark.parametrize("middle", [[], [beat(1, learning=50)], [beat(1, lost=50)]])
def test_a_blind_sensor_never_says_no_jamming(tmp_path, middle):
    page = report(tmp_path, [START, *middle, END])
    assert "Nothing can be said" in page
    assert "No jamming" not in page


def ssb(time_s, verdict="clear", beam=0, reason=None):
    cell = {"pci": 1, "ssb_offset": 0, "scs": 15000, "ssb_index": beam, "period": 0.02}
    seen = {"found": True, "snr_db": 20, "rsrp_db": -30, "score": 0}
    return {"type": "ssb", "time": time_s, "verdict": verdict, "reason": reason} | cell | seen


def finding(records, duration_s):
    data = ReportData()
    data.add([*records, END | {"duration": duration_s}])
    return find(data.totals())


def test_many_unsure_ssbs_are_not_no_jamming(tmp_path):
    ssbs = [ssb(n / 50, "unsure" if n >= 45 else "clear") for n in range(90)]
    for middle in (ssbs, [beat(0.9, clear=45), beat(1.8, unsure=45)]):
        page = report(tmp_path, [START, *middle, END])
        assert "cannot be ruled out" in page and "45 of the 90 SSBs" in page
        assert "No jamming" not in page and '<i class="unsure" style' in page


@pytest.mark.parametrize(("unsure", "state"), [(1, "clear"), (7, "unsure")])
def test_a_long_run_does_not_hide_a_minute_of_unsure_ssbs(unsure, state):
    beats = [beat(10 * n, **{"unsure" if n <= unsure else "clear": 500}) for n in range(1, 361)]
    found = finding([START, *beats], 3600)
    assert found.state == state and "Unsure" in found.caveats[0]


def test_reasons_are_counted_from_ssbs_or_heartbeats(tmp_path):
    for middle in (ssb(0, reason="gain"), beat(1, clear=1) | {"reasons": {"gain": 1, "new": 1}}):
        assert "gain</dt><dd>1 SSB" in report(tmp_path, [START, middle, END])


def test_verdicts_that_were_held_back_are_watched_and_start_no_new_run():
    beats = [beat(1), beat(2, clear=100) | {"first_ssb": 0.0}]
    assert finding([START, *beats], 2).state == "clear"
    ssbs = [ssb(n / 50, beam=beam) for beam in (0, 1) for n in range(100)]
    assert finding(ssbs, 1.99).caveats == ()


def test_an_incident_with_no_cell_shows_its_phases_and_that_it_was_cut_short(tmp_path):
    phases = Phase(0, 1, "<u>", math.nan), Phase(1, 1.8, "sweep", math.nan)
    incident = Incident(
        0, 1.8, "sweep", math.nan, (), 0, 1, False, 1, None, "critical", phases, True
    )
    events = map(to_record, (incident, Outage(0, 1.8, "cell")))
    page = report(tmp_path, [START, *events, END]).replace("\N{NO-BREAK SPACE}", " ")
    assert "lasting at least 1.8 s of the 1.8 s watched. It was critical." in page
    assert "No cell was found" in page and "<td>&lt;u&gt;</td>" in page
    assert "Broadcast channel" not in page and ">nan" not in page


def test_a_log_of_0_2_0_gives_its_report_and_takes_a_new_run(tmp_path):
    released = Path(__file__).resolve().parents[3] / "shared/released/0.2.0/events.jsonl"
    if not released.is_file():
        pytest.skip(f"there is no {released}")
    log, out, site = (str(tmp_path / name) for name in ("old.jsonl", "page.html", "site"))
    shutil.copyfile(released, log)
    assert main(["report", log, "--out", out]) == 0
    assert "1 incident, lasting 0.5" in Path(out).read_text()
    assert main(["simulate", site, "--rate", "3.84M", "--duration", "0.3"]) == 0
    options = ["--detector", "evm", "--log", log, "--name", "roof"]
    assert main(["detect", f"{site}.sigmf-meta", *options]) == 0
    for logs, text in ((log, "Run 2 of 2"), (str(tmp_path), "1 incident without UTC")):
        assert main(["report", logs, "--out", out]) == 0
        assert text in Path(out).read_text() and "Barrage noise" in Path(out).read_text()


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
