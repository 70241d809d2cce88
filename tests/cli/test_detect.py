"""The main job, through the commands a user types. Every jammer here is simulated."""

from pathlib import Path

import pytest

from commands import nrwatch, records

APP = Path(__file__).resolve().parents[2] / "apps" / "detect_flowgraph.py"
JAMS = [(1.4, 1.8, 10), (2.3, 2.6, -20)]  # start and end in seconds, SJR in dB
MARGIN_S = 0.05


def detect_jams(folder, *source):
    jams = [f"--jam={start}:{end}:{sjr_db}" for start, end, sjr_db in JAMS]
    data = folder / "jammed.sigmf-data"
    try:
        simulated = nrwatch("simulate", folder / "jammed", "--duration", 3, *source, *jams)
        assert simulated.returncode == 0, simulated.stderr
        return nrwatch(data, "--json", program=(APP,))
    finally:
        data.unlink(missing_ok=True)  # up to a gigabyte, and pytest keeps its folders


def check(result, pci, ssb_count):
    ssbs, incidents = records(result, "ssb"), records(result, "incident")
    assert len(incidents) == len(records(result, "alarm")) == len(JAMS)
    assert records(result, "outage") == []
    for incident, (start_s, end_s, sjr_db) in zip(incidents, JAMS, strict=True):
        assert incident["start"] == pytest.approx(start_s, abs=MARGIN_S)
        assert incident["end"] == pytest.approx(end_s, abs=MARGIN_S)
        assert incident["sjr_db"] == pytest.approx(sjr_db, abs=3)
        assert [cell["pci"] for cell in incident["cells"]] == [pci]

    assert len({ssb["sample"] for ssb in ssbs}) == len(ssbs) == ssb_count
    assert {ssb["pci"] for ssb in ssbs} == {pci}
    was_found = {}
    for ssb in ssbs:
        first_miss = not ssb["found"] and was_found[ssb["ssb_index"]]
        was_found[ssb["ssb_index"]] = ssb["found"]
        if first_miss:  # one miss alone could be a jump in the stream
            assert ssb["verdict"] in ("jammed", "lost")
            assert ssb["time"] == pytest.approx(JAMS[1][0], abs=MARGIN_S)
        else:
            is_jammed = any(start_s <= ssb["time"] < end_s for start_s, end_s, _ in JAMS)
            assert ssb["verdict"] == ("jammed" if is_jammed else "clear"), ssb
    (summary,) = records(result, "summary")
    assert (summary["ssbs"], summary["incidents"], summary["duration"]) == (ssb_count, 2, 3)


def test_a_real_recording_on_repeat_gives_the_two_incidents_alone(captures, tmp_path):
    result = detect_jams(tmp_path, "--from", captures / "usrp-n78-10ms.sigmf-meta")
    check(result, pci=500, ssb_count=300)


def test_a_simulated_cell_gives_the_two_incidents_alone(tmp_path):
    result = detect_jams(tmp_path, "--rate", "7.68M", "--pci", 42, "--beams", "0,2", "--ppm", -20)
    check(result, pci=42, ssb_count=300)


def test_the_demo_detects_what_it_simulates():
    result = nrwatch("demo")
    assert result.returncode == 0, result.stderr
    rows = [line.split() for line in result.stdout.splitlines() if line]
    simulated, detected = (
        [float(cell) for row in rows if row[0] == source for cell in row[1:3]]
        for source in ("simulated", "detected")
    )
    assert len(simulated) == 4
    assert detected == pytest.approx(simulated, abs=MARGIN_S)
