"""Bad samples, put into a simulated cell and jammer, through the real receiver and detector."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nrwatch.detection import Detector, DetectorConfig, Incident, Outage, Verdict
from nrwatch.receiver import Receiver
from nrwatch.sim import Cell, Jammer, Scene, Simulation
from nrwatch.training.observe import hinted

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RATE, END_S, PERIOD, FIRST, LENGTH = 3.84e6, 1.6, 76_800, 550, 1096
SCENE = Scene(RATE, 632e6, (Cell(pci=42),), 20, 0, (Jammer("barrage", 5, ((0.9, 1.4),)),), seed=7)
SPOILT = [*range(5, 8), *range(25, 40), *range(55, 60)]  # SSBs: learning, clean air, the incident


@cache
def air():
    return Simulation(SCENE).render(0, round(END_S * RATE))


def run(samples, chunk=100_000):
    receiver, detector = Receiver(hinted(SCENE)), Detector(DetectorConfig(learning_s=0.3))
    heard = [
        o for i in range(0, len(samples), chunk) for o in receiver.push(samples[i : i + chunk])
    ]
    events = detector.push(heard + receiver.flush()) + detector.flush(END_S)
    found = ([e for e in events if isinstance(e, kind)] for kind in (Verdict, Incident, Outage))
    profile = detector.profile(RATE, None)
    return *found, profile.beams if profile else {}


@cache
def unspoilt():
    return run(air())


PARTS = {"all": (-500, PERIOD - 500), "after the PSS": (280, LENGTH), "a sliver": (600, 620)}


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("value", [np.nan, -np.inf, 3e38, 1e25, 1e9, 1e-42, 0])
def test_bad_samples_are_an_outage_and_harm_nothing(value, part):
    samples, (low, high) = air().copy(), PARTS[part]
    for start in FIRST + PERIOD * np.array(SPOILT):
        samples[start + low : start + high] = value
    verdicts, (incident,), (outage,), baselines = run(samples)
    usual, (usual_incident,), _, usual_baselines = unspoilt()
    expected = ["lost" if n in SPOILT else v.verdict for n, v in enumerate(usual)]
    assert [v.verdict for v in verdicts] == expected
    assert outage.cause == "input"
    assert (outage.start_s, outage.end_s) == pytest.approx((0.49, 0.79), abs=0.01)
    assert incident.kind == "barrage"
    assert incident.sjr_db == pytest.approx(usual_incident.sjr_db, abs=0.2)
    for key, beam in usual_baselines.items():
        learnt, usual = baselines[key].baseline, beam.baseline
        assert learnt.noise_power == pytest.approx(usual.noise_power, rel=0.05)
        assert learnt.signal_power == pytest.approx(usual.signal_power, rel=0.05)


def test_an_input_that_dies_early_in_learning_is_an_outage():
    samples = air().copy()
    samples[round(0.09 * RATE) :] = np.nan
    verdicts, incidents, (outage,), baselines = run(samples)
    assert {v.verdict for v in verdicts} == {"learning", "lost"}
    assert (incidents, baselines, outage.cause, outage.end_s) == ([], {}, "input", END_S)


def test_the_zeros_of_a_coarse_converter_are_no_fault():
    samples = air()[: round(0.8 * RATE)]
    step = 1.5 * samples[FIRST : FIRST + LENGTH].real.std()
    verdicts, *_ = run(np.round(samples / step).astype(np.complex64))
    assert {v.verdict for v in verdicts} == {"clear"}


@settings(max_examples=5)
@given(st.integers(2_000, 2_000_000), st.floats(-20, 20))
@example(4099, -20)
@example(10**7, 20)
def test_chunking_and_scale_change_no_decision(chunk, decades):
    verdicts, (incident,), outages, _ = run(air() * np.float32(10.0**decades), chunk)
    usual, (usual_incident,), _, _ = unspoilt()
    assert [v.verdict for v in verdicts] == [v.verdict for v in usual]
    assert [v.score for v in verdicts] == pytest.approx([v.score for v in usual], abs=0.02)
    assert (incident.start_s, incident.end_s) == (usual_incident.start_s, usual_incident.end_s)
    assert incident.sjr_db == pytest.approx(usual_incident.sjr_db, abs=0.01)
    assert not outages
