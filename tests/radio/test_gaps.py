"""Overflows, retunes and changes of rate, in simulated streams."""

import json
from functools import cache

import numpy as np
import pytest
from gnuradio import blocks, gr, zeromq

from nrwatch.blocks import (
    CaeDetector,
    CaptureSource,
    CfoSearch,
    SchmidlCoxTiming,
    SsbExtractor,
    SsbReceiver,
    feed,
    pmts,
    run,
)
from nrwatch.blocks.flowgraphs import run_detection
from nrwatch.detection import DetectorConfig
from nrwatch.io.captures import open_capture
from nrwatch.io.events import Recorder, utc_text
from nrwatch.io.live import LiveSource
from nrwatch.io.writer import segment, write_sigmf
from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.continuity import Continuity, Mark
from nrwatch.receiver.stream import StreamReceiver
from nrwatch.receiver.window import BorrowedWindow
from nrwatch.sim import Cell, Jammer, Scene, Simulation

RATE, CENTRE, UTC = 3.84e6, 632.55e6, 1.8e9
SETTINGS = {"detector": "evm", "learning_s": 0.4}
# Seconds of the scene that arrive. The first cut is through an SSB, the second in the jamming.
KEPT = ((0.0, 0.5203), (0.5371, 0.9), (0.9533, 1.5))


@cache
def pieces(sjr_db):
    scene = Scene(
        RATE, CENTRE, (Cell(pci=42),), jammers=(Jammer("barrage", sjr_db, ((0.7, 1.2),)),)
    )
    parts = [Simulation(scene).render(round(a * RATE), round((b - a) * RATE)) for a, b in KEPT]
    retuned = Scene(RATE, CENTRE + 100e3, (Cell(pci=42, ssb_offset_hz=-100e3),))
    return [*parts, Simulation(retuned).render(0, round(0.2 * RATE))]


def recording(folder, sjr_db=0, timed=True):
    parts = pieces(sjr_db)
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    times_s = [a for a, _ in KEPT] + [1.6]
    segments = [
        segment(start, CENTRE + 100e3 * (n == 3), UTC + times_s[n], "overflow" if n else None)
        for n, start in enumerate(starts[:4])
    ]
    for each in [] if timed else segments:
        del each["core:datetime"]
    return open_capture(write_sigmf(folder / "gaps", parts, RATE, segments=segments))


def detect(source):
    recorder, lines = Recorder(), []
    search, config = SearchConfig(RATE, CENTRE), DetectorConfig(**SETTINGS)
    run_detection(source, search, config, lambda events: lines.extend(recorder.records(events)))
    return lines


def check(lines, timed=True):
    gaps = [line for line in lines if line["type"] == "gap"]
    assert [gap["cause"] for gap in gaps] == ["overflow", "overflow", "retune"]
    (incident,) = (line for line in lines if line["type"] == "incident")
    assert incident["start"] < gaps[1]["time"] < incident["end"]
    ssbs = [line for line in lines if line["type"] == "ssb"]
    length = 4 * 274
    assert not [s for s in ssbs for g in gaps if s["sample"] < g["sample"] < s["sample"] + length]
    after = {(s["ssb_offset"], s["verdict"]) for s in ssbs if s["sample"] >= gaps[2]["sample"]}
    assert after == {(-100e3, "clear")}
    if timed:
        assert [gap["lost"] for gap in gaps[:2]] == pytest.approx([0.0168, 0.0533], abs=2e-6)
        assert utc_text(UTC + 0.68) < incident["start_utc"] < utc_text(UTC + 0.72)
        assert utc_text(UTC + 1.18) < incident["end_utc"] < utc_text(UTC + 1.22)


@pytest.mark.parametrize(("sjr_db", "timed"), [(0, True), (0, False), (-30, True), (-30, False)])
def test_an_incident_survives_an_overflow(tmp_path, sjr_db, timed):
    check(detect(recording(tmp_path, sjr_db, timed)), timed)


@pytest.mark.parametrize("staged", [False, True])
def test_the_blocks_heed_the_tags(tmp_path, staged):
    stages = [CfoSearch, SchmidlCoxTiming, SsbExtractor] if staged else [SsbReceiver]
    chain = [stage(RATE) for stage in stages]
    top = gr.top_block()
    top.connect(CaptureSource(recording(tmp_path).path), *chain)
    top.msg_connect(chain[-1], "ssb", CaeDetector(tmp_path / "log", **SETTINGS), "ssb")
    run(top)
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    check(lines)
    assert lines[-1]["drops"] == 3


def test_tags_come_through_zeromq(tmp_path):
    capture = recording(tmp_path)
    sink = zeromq.push_sink(gr.sizeof_gr_complex, 1, "tcp://127.0.0.1:*", 100, True)
    top = gr.top_block()
    top.connect(CaptureSource(capture, repeat=True), blocks.throttle(8, RATE, True), sink)
    top.start()
    try:
        duration_s = capture.sample_count / RATE
        check(detect(LiveSource(f"zmq-pull:{sink.last_endpoint()}", RATE, duration_s=duration_s)))
    finally:
        top.stop()
        top.wait()


def test_a_change_of_rate_keeps_time():
    first = Simulation(Scene(RATE, CENTRE, (Cell(pci=1),))).render(0, 384_000)
    second = Simulation(Scene(2 * RATE, CENTRE, (Cell(pci=2),))).render(0, 768_000)
    window = BorrowedWindow()
    window.move(0, np.concatenate([first, second]))
    heard = StreamReceiver(SearchConfig(RATE)).read(window, [Mark(len(first), rate_hz=2 * RATE)])
    times = [[o.time_s for o in heard if isinstance(o, Observation) and o.pci == n] for n in (1, 2)]
    assert len(times[0]) == 5
    assert times[1] == pytest.approx([time_s + 0.1 for time_s in times[0]], abs=1e-5)


def test_a_full_queue_drops_counts_and_keeps_what_the_tags_said(monkeypatch):
    monkeypatch.setattr(feed, "BUFFER_S", 0.0015)
    backlog, chunk = feed.Backlog(LiveSource("zmq:unused", 1e6)), np.ones(1000, np.complex64)
    said = {0: Mark(0, UTC), 3: Mark(3500, frequency_hz=CENTRE)}
    for n in range(5):
        backlog.put(chunk, pmts.mark_tags(said[n]) if n in said else [])
    kept = [backlog.get(), backlog.get()]
    backlog.put(chunk, [])
    continuity = Continuity(1e6, CENTRE)
    (_, _), (gap, clock) = (continuity.follow(m) for p in [*kept, backlog.get()] for m in p.marks)
    assert (gap.cause, gap.sample, gap.lost_s) == ("dropped", 2000, pytest.approx(0.003))
    assert clock.utc_s - UTC == pytest.approx(0.005, abs=1e-6)


@pytest.mark.parametrize("period_ms", [5, 160])
def test_a_search_on_a_budget_finds_any_period(period_ms):
    scene = Scene(RATE, CENTRE, (Cell(pci=9, period_ms=period_ms),))
    samples = Simulation(scene).render(round(0.007 * RATE), round(1.7 * RATE))
    found = Receiver(SearchConfig(RATE, CENTRE, blind_load=0.03)).push(samples)
    assert {o.pci for o in found} == {9}
