"""Each sample here holds its own index, so a clip shows where it was cut from."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.io.captures import open_capture
from nrwatch.io.events import utc_text
from nrwatch.outputs.evidence import Evidence

RATE = 100_000
START = {"sensor": "a", "utc": "2027-01-02T08:30:00.000000Z", "rate": RATE, "frequency": 1e9}
STREAM = np.arange(5 * RATE).astype(np.complex64)


def alarm(number, start_s):
    return {"type": "alarm", "number": number, "start": start_s, "kind": "tone", "cells": []}


def stream(folder, due, chunk=10_000):
    """`due` holds (sample, record). Returns the one recording that results."""
    told = []
    evidence = Evidence(Path(folder), 10**9, 0.5, START, None, told.append)
    for start in range(0, len(STREAM), chunk):
        samples = STREAM[start : start + chunk].copy()
        evidence.remember(start, samples)
        samples[:] = 0  # as the flowgraph reuses its buffer
        for sample, record in due:
            if start <= sample < start + chunk:
                evidence.add(record)
        evidence.advance(start + len(samples))
    evidence.close()
    (record,) = told
    recording = sigmf.fromfile(record["path"])
    recording.validate()
    return recording


@given(st.integers(0, 499), st.integers(0, 140), st.integers(3000, 60_000))
def test_the_clip_surrounds_the_start_however_late_the_alarm(start_cs, lag_cs, chunk):
    onset, raised = start_cs * 1000, min(start_cs + lag_cs, 499) * 1000
    with tempfile.TemporaryDirectory() as folder:
        recording = stream(folder, [(raised, alarm(1, start_cs / 100))], chunk)
        samples = recording.read_samples()
    np.testing.assert_array_equal(samples, STREAM[max(onset - 50_000, 0) : onset + 50_000])
    assert samples[recording.get_annotations()[0]["core:sample_start"]] == onset


def test_a_clip_has_one_tuning_marks_overflows_and_learns_the_end(tmp_path):
    def gap(sample, cause, frequency):
        where = {"sample": sample, "time": sample / RATE, "frequency": frequency}
        return sample, {"type": "gap", "cause": cause, "rate": RATE, **where}

    incident = alarm(1, 2.0) | {"type": "incident", "end": 2.1, "kind": "noise"}
    due = [gap(180_000, "retune", 2e9), gap(205_000, "overflow", 2e9), (210_000, alarm(1, 2.0))]
    recording = stream(tmp_path, [*due, gap(240_000, "retune", 3e9), (400_000, incident)])
    np.testing.assert_array_equal(recording.read_samples(), STREAM[180_000:240_000])
    segments = [(c["core:sample_start"], c["core:frequency"]) for c in recording.get_captures()]
    assert segments == [(0, 2e9), (25_000, 2e9)]
    (note,) = recording.get_annotations()
    assert (note["core:sample_count"], note["nrwatch:kind"]) == (10_000, "noise")


@pytest.mark.parametrize(("end_s", "jammed"), [(3.9, 50_000), (2.2, 20_000), (1.0, 0)])
def test_an_alarm_in_hindsight_keeps_the_oldest_samples_and_dates_them(tmp_path, end_s, jammed):
    late = alarm(1, 0.0) | {"start_utc": utc_text(1e9), "severity": "major"}
    gap = {"type": "gap", "cause": "overflow", "sample": RATE // 2, "lost": 0.25}
    due = [
        (RATE // 2, gap),
        (4 * RATE, late),
        (4 * RATE, late | {"type": "incident", "end": end_s}),
    ]
    recording = stream(tmp_path, due)
    np.testing.assert_array_equal(recording.read_samples(), STREAM[200_000:250_000])
    assert [each["core:datetime"] for each in recording.get_captures()] == [utc_text(1e9 + 2.25)]
    (note,) = recording.get_annotations()
    assert (note["core:sample_count"], note["nrwatch:severity"]) == (jammed, "major")


def test_a_clip_follows_a_change_of_rate(tmp_path):
    gap = {"type": "gap", "cause": "rate", "sample": RATE, "time": 1.0, "frequency": 1e9}
    recording = stream(tmp_path, [(RATE, gap | {"rate": RATE / 2}), (210_000, alarm(1, 3.0))])
    np.testing.assert_array_equal(recording.read_samples(), STREAM[175_000:225_000])
    assert recording.get_global_field("core:sample_rate") == RATE / 2


def test_the_quota_deletes_the_oldest_evidence_and_nothing_else(tmp_path):
    STREAM.tofile(tmp_path / "in.cf32")
    capture, told = open_capture(tmp_path / "in.cf32", RATE), []

    def run(*numbers):
        evidence = Evidence(tmp_path, 2_000_000, 0.5, START, capture, told.append)
        for number in numbers:
            evidence.add(alarm(number, number))
        evidence.close()

    run(1)
    first = Path(told[0]["path"])
    for stem in ("kept", "incident-20200101T000000.000000Z-000001"):  # the user's own copies
        for suffix in (".sigmf-meta", ".sigmf-data"):
            shutil.copy(first.with_suffix(suffix), tmp_path / (stem + suffix))
    others = {path for path in tmp_path.iterdir() if path.stem != first.stem}
    run(2, 3, 4)
    names = [Path(record["path"]).name for record in told]
    assert [record["deleted"] for record in told] == [[], [], names[:1], names[1:2]]
    ours = set(tmp_path.iterdir()) - others
    assert len(ours) == 4 and sum(path.stat().st_size for path in ours) <= 2_000_000
    assert all(path.exists() for path in others)
    np.testing.assert_array_equal(
        open_capture(told[3]["path"]).read(0, 10**6), STREAM[350000:450000]
    )


def test_a_quota_too_small_for_one_incident_is_refused(tmp_path):
    with pytest.raises(InputError, match="evidence-quota"):
        Evidence(tmp_path, 500_000, 0.5, START, None, print)
