"""The monitor block in real flowgraphs, and its board when the input misbehaves."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import blocks, gr
from PyQt5.QtWidgets import QApplication

from nrwatch.blocks import SimulatedCell, SsbReceiver, run
from nrwatch.blocks.monitor import JammingMonitor, board
from nrwatch.blocks.monitor.panel import Panel
from nrwatch.blocks.monitor.style import LOOKS
from nrwatch.detection import Detector, DetectorConfig
from nrwatch.detection.events import Alarm, Gap, Incident, Phase, Update, Verdict
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Cell, Jammer, Scene, Simulation

RATE_HZ = 3.84e6
STEP = 76_800  # 20 ms


@pytest.fixture(scope="module")
def app():
    return QApplication.instance() or QApplication(["test", "-platform", "offscreen"])


def statuses(samples):
    """The board after `samples`, and each change of status on the way."""
    receiver = Receiver(SearchConfig(RATE_HZ))
    detector = Detector(DetectorConfig(learning_s=0.5, live=True))
    shown, seen = board.Board(), []
    for start in range(0, len(samples), STEP):
        time_s = (start + STEP) / RATE_HZ
        shown.add(detector.push(receiver.push(samples[start : start + STEP]), time_s))
        shown.advance(time_s, True, detector.threshold(), wall_s=time_s)
        status = shown.snapshot(time_s).status
        seen += [status] * (status not in seen[-1:])
    return shown, seen[seen.index("learning") :]


def render(duration_s, cell=None, **scene):
    scene = Scene(rate_hz=RATE_HZ, cells=(cell or Cell(),), **scene)
    return Simulation(scene).render(0, round(duration_s * RATE_HZ))


def test_the_state_follows_a_jammer_and_then_the_loss_of_the_cell():
    jammer = Jammer(sjr_db=0.0, spans=((0.8, 1.0),))
    shown, seen = statuses(render(3.0, Cell(off_air=((2.4, 9.0),)), jammers=(jammer,)))
    assert seen == ["learning", "clear", "unsure", "jammed", "clear", "lost"]
    (incident,) = shown.snapshot(3.0).incidents
    assert isinstance(incident, Incident)


def test_a_stalled_input_is_not_clear():
    shown, seen = statuses(render(1.0))
    assert seen == ["learning", "clear"]
    shown.advance(1.0, True, 3.0, wall_s=1.6)  # word from the receiver, but no samples
    assert shown.snapshot(1.6).status == "no input"
    shown.advance(1.02, True, 3.0, wall_s=1.7)
    assert shown.snapshot(1.7).status == "clear"


def test_a_retune_forgets_the_beams():
    shown, _ = statuses(render(0.7))
    assert shown.snapshot(0.7).status == "clear"
    shown.add([Gap(0.7, round(0.7 * RATE_HZ), "retune", None, 1e9)])
    assert (shown.snapshot(0.7).status, shown.snapshot(0.7).beams) == ("lost", ())


@pytest.mark.parametrize("value", [0, 0.01 + 0.01j])
def test_a_constant_input_is_no_input(value):
    samples = render(1.2)
    samples[round(0.8 * RATE_HZ) :] = value
    assert statuses(samples)[1] == ["learning", "clear", "no input"]


def test_history_is_bounded_and_a_full_board_paints(app):
    shown, _ = statuses(render(1.5, jammers=(Jammer(sjr_db=0.0, spans=((0.7, 0.8),)),)))
    shot = shown.snapshot(1.5)
    for n in range(2000):
        ssb = replace(shot.beams[0].latest.observation, pci=n % 1008, time_s=2.0 + n)
        shown.add([Verdict(ssb, 1e30 * (-1) ** n, "jammed"), *shot.incidents])
    shown.advance(2001.0, True, 3.0, time.monotonic() + 600)
    shot = shown.snapshot(0.0)
    assert (len(shot.beams), len(shot.scores), len(shot.incidents)) == (32, 400, 100)
    assert Panel(shown).grab().toImage().pixelColor(4, 4).name() == LOOKS["jammed"].fill


def test_unsure_a_reason_and_an_incident_with_no_cell_are_shown(app):
    shown, _ = statuses(render(0.7))
    ssb = shown.snapshot(0.7).beams[0].latest.observation
    shown.add([Verdict(ssb, 9.0, "clear", "traffic")])
    assert shown.snapshot(0.7).detail.endswith("but for traffic")
    shown.add([Alarm(0.0, 0.7, "tone", math.nan, (), severity="critical")])
    assert shown.snapshot(0.7).detail == "Critical: tone, since 0.0 s"
    shown.add([Update(0.0, 0.7, "partial_band", math.nan, (), severity="major")])
    assert shown.snapshot(0.7).detail == "Major: partial band, since 0.0 s"
    assert len(shown.snapshot(0.7).incidents) == 1
    phases = Phase(0.0, 0.3, "tone", math.nan), Phase(0.3, 0.7, "partial_band", math.nan)
    incident = Incident(
        0.0, 0.7, "tone", math.nan, (), 0, 1, False, 1, None, "critical", phases, True
    )
    shown.add([incident, Verdict(ssb, 9.0, "unsure")])
    shown.advance(0.71, True, 3.0, time.monotonic() + 600)
    assert Panel(shown).grab().toImage().pixelColor(4, 4).name() == LOOKS["unsure"].fill


def test_the_block_shows_a_tone_on_its_subcarrier_and_no_input_at_the_end(app):
    tone = Jammer("tone", 10.0, spans=((0.7, 9.0),), tones=(30,))
    source = SimulatedCell(Scene(rate_hz=RATE_HZ, cells=(Cell(pci=7),), jammers=(tone,)), 1.0)
    receiver, monitor = SsbReceiver(RATE_HZ), JammingMonitor(learning_s=0.5)
    records, flowgraph = blocks.message_debug(), gr.top_block()
    flowgraph.connect(source, receiver)
    flowgraph.msg_connect(receiver, "ssb", monitor, "ssb")
    flowgraph.msg_connect(monitor, "verdicts", records, "store")
    run(flowgraph)

    shot = monitor.board.snapshot(time.monotonic())
    (beam,), (incident,) = shot.beams, shot.incidents
    assert (incident.kind, records.num_messages()) == ("tone", 50)
    assert np.argmax(beam.residual_power.sum(axis=0)) == 30
    assert shot.scores[0][1] < shot.threshold < shot.scores[-1][1]
    monitor.widget.refresh()
    assert monitor.widget.windowTitle().startswith("NO INPUT")
    assert monitor.widget.grab().toImage().pixelColor(4, 4).name() == LOOKS["no input"].fill


def test_no_two_states_differ_in_colour_alone():
    looks = LOOKS.values()
    assert len({look.word for look in looks}) == len({look.symbol for look in looks}) == 6
