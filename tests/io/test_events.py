import io
import json
import math
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.detection.events import Alarm, CellHit, Clock, Incident, Outage, Phase, Verdict
from nrwatch.io.events import Recorder, to_record, utc_text, write_records
from nrwatch.nr.mib import Mib
from nrwatch.receiver import Observation

GRID = np.zeros((4, 240), np.complex64)
SSB = Observation(
    sample=np.int64(15_360),
    time_s=0.001,
    ssb_offset_hz=-150e3,
    cfo_hz=np.float32(68),
    scs_hz=15_000,
    pci=191,
    ssb_index=2,
    found=np.True_,
    period_s=0.0,
    mib=Mib(sfn=874),
    signal_power=0.1,
    noise_power=0.001,
    samples=np.zeros(1644, np.complex64),
    grid=GRID,
    residual=GRID,
    channel=GRID,
)
CELLS = (CellHit(np.int64(191), -150e3, (0, 2)),)


def written(item):
    stream = io.StringIO()
    write_records(stream, [to_record(item)])
    assert stream.getvalue().count("\n") == 1
    return json.loads(stream.getvalue())


def test_an_ssb_has_the_documented_fields():
    record = written(Verdict(SSB, np.float32(1.5), "clear", "traffic"))
    assert record.pop("mib")["sfn"] == 874
    assert record == {
        "type": "ssb",
        "sample": 15_360,
        "time": 0.001,
        "pci": 191,
        "ssb_index": 2,
        "ssb_offset": -150e3,
        "scs": 15_000,
        "cfo": 68,
        "snr_db": 20,
        "rsrp_db": -10,
        "period": None,
        "found": True,
        "crc_ok": True,
        "sfn": 874,
        "score": 1.5,
        "verdict": "clear",
        "reason": "traffic",
    }
    assert written(Verdict(SSB, 1.5, "unsure"))["reason"] is None


def test_an_undecoded_ssb_in_silence_has_nulls():
    record = written(replace(SSB, mib=None, signal_power=0.0, noise_power=0.0))
    assert record["crc_ok"] is False
    assert record["sfn"] is record["mib"] is record["rsrp_db"] is None


def test_events_have_the_documented_fields():
    jammer = {
        "kind": "barrage",
        "sjr_db": 10,
        "severity": "minor",
        "cells": [{"pci": 191, "ssb_offset": -150e3, "beams": [0, 2]}],
    }
    alarm = written(Alarm(1.0, 1.04, "barrage", 10.0, CELLS))
    assert alarm == {"type": "alarm", "start": 1, "time": 1.04, "number": 1, **jammer}
    incident = written(Incident(1.0, 2.0, "barrage", 10.0, CELLS, -2e6, 1.5e6, np.True_))
    span = {"start": 1, "end": 2}
    hit = {"low": -2e6, "high": 1.5e6, "pbch_ok": True, "number": 1, "pictures": None}
    assert incident == {
        "type": "incident",
        **span,
        **jammer,
        **hit,
        "phases": [],
        "cut_short": False,
    }
    outage = written(Outage(1.0, 2.0, "input"))
    assert outage == {"type": "outage", **span, "cause": "input", "pci": None}


def test_phases_are_dated_as_their_incident_is():
    phases = (Phase(1.0, 2.0, "tone", math.nan),)
    incident = Incident(1.0, 2.0, "tone", math.nan, (), 0, 1, False, phases=phases)
    (record,) = Recorder().records([Clock(0.0, 1e9), incident])
    utc = {"start_utc": utc_text(1e9 + 1), "end_utc": utc_text(1e9 + 2)}
    assert record["phases"] == [{"start": 1, "end": 2, "kind": "tone", "sjr_db": None, **utc}]


@given(st.floats() | st.sampled_from([math.nan, math.inf, -math.inf]))
def test_a_number_is_null_exactly_when_it_is_not_finite(value):
    score = written(Verdict(SSB, value, "jammed"))["score"]
    sjr_db = written(Alarm(0.0, 0.0, "barrage", value, CELLS))["sjr_db"]
    assert (score is None) == (sjr_db is None) == (not math.isfinite(value))
