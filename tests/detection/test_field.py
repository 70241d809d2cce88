"""Each kind of jammer and each benign condition, simulated, through the real receiver."""

from dataclasses import replace

import numpy as np
import pytest

from nrwatch.detection import Clipping, Detector, Incident, Outage, Verdict
from nrwatch.sim import KINDS, Cell, Channel, Jammer, Scene
from nrwatch.sim.draws import BENIGN, add_benign
from nrwatch.sim.frontend import Frontend
from nrwatch.sim.timeline import Break
from nrwatch.training.observe import hinted, observe

CELL = Cell(pci=43, channel=Channel("TDL-C", 200e-9, 40))
SITE = Scene(3.84e6, 632.55e6, (CELL,), snr_db=20, clock_ppm=2, seed=4242)


def events_of(scene, duration_s, kind=object, watch_load=0.001):
    detector = Detector()
    events = detector.push(observe(scene, duration_s, hinted(scene, watch_load)))
    return [e for e in events + detector.flush(duration_s) if isinstance(e, kind)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sjr_db", [10, -10])
def test_each_jammer_is_one_incident_rightly_described(kind, sjr_db):
    scene = replace(SITE, jammers=(Jammer(kind, sjr_db, ((1.1, 1.6),)),))
    (incident,) = events_of(scene, 1.9, Incident)
    assert incident.kind == kind
    assert incident.sjr_db == pytest.approx(sjr_db, abs=2)
    assert incident.start_s == pytest.approx(1.1, abs=0.1)
    assert incident.end_s == pytest.approx(1.6, abs=0.25)


@pytest.mark.parametrize("kind", ["ofdm", "false_pss"])
def test_pulses_and_sweeps_do_not_pass_for_a_neighbour_that_excuses_the_next_jammer(kind):
    jammers = (
        Jammer("sweep", 5, ((1.1, 1.6),), period_s=3.1e-3),
        Jammer("pulsed", 5, ((1.6, 2.1),), period_s=0.93e-3, duty=0.15),
        Jammer(kind, 17, ((3.1, 3.4),)),
    )
    incidents = events_of(replace(SITE, jammers=jammers), 3.5, Incident)
    assert incidents[-1].start_s == pytest.approx(3.1, abs=0.1)


def test_an_incident_gives_the_span_hit():
    scene = replace(SITE, jammers=(Jammer("partial_band", 5, ((1.1, 1.4),), band=(30, 90)),))
    (incident,) = events_of(scene, 1.5, Incident)
    assert (incident.low_hz, incident.high_hz) == pytest.approx((-90 * 15e3, -30 * 15e3), abs=1e5)


def test_jamming_only_the_pbch_does_not_make_a_new_beam():
    scene = replace(SITE, jammers=(Jammer("gated", -30, ((1.1, 1.6),), part="pbch"),))
    events = events_of(scene, 1.7)
    assert {e.observation.ssb_index for e in events if isinstance(e, Verdict)} == {0}
    (incident,) = (e for e in events if isinstance(e, Incident))
    assert not incident.pbch_ok
    assert incident.end_s == pytest.approx(1.6, abs=0.05)


def test_a_jammer_that_starts_during_learning_is_not_learnt():
    (incident,) = events_of(
        replace(SITE, jammers=(Jammer("barrage", 10, ((0.4, 9),)),)), 3, Incident
    )
    assert (incident.start_s, incident.end_s) == pytest.approx((0.4, 3), abs=0.03)


def test_a_barrage_that_creeps_up_is_not_learnt_as_clear():
    """It need not be an incident, as gain control under growing shadowing looks the same."""
    jammer = Jammer("barrage", 8, ((1.1, 9),), approach_db=30, approach_s=6)
    verdicts = events_of(replace(SITE, jammers=(jammer,)), 9, Verdict)
    assert "clear" not in {v.verdict for v in verdicts if v.observation.time_s > 7.2}


def test_a_false_pss_between_the_ssbs_is_reported():
    jammer = Jammer("false_pss", 10, ((1.1, 2.0),), delay_s=7e-3)
    quiet = replace(SITE, cells=(replace(CELL, traffic=0.1),), jammers=(jammer,))
    (incident,) = events_of(quiet, 2.2, Incident, watch_load=0.01)
    assert incident.kind == "false_pss"
    assert 1.1 <= incident.start_s < 1.5


@pytest.mark.parametrize(("pci", "delay_s"), [(46, 7e-3), (46, 1e-6), (500, 2e-6)])
def test_a_new_valid_cell_is_no_jammer(pci, delay_s):
    new = replace(CELL, pci=pci, delay_s=delay_s, power_db=-3, traffic=0, off_air=((0, 1.1),))
    events = events_of(replace(SITE, cells=(CELL, new)), 1.8, watch_load=0.01)
    assert all(isinstance(e, Verdict) and e.verdict != "jammed" for e in events)
    assert {e.observation.pci for e in events} == {43, pci}


NEIGHBOUR = replace(CELL, pci=500, delay_s=2e-6, power_db=-6)
ONLY_UNSURE = pytest.mark.xfail(reason="with both, the filter's odds stay near even", strict=True)


@pytest.mark.parametrize(
    ("cells", "spurs"),
    [
        ((CELL, NEIGHBOUR), ()),
        ((CELL,), ((333e3, 8.0),)),
        pytest.param((CELL, NEIGHBOUR), ((333e3, 15.0),), marks=ONLY_UNSURE),
    ],
)
def test_a_weak_jammer_shows_through_a_neighbour_and_a_spur(cells, spurs):
    jammer = Jammer("barrage", 15, ((1.1, 1.5),))
    scene = replace(SITE, cells=cells, frontend=Frontend(spurs=spurs), jammers=(jammer,))
    (incident,) = events_of(scene, 1.6, Incident)
    assert incident.sjr_db == pytest.approx(15, abs=2)


@pytest.mark.parametrize("condition", BENIGN)
def test_a_benign_condition_is_no_incident(condition):
    scene = add_benign(np.random.default_rng(77), SITE, 3.0, [condition])
    events = events_of(scene, 3.0)
    assert sum(isinstance(e, Verdict) and e.verdict == "clear" for e in events) > 20
    assert not [e for e in events if isinstance(e, Incident)]
    assert any(isinstance(e, Clipping) for e in events) == condition.endswith("clipping")


@pytest.mark.parametrize("step_db", [10, -10, 20])
def test_a_gain_step_is_never_called_jammed_and_costs_no_sensitivity(step_db):
    jammer = Jammer("barrage", 17, ((2.3, 2.7),))
    scene = replace(SITE, frontend=Frontend(gain_steps=((1.3, step_db),)), jammers=(jammer,))
    events = events_of(scene, 2.8)
    assert min(jammed_times(events)) >= 2.3
    (incident,) = (e for e in events if isinstance(e, Incident))
    assert incident.sjr_db == pytest.approx(17, abs=2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cells": (replace(CELL, off_air=((1.2, 1.7),)),)}, "cell"),
        ({"frontend": Frontend(dead=((1.2, 1.7),))}, "input"),
    ],
)
def test_silence_is_an_outage_with_its_cause(changes, cause):
    events = events_of(replace(SITE, **changes), 2)
    (outage,) = (e for e in events if not isinstance(e, Verdict))
    assert outage == Outage(pytest.approx(1.2, abs=0.02), pytest.approx(1.7, abs=0.02), cause, 43)
    during = {
        e.verdict for e in events if isinstance(e, Verdict) and 1.2 < e.observation.time_s < 1.7
    }
    assert during == {"lost"}


