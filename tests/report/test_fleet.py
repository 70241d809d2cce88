"""The fleet's page, from logs written here with known times and levels."""

import json

import pytest

from nrwatch.cli.main import main
from nrwatch.io.events import utc_text
from nrwatch.io.writer import write_sigmf
from nrwatch.report.fleet import Fleet
from nrwatch.report.sites import list_logs, read_logs
from nrwatch.sim import Scene, Simulation

T0 = 1.7e9


def log(name, length=600, jams=(), began=0, rsrp=-30.0, live=True):
    """`jams` holds start, end and SJR, in seconds of stream."""
    cell = {"pci": 1, "ssb_offset": 0, "scs": 15000, "beams": [0], "snr_db": 20, "rsrp_db": rsrp}
    records = []
    for time in range(10, length + 1, 10):
        state = "jammed" if any(a < time < b for a, b, _ in jams) else "clear"
        utc = utc_text(T0 + began + time) if live else None
        beat = {"type": "heartbeat", "time": time, "utc": utc, "state": state}
        records.append(beat | {"verdicts": {state: 500}, "cells": [cell]})
    for number, (start, end, sjr) in enumerate(jams, start=1):
        both = {"number": number, "start": start, "kind": "tone", "sjr_db": sjr, "cells": [cell]}
        records.append({"type": "alarm", "time": start + 0.1, **both})
        more = {"time": end, "end": end, "low": 0, "high": 1, "pbch_ok": True}
        records.append({"type": "incident", **both, **more})
    start = {"type": "start", "version": 1, "sensor": name, "utc": utc_text(T0 + began)}
    return [start | {"live": live}, *sorted(records, key=lambda record: record["time"])]


