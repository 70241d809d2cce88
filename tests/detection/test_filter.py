"""What the filter must tell apart, on simulated air through the receiver that `detect` uses."""

from collections import Counter
from dataclasses import replace

import pytest

from nrwatch.detection import Alarm, Clipping, Incident, Outage, Update, Verdict
from nrwatch.evaluation.settings import Settings
from nrwatch.evaluation.watch import watch
from nrwatch.sim import Cell, Channel, Jammer, Scene
from nrwatch.sim.frontend import Agc, Frontend
from nrwatch.training.observe import hinted

CELL = Cell(pci=5, channel=Channel("TDL-D", 100e-9, 4))
SITE = Scene(3.84e6, 632.55e6, (CELL,), snr_db=20, seed=313)
BUSY = Cell(pci=310, power_db=-4, delay_s=7.33e-3, traffic=0.7, channel=Channel("TDL-A", 1e-7, 9))


def run(duration_s, search=None, **changes):
    """The scene's verdicts on the first cell, and its other events."""
    events = list(watch(Settings(), replace(SITE, **changes), duration_s, search))
    verdicts = [e for e in events if isinstance(e, Verdict) and e.observation.pci == CELL.pci]
    return verdicts, [e for e in events if not isinstance(e, Verdict | Alarm | Update)]


def span(incident):
    return pytest.approx((incident.start_s, incident.end_s), abs=0.1)


def test_a_barrage_shows_beside_a_busy_neighbour_that_is_out_of_step():
    jammer = Jammer("barrage", 3, ((1.3, 1.9),))
    _, (incident,) = run(2.2, cells=(CELL, BUSY), jammers=(jammer,))
    assert (span(incident), incident.kind) == ((1.3, 1.9), "barrage")


def test_a_busy_neighbour_is_still_known_when_only_our_pci_is_reported():
    busy = replace(BUSY, traffic=0, traffic_steps=((1.2, 1.0),))
    verdicts, events = run(2.0, replace(hinted(SITE, 0.01), pci=CELL.pci), cells=(CELL, busy))
    assert not events
    assert Counter(v.reason for v in verdicts[65:]).most_common(1)[0][0] == "traffic"


def test_turning_the_gain_down_does_not_end_a_barrage():
    radio, jammer = Frontend(gain_steps=((1.36, -18),)), Jammer("barrage", 0, ((1.3, 2.0),))
    verdicts, (incident,) = run(2.4, frontend=radio, jammers=(jammer,))
    assert (span(incident), incident.sjr_db) == ((1.3, 2.0), pytest.approx(0, abs=2))
    assert not [v for v in verdicts if v.verdict == "clear" and 1.3 < v.observation.time_s < 2]


@pytest.mark.parametrize("kind", ["tone", "sweep", "pulsed", "gated", "false_pss"])
def test_what_needs_no_baseline_is_reported_from_the_first_sample(kind):
    _, events = run(1.2, jammers=(Jammer(kind, 0),))
    (incident,) = (e for e in events if isinstance(e, Incident))
    assert [cell.pci for cell in incident.cells] == [CELL.pci]
    assert (span(incident), incident.kind, incident.cut_short) == ((0, 1.2), kind, True)


@pytest.mark.parametrize("kind", ["tone", "sweep", "pulsed"])
def test_such_a_jammer_is_reported_with_no_cell_at_all(kind):
    verdicts, events = run(1.2, cells=(replace(CELL, power_db=-80),), jammers=(Jammer(kind, -20),))
    (incident,) = (e for e in events if isinstance(e, Incident))
    assert (span(incident), incident.severity, incident.cells) == ((0, 1.2), "critical", ())
    assert not verdicts


def test_noise_with_a_dc_spike_and_no_cell_is_only_an_outage():
    radio = Frontend(spurs=((0.0, 25.0),))
    _, events = run(1.2, cells=(replace(CELL, power_db=-80),), frontend=radio)
    assert [type(event) for event in events] == [Outage]


def test_noise_that_falls_while_the_cell_does_not_was_a_jammer():
    _, (incident,) = run(1.9, jammers=(Jammer("barrage", 6, ((0, 1.4),)),))
    assert (span(incident), incident.sjr_db) == ((0, 1.4), pytest.approx(6, abs=2))
    assert not incident.cut_short


