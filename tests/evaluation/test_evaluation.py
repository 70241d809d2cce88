import json
import math

import pytest

from commands import nrwatch
from nrwatch.cli.main import main
from nrwatch.detection import Incident, Outage
from nrwatch.evaluation import benign, curves, incidents, recordings, sites
from nrwatch.evaluation.settings import Settings
from nrwatch.evaluation.trial import Trial
from nrwatch.evaluation.watch import match
from nrwatch.models.files import DEFAULT_MODEL
from nrwatch.sim import Jammer, Scene
from nrwatch.sim.frontend import Frontend
from nrwatch.sim.scene import Silence

BARRAGE = Settings(kinds=("barrage",), size=0.01)


def incident(start_s, end_s, kind="barrage", sjr_db=0.0):
    return Incident(start_s, end_s, kind, sjr_db, (), -1e6, 1e6, True)


@pytest.mark.parametrize(
    ("reported", "exactly_one"),
    [
        ([(1, 2), (4, 5)], [True, True]),
        ([(4, 5)], [False, True]),
        ([(1, 1.3), (1.6, 2), (4, 5)], [False, True]),
        ([(1, 5)], [False, False]),
        ([(1, 2), (3.5, 3.7), (4, 5)], [True, False]),
        ([(2.1, 2.3)], [False, False]),
    ],
)
def test_missed_split_merged_and_stray_incidents_all_fail(reported, exactly_one):
    matches = match([(1, 2), (4, 5)], [incident(*span) for span in reported])
    assert [each["exactly_one"] for each in matches] == exactly_one


def test_each_check_holds_its_own_limit():
    found = match([(1, 2)], [incident(1.15, 2.2, "tone", 1.9)])[0]
    checks = incidents.judge(Jammer("barrage", 0), found)["checks"]
    assert [name for name, passed in checks.items() if not passed] == ["start", "in_time", "kind"]
    assert set(checks) - set(incidents.judge(Jammer("barrage", 11), found)["checks"]) == {
        "kind",
        "sjr",
    }


def test_one_threshold_serves_all_sites_and_an_unjudged_ssb_is_a_miss():
    jammers = [None] * 100 + [["barrage", 27]] * 2
    own = [jammer and jammer[1] for jammer in jammers]
    results = [
        {"jammers": jammers, "own_sjr_db": own, "scores": {"cae": [*range(100), 150, None]}},
        {"jammers": jammers, "own_sjr_db": own, "scores": {"cae": [*range(100, 200), 197, 198]}},
    ]
    measured = curves.summarize(BARRAGE, results)["detectors"]["cae"]
    assert (measured["threshold"], measured["false_alarms"]["share"]) == (197, 0.01)
    assert measured["detection"]["barrage"][0]["share"] == 0.25


def test_the_bound_with_no_incident_is_the_rule_of_three():
    assert benign.rate_bound(0, 2) == pytest.approx(-math.log(0.05) / 2)
    assert benign.rate_bound(0, 0) is None


def test_outages_are_compared_by_time_and_cause():
    silences = [Silence(1, 2, "dead_input"), Silence(4, 5, "off_air")]
    found = benign.compare_outages(silences, [Outage(1, 2.1, "cell"), Outage(7, 8, "cell")])
    checks = [(len(s["reported"]), s["right_cause"], s["on_time"]) for s in found["silences"]]
    assert checks == [(1, False, True), (0, False, False)]
    assert [each["start_s"] for each in found["other_outages"]] == [7]


def test_dead_input_is_an_outage(monkeypatch):
    dead = Scene(3.84e6, frontend=Frontend(dead=((1.3, 1.7),)))
    monkeypatch.setattr(benign, "scene", lambda *_: Trial(dead, 2.0))
    summary = benign.summarize(BARRAGE, [benign.measure(BARRAGE, 0)])
    assert sum(summary["verdicts"].values()) == 15
    assert "| dead_input | 1/1 | 1/1 | 1/1 |" in benign.describe(json.loads(json.dumps(summary)))


def test_a_site_is_scored_on_both_classes():
    result = sites.measure(BARRAGE, sites.cases(BARRAGE)[0])
    summary = sites.summarize(BARRAGE, [result])
    overall = summary["overall"]
    assert "| All | 20 | 0 |" in sites.describe(summary)
    assert (overall["clean"], overall["jammed"]) == (10, 10)
    assert overall["accuracy"] >= 0.9


def test_a_real_recording_is_quiet_until_it_is_jammed(captures, tmp_path, monkeypatch):
    for path in captures.glob("srsran-n3.*"):
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.setenv("NRWATCH_CAPTURES", str(tmp_path))
    run = recordings.measure(BARRAGE, recordings.cases(BARRAGE)[0])
    assert run["clean_verdicts"]["clear"] and not run["clean_incidents"]
    assert run["barrage"]["exactly_one"]
    assert "| srsran-n3 |" in recordings.describe(recordings.summarize(BARRAGE, [run]))


def test_the_command_measures_draws_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("NRWATCH_CAPTURES", str(tmp_path / "absent"))
    command = ["evaluate", "--out", tmp_path, "--size", 0.001, "--kinds", "barrage"]
    command += ["--parts", "curves,incidents,recordings", *["--model", DEFAULT_MODEL] * 2]
    first = nrwatch(*command)
    assert first.returncode == 0, first.stderr
    assert "Skipped: no SigMF recording" in first.stdout
    detectors = json.loads((tmp_path / "curves.json").read_text())["detectors"]
    assert detectors["cae default"] == detectors["cae"]
    assert detectors["empty"]["detection"]["barrage"][1]["share"] == 1
    assert json.loads((tmp_path / "incidents.json").read_text())["overall"]["one"]["trials"] == 9
    assert all((tmp_path / name).stat().st_size for name in ("detection.png", "roc.png"))

    stored = {path: path.stat().st_ino for path in tmp_path.glob("scenes/*")}
    assert nrwatch(*command).stdout == first.stdout
    assert {path: path.stat().st_ino for path in tmp_path.glob("scenes/*")} == stored


@pytest.mark.parametrize(
    "option",
    ["--size=nan", "--seed=-1", "--workers=0", "--kinds=x", "--parts=x", "--model=x", "a-dataset"],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, capsys, option):
    assert main(["evaluate", "--out", str(tmp_path / "out"), option]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not (tmp_path / "out").exists()
