"""Annotated recordings, as the sigmf library reads them."""

import numpy as np
import pytest
from sigmf import sigmffile

from nrwatch.errors import InputError
from nrwatch.io.annotations import write_annotated
from nrwatch.io.captures import open_capture
from nrwatch.io.writer import annotation, write_sigmf

INCIDENT = {"start": 0.1, "end": 0.3, "low": -100, "high": 200, "kind": "tone", "sjr_db": 3.0}
SAMPLES = np.arange(1000, dtype=np.complex64)


def test_annotations_validate_and_cost_no_recording(tmp_path):
    for name in ("site", "other"):
        write_sigmf(tmp_path / name, [SAMPLES], 1e3, 1e6, [annotation("mine", 500, 1)])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    capture = open_capture(tmp_path / "site")
    for _ in range(2):
        recording = sigmffile.fromfile(write_annotated(capture, [INCIDENT], tmp_path / "out"))
    recording.validate()
    ours, theirs = recording.get_annotations()
    assert (ours["core:sample_start"], ours["core:sample_count"]) == (100, 200)
    assert (ours["core:freq_lower_edge"], theirs["core:label"]) == (999_900, "mine")
    assert (tmp_path / "out.sigmf-data").samefile(capture.path)
    for name in ("site", "site.sigmf-meta", "other"):
        with pytest.raises(InputError):
            write_annotated(capture, [INCIDENT], tmp_path / name)
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("spare", [b"", b"x"])
def test_a_raw_file_becomes_a_recording(tmp_path, spare):
    (tmp_path / "raw.cf32").write_bytes(SAMPLES.tobytes() + spare)
    meta = write_annotated(open_capture(tmp_path / "raw.cf32", 1e3), [INCIDENT], tmp_path / "raw")
    assert np.array_equal(open_capture(meta).read(0, 2000), SAMPLES)


def test_an_incident_with_no_cell_is_annotated(tmp_path):
    phases = [{"start": 0.1, "end": 0.3, "kind": "tone", "sjr_db": None}]
    more = {"cells": [], "severity": "critical", "phases": phases, "cut_short": True}
    unknown = dict.fromkeys(("sjr_db", "low", "high"))
    capture = open_capture(write_sigmf(tmp_path / "site", [SAMPLES], 1e3))
    meta = write_annotated(capture, [INCIDENT | more | unknown], tmp_path / "out")
    (note,) = sigmffile.fromfile(meta).get_annotations()
    assert note["core:comment"] == "tone, SJR unknown, critical, cut short"
    assert {key: note[f"nrwatch:{key}"] for key in more} == more