def test_a_weak_barrage_raises_its_alarm_within_half_a_second():
    scene = replace(SITE, jammers=(Jammer("barrage", 24, ((1.3, 9),)),))
    (alarm,) = (e for e in watch(Settings(), scene, 1.8) if isinstance(e, Alarm))
    assert (alarm.start_s, alarm.severity) == (pytest.approx(1.3, abs=0.1), "minor")


def test_an_incident_has_its_phases_and_is_described_by_the_worst():
    jammers = Jammer("tone", 16, ((1.1, 1.6),)), Jammer("barrage", -10, ((1.6, 2.1),))
    _, (incident,) = run(2.5, jammers=jammers)
    assert [(span(phase), phase.kind) for phase in incident.phases] == [
        ((1.1, 1.6), "tone"),
        ((1.6, 2.1), "barrage"),
    ]
    assert [phase.sjr_db for phase in incident.phases] == pytest.approx([16, -10], abs=2)
    assert (incident.kind, incident.severity) == ("barrage", "critical")


def test_a_jammer_that_changes_is_told_while_it_lasts():
    jammers = Jammer("tone", 18, ((1.1, 1.7),)), Jammer("barrage", -12, ((1.7, 2.4),))
    events = watch(Settings(), replace(SITE, jammers=jammers), 2.8)
    alarm, update = (e for e in events if isinstance(e, Alarm | Update))
    assert (type(alarm), alarm.kind, alarm.severity) == (Alarm, "tone", "minor")
    assert (type(update), update.kind, update.severity) == (Update, "barrage", "critical")
    assert (update.number, update.start_s) == (alarm.number, alarm.start_s)
    assert 1.7 < update.time_s < 2.1


@pytest.mark.parametrize(("sjr_db", "severity"), [(19, "minor"), (9, "major"), (-3, "critical")])
def test_severity_goes_by_the_loss_of_sinr(sjr_db, severity):
    _, (incident,) = run(1.5, jammers=(Jammer("barrage", sjr_db, ((1.1, 9),)),))
    assert incident.severity == severity


@pytest.mark.parametrize(
    "changes",
    [
        {"frontend": Frontend(gain_ramps=((1.1, 2.0, 9.0),))},
        {"frontend": Frontend(agc=Agc()), "cells": (replace(CELL, traffic_hold_s=0.3),)},
        {"cells": (replace(CELL, traffic=0, traffic_steps=((1.2, 1),), evm=0.02),), "snr_db": 35},
        {"cells": (CELL, replace(BUSY, lte=True, traffic=0, traffic_steps=((1.2, 1.0),)))},
    ],
    ids=["gain ramp", "agc", "peak limiting", "lte"],
)
def test_an_ordinary_change_is_no_incident_and_stays_clear(changes):
    verdicts, events = run(2.3, **changes)
    assert not [event for event in events if not isinstance(event, Clipping)]
    assert sum(v.verdict == "clear" for v in verdicts) > 0.9 * len(verdicts) > 100


def test_a_base_station_that_underflows_is_an_outage_of_that_cell():
    _, (outage,) = run(2.4, cells=(replace(CELL, underflows=((1.2, 2.0),)),))
    assert (outage.cause, outage.pci, span(outage)) == ("cell", CELL.pci, (1.2, 2.0))


def test_a_longer_period_is_neither_incident_nor_outage():
    verdicts, events = run(2.4, cells=(replace(CELL, period_steps=((1.2, 80),)),))
    assert not events
    assert (verdicts[-1].verdict, verdicts[-1].observation.period_s) == (
        "clear",
        pytest.approx(0.08),
    )


def test_a_barrage_that_gain_control_makes_look_like_a_fade_is_never_clear():
    steps = Frontend(gain_steps=((1.3, -17),))  # which leaves the noise where it was
    verdicts, _ = run(3.0, frontend=steps, jammers=(Jammer("barrage", 3, ((1.3, 9),)),))
    assert "clear" not in {v.verdict for v in verdicts if v.observation.time_s > 1.8}
