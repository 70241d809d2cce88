import json

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write
from nrwatch.io.captures import open_capture
from nrwatch.io.writer import annotation, write_sigmf

SAMPLES = np.exp(0.1j * np.arange(1000)).astype(np.complex64)


def sigmf_by_hand(folder, data, **fields):
    about = {"core:datatype": "cf32_le", "core:sample_rate": 1e6}
    about.update({f"core:{key}": value for key, value in fields.items()})
    (folder / "x.sigmf-meta").write_text(json.dumps({"global": about}))
    (folder / "x.sigmf-data").write_bytes(data)
    return folder / "x.sigmf-meta"


@pytest.mark.parametrize(
    ("name", "stored", "expected"),
    [
        ("a.cfile", np.array([0.25, -3], "<f4"), 0.25 - 3j),
        ("a.CS16", np.array([-32768, 16384], "<i2"), -1 + 0.5j),
        ("a.ci8", np.array([64, -128], "i1"), 0.5 - 1j),
        ("a.cu8", np.array([255, 0], "u1"), (1 - 1j) * 127.5 / 128),
    ],
)
def test_raw_formats_are_known_by_extension_and_scaled(tmp_path, name, stored, expected):
    stored.tofile(tmp_path / name)
    capture = open_capture(tmp_path / name, rate_hz=1e6)
    assert capture.frequency_hz is None
    assert capture.read(0, 5).tolist() == [expected]


def test_byte_order_is_honoured(tmp_path):
    path = sigmf_by_hand(tmp_path, SAMPLES.astype(">c8").tobytes(), datatype="cf32_be")
    np.testing.assert_array_equal(open_capture(path).read(0, 1000), SAMPLES)


@pytest.mark.parametrize("name", ["n78.5", "n78.5.sigmf-meta", "n78.5.sigmf-data"])
def test_written_pair_validates_and_reads_back_by_any_name(tmp_path, name):
    marks = [annotation("jammed", 500, 10, sjr_db=3.0), annotation("ssb", 7, 9, pci=1, sfn=None)]
    meta = write_sigmf(tmp_path / name, np.array_split(SAMPLES, 7), 2e6, 632.55e6, marks)
    theirs = sigmf.fromfile(meta)
    theirs.validate()
    np.testing.assert_array_equal(theirs.read_samples(), SAMPLES)
    capture = open_capture(tmp_path / name)
    assert (capture.rate_hz, capture.frequency_hz, capture.sample_count) == (2e6, 632.55e6, 1000)
    assert capture.annotations == (marks[1], marks[0])
    assert open_capture(tmp_path / name, rate_hz=3e6).rate_hz == 3e6


@given(start=st.integers(0, 1100), count=st.integers(0, 1100), size=st.integers(1, 1100))
def test_any_way_of_reading_gives_the_same_samples(tmp_path_factory, start, count, size):
    capture = open_capture(sigmf_by_hand(tmp_path_factory.mktemp("read"), SAMPLES.tobytes()))
    out = np.zeros(count, np.complex64)
    np.testing.assert_array_equal(out[: capture.read_into(start, out)], SAMPLES[start:][:count])
    np.testing.assert_array_equal(np.concatenate(list(capture.chunks(size))), SAMPLES)


@pytest.mark.parametrize("name", ["commercial-n1", "no-nr-lte", "no-nr-wifi"])
def test_real_recordings_read_as_the_sigmf_package_reads_them(captures, name):
    theirs = sigmf.fromfile(captures / f"{name}.sigmf-meta").read_samples()
    capture = open_capture(captures / name)
    np.testing.assert_array_equal(capture.read(0, capture.sample_count), theirs)


def test_file_cut_mid_sample_is_read_with_a_warning(tmp_path, caplog):
    capture = open_capture(sigmf_by_hand(tmp_path, SAMPLES.tobytes()[:-3]))
    np.testing.assert_array_equal(capture.read(0, 1000), SAMPLES[:-1])
    assert "cut mid-sample" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "rate_hz", "cause"),
    [
        ("a.cf32", None, 1e6, "No such file"),
        ("", None, 1e6, "directory"),
        ("a.cf32", b"", 1e6, "empty"),
        ("a.cf32", bytes(8), None, "--rate"),
        ("a.cf32", bytes(8), float("nan"), "rate"),
        ("a.bin", bytes(8), 1e6, "--format"),
        ("a.sigmf-meta", b"{", None, "bad SigMF metadata"),
        ("a.sigmf-meta", b"[]", None, "global"),
        ("a.sigmf-meta", b'{"global": {}, "captures": [3]}', None, "bad SigMF metadata"),
        ("a.sigmf-meta", b'{"global": {}}', None, "a.sigmf-data: No such file"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, name, content, rate_hz, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_capture(tmp_path / name, rate_hz)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"datatype": "rf32_le"}, "real-valued"),
        ({"datatype": "cq7"}, "unknown sample format"),
        ({"sample_rate": "fast"}, "core:sample_rate"),
        ({"num_channels": 2}, "one channel"),
    ],
)
def test_bad_metadata_names_its_cause(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        open_capture(sigmf_by_hand(tmp_path, bytes(16), **fields))


def test_interrupted_write_leaves_the_old_recording_and_nothing_else(tmp_path):
    def interrupted():
        yield SAMPLES[:10]
        raise KeyboardInterrupt

    write_sigmf(tmp_path / "x", [SAMPLES], 1e6)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(KeyboardInterrupt):
        write_sigmf(tmp_path / "x", interrupted(), 2e6)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["", "missing/x"])
def test_unwritable_place_is_an_input_error(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"), atomic_write(tmp_path / name):
        pass