def save(folder, logs):
    for index, records in enumerate(logs):
        (folder / f"{index}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))


def fleet(folder, *logs, gains=None, now=600):
    save(folder, logs)
    read = read_logs(list_logs([folder]))
    assert not read.unreadable
    return Fleet(read, gains or {}, T0 + now)


def test_a_dated_recording_is_placed_in_utc_on_both_sides_of_a_gap(tmp_path, capsys):
    rate, path = 3_840_000, tmp_path / "log"
    segments = [
        {"core:sample_start": 0, "core:datetime": utc_text(T0)},
        {"core:sample_start": rate // 2, "core:datetime": utc_text(T0 + 60.5)},
    ]
    chunks = Simulation(Scene(rate)).chunks(rate)
    recording = str(write_sigmf(tmp_path / "site", chunks, rate, segments=segments))
    options = ["--detector", "evm", "--heartbeat", "0.1", "--name", "gate", "--json"]
    assert main(["detect", recording, "--log", str(path), *options]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["source"] == recording
    records = map(json.loads, path.read_text().splitlines())
    assert [r["utc"] for r in records if r["type"] == "heartbeat"][-1] == utc_text(T0 + 61)
    (track,) = read_logs([path]).tracks
    assert (track.name, track.dated, track.stopped) == ("gate", True, True)
    assert [each - T0 for each in track.heard] == pytest.approx([0, 61], abs=0.01)
    assert all(end - start < 1 for start, end in track.layers["learning"])


def test_events_go_by_utc_and_ranks_by_power_less_gain(tmp_path):
    logs = [
        log("a", jams=[(101, 125, 0), (401, 405, 9)]),
        log("b", 500, jams=[(21, 45, 5)], began=100, rsrp=-10),
        log("c", jams=[(141, 155, -8)]),
    ]
    found = fleet(tmp_path, *logs)
    assert [(e.start_s - T0, e.end_s - T0) for e in found.events] == [(101, 155), (401, 405)]
    ranked = [(site.name, site.strongest.power_db) for site in found.ranking]
    assert ranked == [("b", -15), ("c", -22), ("a", -30)]
    assert [site.name for site in fleet(tmp_path, *logs, gains={"b": 20}).ranking] == list("cab")


def test_a_silent_sensor_or_fleet_is_never_clear(tmp_path):
    assert fleet(tmp_path, log("a"), log("b")).finding().state == "clear"
    assert fleet(tmp_path, log("a"), log("b"), now=4000).finding().state == "partial"
    found = fleet(tmp_path, log("a"), log("b", 300))
    assert [found.state(site) for site in found.sites] == ["Clear", "Silent"]
    assert found.finding().state == "partial"
    assert found.spans(found.sites[1])["watched"] == [(0, 50)]


def test_an_unsure_site_is_never_clear(tmp_path):
    records = log("b")
    records[31:] = [r | {"state": "unsure", "verdicts": {"unsure": 500}} for r in records[31:]]
    found = fleet(tmp_path, log("a"), records)
    assert [found.state(site) for site in found.sites] == ["Clear", "Unsure"]
    assert "cannot be ruled out at 1 of 2 sites" in found.finding().sentence
    assert found.spans(found.sites[1])["unsure"] == [(50, 50)]


def test_an_incident_with_no_cell_is_listed_with_its_severity(tmp_path):
    phase = {"start": 101, "end": 110, "kind": "tone", "sjr_db": None}
    more = {"cells": [], "severity": "critical", "phases": [phase] * 2, "cut_short": True}
    records = [r | more if "kind" in r else r for r in log("b", jams=[(101, 125, None)])]
    fleet(tmp_path, log("a", jams=[(101, 125, 0)]), records).write(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<td>Critical</td><td>Single tone, the worst of 2 phases</td>" in page
    assert "for at least 24 s, at 2 sites" in page


def test_a_stall_is_not_watched(tmp_path):
    stalled = log("a", 300) + [
        {"type": "heartbeat", "time": 300, "utc": utc_text(T0 + time), "state": "no_input"}
        | {"verdicts": {}, "cells": []}
        for time in range(310, 601, 10)
    ]
    found = fleet(tmp_path, stalled)
    assert found.state(found.sites[0]) == "No input"
    assert found.spans(found.sites[0])["unwatched"] == [(50, 50)]


@pytest.mark.parametrize("cut", range(9, 19))
def test_a_rotation_anywhere_changes_nothing(tmp_path, cut):
    whole = log("a", jams=[(101, 145, 3)])
    (site,) = fleet(tmp_path, [whole[0], *whole[cut:]], whole[:cut]).sites
    assert [(h.start_s - T0, h.end_s - T0, h.power_db) for h in site.hits] == [(101, 145, -33)]
    assert site.watched_s == pytest.approx(600)


def test_a_batch_has_a_site_for_each_source_and_no_utc_from_its_start(tmp_path):
    runs = {"A": log("host", jams=[(11, 15, 0)], live=False), "B": log("host", live=False)}
    found = fleet(tmp_path, [r | {"source": name} for name, run in runs.items() for r in run])
    assert [(site.name, len(site.hits)) for site in found.undated] == [("A", 1), ("B", 0)]
    assert not found.sites and not found.events


def test_a_bad_log_is_named_and_a_hundred_others_shown_as_text(tmp_path, capsys):
    save(tmp_path, [log(f'"><script>{index}', jams=[(11, 15, index)]) for index in range(100)])
    (tmp_path / "bad.jsonl").write_text("hello\n")
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text()
    assert "bad.jsonl" in capsys.readouterr().err and "bad.jsonl" in page
    assert "100 of 100 sites, in 1 event" in page
    assert page.count('<div class="lane">') == 100 and "<script" not in page


def test_a_batchs_failed_recording_is_named(tmp_path):
    failed = [log("host", live=False)[0], {"type": "error", "message": "cut short"}]
    save(tmp_path, [[record | {"source": "B"} for record in failed], log("a")])
    found = Fleet(read_logs(list_logs([tmp_path])), {}, T0 + 600)
    assert found.logs.unreadable == ["B: cut short"]
    assert found.finding().state == "partial"
