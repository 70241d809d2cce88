"""The default detector, on simulated cells through the real receiver."""

from functools import cache
from itertools import groupby

import pytest

from nrwatch.detection import Alarm, Detector, DetectorConfig, Incident, Verdict
from nrwatch.sim import Cell, Channel, Jammer, Scene
from nrwatch.training.observe import observe

CELL = Cell(pci=42, beams=(0, 2), channel=Channel("TDL-D", 100e-9, 30))


@cache
def observations(sjr_db):
    jammer = Jammer("barrage", sjr_db, ((1.3, 1.7),))
    return list(observe(Scene(3.84e6, 632e6, (CELL,), 20, 5, (jammer,), seed=9001), 2.2))


def detect(observed, end_s, batch=1000):
    detector = Detector()
    batches = (observed[i : i + batch] for i in range(0, len(observed), batch))
    return [event for part in batches for event in detector.push(part)] + detector.flush(end_s)


@pytest.mark.parametrize("sjr_db", [17, 0, -30])
def test_a_jammer_is_one_incident(sjr_db):
    events = detect(observations(sjr_db), 2.2)
    alarm, incident = (e for e in events if not isinstance(e, Verdict))
    assert isinstance(alarm, Alarm)
    assert isinstance(incident, Incident)
    assert (incident.start_s, incident.end_s) == pytest.approx((1.3, 1.7), abs=0.03)
    assert incident.sjr_db == pytest.approx(sjr_db, abs=1.5)
    assert incident.pbch_ok == (sjr_db >= 0)
    assert [(cell.pci, cell.beams) for cell in incident.cells] == [(42, (0, 2))]
    for verdict in (e for e in events if isinstance(e, Verdict)):
        time_s = verdict.observation.time_s
        assert verdict.verdict == ("jammed" if 1.3 <= time_s < 1.7 else "clear")


def test_batching_changes_nothing():
    whole, single = detect(observations(0), 2.2), detect(observations(0), 2.2, batch=1)
    for a, b in zip(whole, single, strict=True):
        if isinstance(a, Verdict):
            assert (a.verdict, a.score) == (b.verdict, pytest.approx(b.score, abs=1e-3))
        else:
            assert a == b


def test_an_incident_still_open_closes_with_the_stream():
    events = detect([o for o in observations(0) if o.time_s < 1.5], 1.5)
    assert (events[-1].end_s, events[-1].cut_short) == (1.5, True)


def test_a_live_detector_holds_no_verdict_back():
    detector, verdicts = Detector(DetectorConfig(live=True)), []
    for count, observation in enumerate(observations(17)):
        verdicts += [e.verdict for e in detector.push([observation]) if isinstance(e, Verdict)]
        assert len(verdicts) >= count - 2
    assert [name for name, _ in groupby(verdicts)][:4] == ["learning", "clear", "unsure", "jammed"]