def jammed_times(events):
    return [
        e.observation.time_s for e in events if isinstance(e, Verdict) and e.verdict == "jammed"
    ]


@pytest.mark.parametrize("shift_hz", [None, 55e3])
@pytest.mark.parametrize("lost_s", [3e-3, 4e-3, 4.2e-3])
def test_an_untagged_break_that_puts_the_uplink_in_the_window_is_no_incident(lost_s, shift_hz):
    cell = replace(CELL, beams=(0, 1, 2, 3), uplink_db=25)
    scene = replace(SITE, cells=(cell,), breaks=(Break(1.2, lost_s, shift_hz),))
    events = events_of(scene, 1.8)
    assert all(isinstance(e, Verdict) for e in events)
    late = [e.observation for e in events if e.observation.time_s > 1.35]
    assert len(late) < 4 * 24
    assert sum(o.found for o in late) > 4 * 20


@pytest.mark.parametrize("kind", ["ofdm", "barrage"])
def test_a_short_jammer_that_buries_the_ssb_is_an_incident(kind):
    scene = replace(SITE, jammers=(Jammer(kind, -30, ((1.2, 1.29),)),))
    (incident,) = events_of(scene, 1.7, Incident)
    assert (incident.start_s, incident.end_s) == pytest.approx((1.2, 1.29), abs=0.02)


def test_a_gain_step_while_the_cell_is_off_the_air_is_no_incident():
    cell, radio = replace(CELL, off_air=((1.2, 1.9),)), Frontend(gain_steps=((1.4, 20),))
    events = events_of(replace(SITE, cells=(cell,), snr_db=5, frontend=radio), 2.4)
    assert [type(e) for e in events if not isinstance(e, Verdict)] == [Outage]


def test_a_gain_step_under_neighbours_is_measured_rightly():
    others = [
        replace(CELL, pci=pci, delay_s=s, power_db=-2) for pci, s in ((500, 2e-6), (9, -3e-6))
    ]
    scene = replace(
        SITE,
        cells=(CELL, *others),
        frontend=Frontend(gain_steps=((1.3, 16),)),
        jammers=(Jammer("barrage", 5, ((2.6, 3.0),)),),
    )
    (incident,) = events_of(scene, 3.1, Incident)
    assert (incident.start_s, incident.sjr_db) == (
        pytest.approx(2.6, abs=0.1),
        pytest.approx(5, abs=2),
    )


