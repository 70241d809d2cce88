"""The detector block, and the flowgraph that the commands run."""

import json
import math

import pmt
import pytest
from gnuradio import gr

from blocks.harness import listen
from nrwatch.blocks import CaeDetector, SimulatedCell, SsbReceiver, run
from nrwatch.blocks.flowgraphs import run_detection
from nrwatch.detection import DetectorConfig
from nrwatch.errors import InputError
from nrwatch.io.captures import open_capture
from nrwatch.io.events import to_record
from nrwatch.receiver import SearchConfig
from nrwatch.sim import Jammer, Scene, Simulation

RATE, DURATION = 3.84e6, 1.6
SCENE = Scene(RATE, jammers=(Jammer(sjr_db=5, spans=((1.29, math.inf),)),))


def of_type(records, name):
    return [record for record in records if record["type"] == name]


def detect(source, **options):
    events = []
    count = run_detection(source, SearchConfig(RATE), DetectorConfig(), events.extend, **options)
    return [to_record(event) for event in events], count


def test_an_incident_open_at_the_end_is_closed_in_the_log_and_in_messages(tmp_path):
    log = tmp_path / "events.jsonl"
    log.write_text('{"type":"earlier"}\n')
    top, receiver, detector = gr.top_block(), SsbReceiver(RATE), CaeDetector(log)
    top.connect(SimulatedCell(SCENE, DURATION), receiver)
    top.msg_connect(receiver, "ssb", detector, "ssb")
    verdicts, incidents = listen(top, detector, "verdicts"), listen(top, detector, "incidents")
    run(top)

    earlier, *records = map(json.loads, log.read_text().splitlines())
    assert earlier == {"type": "earlier"}
    assert list(map(pmt.to_python, verdicts())) == of_type(records, "ssb")
    others = [record for record in records if record["type"] != "ssb"]
    lean = [dict(record) for record in others]
    assert lean[1].pop("pictures")  # which the messages leave out
    assert list(map(pmt.to_python, incidents())) == lean
    assert [record["type"] for record in others] == ["alarm", "incident", "summary"]
    assert (others[1]["start"], others[1]["end"]) == pytest.approx((1.3, DURATION), abs=0.03)
    assert (others[2]["samples"], others[2]["ssbs"]) == (round(DURATION * RATE), 80)

    direct, count = detect((SCENE, DURATION))
    assert count == others[2]["samples"]
    assert of_type(direct, "incident") == [others[1]]
    for ours, theirs in zip(of_type(records, "ssb"), of_type(direct, "ssb"), strict=True):
        assert ours == theirs | {"score": pytest.approx(theirs["score"], abs=0.01)}


def test_the_detector_hears_how_far_a_stream_with_no_cell_has_come(tmp_path):
    top, receiver = gr.top_block(), SsbReceiver(RATE)
    top.connect(SimulatedCell(Scene(RATE, cells=()), 0.05), receiver)
    top.msg_connect(receiver, "ssb", CaeDetector(tmp_path / "log"), "ssb")
    run(top)
    summary = json.loads((tmp_path / "log").read_text().splitlines()[-1])
    assert (summary["samples"], summary["ssbs"]) == (192_000, 0)


def test_a_log_that_cannot_be_written_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        CaeDetector(tmp_path / "missing" / "log")


def test_a_recording_gives_what_its_scene_gives_and_reports_progress(tmp_path):
    Simulation(SCENE).render(0, 384_000).tofile(tmp_path / "cell.cf32")
    progress = []
    result = detect(open_capture(tmp_path / "cell.cf32", RATE), on_progress=progress.append)
    assert result == detect((SCENE, 0.1))
    assert len(result[0]) == 5
    assert progress[-1] == 384_000


def test_what_a_callback_raises_ends_an_endless_run():
    def on_events(events):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        run_detection((SCENE, math.inf), SearchConfig(RATE), DetectorConfig(), on_events)