@pytest.mark.parametrize("step_db", [-14, 14])
def test_a_gain_step_during_an_incident_leaves_its_description(step_db):
    jammer = Jammer("partial_band", 3, ((1.2, 2.0),))
    scene = replace(SITE, frontend=Frontend(gain_steps=((1.5, step_db),)), jammers=(jammer,))
    (incident,) = events_of(scene, 2.0, Incident)
    assert (incident.kind, incident.sjr_db) == ("partial_band", pytest.approx(3, abs=2))


def test_full_load_from_a_neighbour_too_weak_to_find_is_no_incident():
    fading = Channel("TDL-A", 300e-9, 10)
    hidden = Cell(pci=7, delay_s=5e-3, power_db=-16, traffic=1, channel=fading, off_air=((0, 1.2),))
    events = events_of(replace(SITE, cells=(replace(CELL, traffic=1), hidden)), 2.2)
    assert all(isinstance(e, Verdict) for e in events)
    assert sum(e.reason == "traffic" for e in events) > 20


def test_pulses_with_a_long_gap_between_their_hits_are_one_incident():
    jammer = Jammer("pulsed", 0, ((1.1, 2.6),), period_s=20e-3 / 10.025, duty=0.3)
    events = events_of(replace(SITE, jammers=(jammer,)), 2.7)
    assert np.diff(jammed_times(events)).max() > 0.3
    assert sum(isinstance(e, Incident) for e in events) == 1


@pytest.mark.parametrize("level_db", [20, 35, 45])
def test_a_spur_far_above_the_cell_leaves_the_other_subcarriers_as_they_were(level_db):
    scene = replace(SITE, snr_db=30, frontend=Frontend(spurs=((0.0, level_db),)))
    clean, spurred = (
        [np.delete(abs(o.residual) ** 2, range(117, 124), axis=1).mean() for o in observe(s, 0.4)]
        for s in (replace(scene, frontend=Frontend()), scene)
    )
    assert len(spurred) == len(clean)
    assert max(spurred) < 1.5 * max(clean)


@pytest.mark.parametrize(
    "jammer",
    [
        Jammer("gated", 5, part="sss"),
        Jammer("gated", 10, part="pss"),
        Jammer("partial_band", 10, band=(30, 42)),
        Jammer("barrage", 10),
    ],
)
def test_a_known_neighbour_excuses_no_noise(jammer):
    idle = replace(CELL, pci=500, delay_s=5e-3, power_db=-3, traffic=0)
    scene = replace(
        SITE,
        cells=(replace(CELL, traffic=0), idle),
        jammers=(replace(jammer, spans=((1.2, 1.9),)),),
    )
    (incident,) = events_of(scene, 2.0, Incident)
    assert (incident.start_s, incident.end_s) == pytest.approx((1.2, 1.9), abs=0.1)
    assert incident.sjr_db == pytest.approx(jammer.sjr_db, abs=3.5)  # over either cell


@pytest.mark.parametrize(
    ("snr_db", "radio", "sjr_db", "start_s"),
    [
        (5, Frontend(dead=((1.2, 1.25),)), -18, 1.25),
        (20, Frontend(gain_steps=((1.2, 10),)), 15, 1.33),
        (20, Frontend(gain_steps=((1.2, -14),)), -18, 1.7),
        (20, Frontend(gain_steps=((1.2, -15),)), 14, 1.35),
        (20, Frontend(gain_steps=((1.6, 10),)), 14, 1.2),
        (20, Frontend(gain_steps=((1.6, -10),)), 14, 1.2),
    ],
)
def test_trouble_in_the_radio_hides_no_barrage(snr_db, radio, sjr_db, start_s):
    jammer = Jammer("barrage", sjr_db, ((start_s, 9),))
    scene = replace(SITE, snr_db=snr_db, frontend=radio, jammers=(jammer,))
    (incident,) = events_of(scene, 2.6, Incident)
    assert (incident.start_s, incident.end_s) == pytest.approx((start_s, 2.6), abs=0.1)


def test_pulses_that_hit_single_ssbs_evenly_are_not_taken_for_gain_steps():
    jammer = Jammer("pulsed", 11, ((1.1, 1.9),), period_s=20e-3 / 13.376, duty=0.4)
    cell = replace(CELL, channel=Channel("TDL-B", 30e-9, 170))
    (incident,) = events_of(replace(SITE, cells=(cell,), snr_db=14, jammers=(jammer,)), 2, Incident)
    assert (incident.start_s, incident.end_s) == pytest.approx((1.1, 1.9), abs=0.1)


@pytest.mark.parametrize(("kind", "sjr_db"), [("false_pss", -12), ("multi_tone", 8)])
@pytest.mark.parametrize("seed", [1, 2])
def test_a_cell_that_seems_far_louder_for_a_moment_hides_no_jammer(seed, kind, sjr_db):
    """A false PSS is fitted as the cell's own, and slow flat fading has high peaks."""
    cell, jammer = (
        replace(CELL, channel=Channel("TDL-A", 20e-9, 3)),
        Jammer(kind, sjr_db, ((1.2, 1.7),)),
    )
    (incident,) = events_of(replace(SITE, cells=(cell,), jammers=(jammer,), seed=seed), 2, Incident)
    assert (incident.start_s, incident.end_s) == pytest.approx((1.2, 1.7), abs=0.1)
