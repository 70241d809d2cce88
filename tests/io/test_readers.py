import os
import resource
import signal
import tempfile

import numpy as np
import pytest
import scipy.io
import scipy.io.wavfile
from hypothesis import given, settings
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.io.captures import open_capture
from nrwatch.io.formats import parse_format
from nrwatch.io.pipe import Pipe
from nrwatch.io.text import MAX_LINE, read_text
from nrwatch.receiver.continuity import Continuity
from saved_forms import FORMS, RATE, TEXT, pairs, sigmf, stored


def noise(count, seed=0):
    x = np.random.default_rng(seed).integers(-127, 128, (count, 2)) @ np.array([1, 1j])
    x[:3] = 1j, 0, -127
    return x


def everything(path, **options):
    capture = open_capture(path, RATE, **options)
    return capture.read(0, capture.sample_count)


X = noise(200)
ROWS = "".join(f"{z.real:.0f},{z.imag:.0f}\n" for z in X)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=3)
@given(seed=st.integers(0, 99), count=st.integers(20, 300), size=st.integers(7, 300))
def test_every_form_gives_the_samples_in_any_chunks(tmp_path_factory, form, seed, count, size):
    x = noise(count, seed)
    capture = open_capture(FORMS[form](tmp_path_factory.mktemp("form"), x), RATE)
    read = np.concatenate(list(capture.chunks(size)))
    scale = 2.0 ** np.round(np.log2(read[2].real / -127))
    # An unsigned type's zero lies half a step from a whole number.
    np.testing.assert_allclose(pairs(read) / scale, pairs(x), atol=0.5 * ("cu" in form), rtol=0)


@given(form=st.sampled_from(list(TEXT)), block=st.integers(1, 500))
def test_text_is_independent_of_the_block_size(tmp_path_factory, form, block):
    path = TEXT[form](tmp_path_factory.mktemp("block"), X)
    assert np.concatenate(list(read_text(path, block=block))).tolist() == everything(path).tolist()


def test_sdrangel_has_a_full_scale_of_24_bits(tmp_path):
    assert everything(FORMS["sdrangel"](tmp_path, X)).tolist() == (X / 128).tolist()


def test_sdrangels_capture_outranks_its_global_rate(tmp_path):
    path = sigmf(tmp_path, stored(X, "ci8"), "ci8", [{"sdrangel:sample_rate": 2 * RATE}])
    assert open_capture(path).rate_hz == 2 * RATE


def test_a_first_global_index_defaults_to_its_sample_start(tmp_path):
    captures = [{"core:sample_start": 0}, {"core:sample_start": 40, "core:global_index": 140}]
    marks = open_capture(sigmf(tmp_path, stored(X, "ci8"), "ci8", captures)).marks
    assert [(mark.cause, mark.lost_s) for mark in marks] == [(None, None), ("overflow", 100 / RATE)]


@pytest.mark.parametrize("ending", [".5Z", ".500Z", ".500000000Z", ".5"])
def test_a_datetime_may_have_a_fraction_of_any_length(tmp_path, ending):
    captures = [{"core:sample_start": 0, "core:datetime": f"1970-01-02T00:00:00{ending}"}]
    (mark,) = open_capture(sigmf(tmp_path, stored(X, "ci8"), "ci8", captures)).marks
    assert mark.clock_s == 86400.5


def test_captures_become_gaps(tmp_path):
    def capture(start, seconds, hertz, index):
        when = f"2024-01-01T00:00:{seconds + start / RATE:09.6f}Z"
        fields = {"sample_start": start + 1000, "datetime": when, "frequency": hertz}
        return {f"core:{key}": value for key, value in {**fields, "global_index": index}.items()}

    parts = [(0, 0, 1e9, 0), (40, 0, 1e9, 40), (80, 2, 1e9, 80), (120, 2, 2e9, 120)]
    captures = [capture(*part) for part in [*parts, (160, 2, 2e9, 160 + RATE)]]
    path = sigmf(tmp_path, stored(X, "ci8"), "ci8", captures, **{"core:offset": 1000})
    follow = Continuity(RATE, 1e9).follow
    gaps = [gap for mark in open_capture(path).marks if (gap := follow(mark)[0])]
    assert [(g.sample, g.cause) for g in gaps] == [
        (80, "overflow"),
        (120, "retune"),
        (160, "overflow"),
    ]
    assert [gaps[0].lost_s, gaps[2].lost_s] == pytest.approx([2, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("freq,power\n" + ROWS, "--columns"),
        ("".join(f"{n}e3,{z.real}\n" for n, z in enumerate(X)), "spectrum.*--columns"),
        ("".join(f"{abs(z)},{np.angle(z)}\n" for z in X), "phase.*--columns"),
        ("".join(f"{z.real}\n" for z in X), "not I/Q"),
        ("".join(f"{z.real},0\n" for z in X), "real-valued"),
        (ROWS.replace("\n", ",7\n"), "3 unnamed.*--columns"),
        (ROWS.replace("\n", ",0\n") * 100 + "1,2,3\n", "third column.*--columns"),
        ("1+2i,3+4i\n" * 9, "2 complex.*--columns"),
        ("I;Q\n1.234;567\n-12;2.001\n", "thousands"),
        ("I,Q\n1,(2)\n" + ROWS, "line 2 "),
        ("n,I,Q\n" + "1,2,3\n" * 9 + "Total,18,27\n", "line 11 "),
        ("n/a,1+2j\n" + "1,2j\n" * 9, "neither a header nor a sample"),
        ("I,Q\n1,x\n" + ROWS, "line 2 "),
        (ROWS + "1,\n" + ROWS, "line 201 "),
        (ROWS + "1,23,4\n" + ROWS, "line 201 "),
        ("1," * MAX_LINE, "line 1 is longer"),
        (ROWS * 100 + "1" * (MAX_LINE + 1), "line 20001 is longer"),
        ("I,Q\n", "no rows"),
        ("\n", "empty"),
        ("I\0,\0Q\0", "UTF-8"),
    ],
    ids=lambda value: value[:12].replace("\0", ""),
)
def test_doubtful_text_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "x.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        everything(tmp_path / "x.csv")


def test_options_settle_what_is_ambiguous(tmp_path):
    (tmp_path / "x.dat").write_text("a,b,c\n" + ROWS.replace("\n", ",7\n"))
    for options in ({"columns": "A,2"}, {"columns": "2,1", "swapped": True}):
        assert everything(tmp_path / "x.dat", sample_format="csv", **options).tolist() == X.tolist()
    scipy.io.savemat(tmp_path / "x.mat", {"tx": -X, "rx": X})
    with pytest.raises(InputError, match=r"--variable.*tx, rx"):
        everything(tmp_path / "x.mat")
    assert everything(tmp_path / "x.mat", variable="rx").tolist() == X.tolist()


def test_audio_pickles_and_rates_in_megahertz_are_refused(tmp_path):
    for values, cause in ((X.real, "real-valued"), (pairs(X), "audio rate.*--rate")):
        scipy.io.wavfile.write(tmp_path / "x.wav", 48000, values.astype("i2"))
        with pytest.raises(InputError, match=cause):
            open_capture(tmp_path / "x.wav")
    np.save(tmp_path / "x.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="Python objects"):
        everything(tmp_path / "x.npy")
    with pytest.raises(InputError, match=r"15\.36M"):
        open_capture(tmp_path / "x.npy", 15.36)


def test_text_cut_mid_sample_is_read_with_a_warning(tmp_path, caplog):
    (tmp_path / "x.csv").write_text(ROWS + "12,-")
    assert everything(tmp_path / "x.csv").tolist() == X.tolist()
    assert "cut mid-sample" in caplog.text


def test_conversion_reports_a_failed_write_and_leaves_no_file(tmp_path, monkeypatch):
    path = TEXT["integers"](tmp_path, X)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="TMPDIR"):
            everything(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert open_capture(path, RATE).sample_count == len(X)
    assert list(tmp_path.iterdir()) == [path]


def test_pipe_joins_a_sample_that_comes_in_two_writes():
    reading, writing = os.pipe()
    pipe, data = Pipe(parse_format("ci16"), RATE, descriptor=reading), stored(X, "ci16")
    os.write(writing, data[:7])
    out = np.empty(9, np.complex64)
    assert (pipe.read_into(out), pipe.read_into(out[1:]), pipe.ended) == (1, 0, False)
    os.write(writing, data[7:] + b"!")
    os.close(writing)
    assert np.concatenate([out[:1], *pipe.chunks(33)]).tolist() == (X / 128).tolist()
    os.close(reading)


def survives(path):
    try:
        capture = open_capture(path, RATE)
        assert len(capture.read(0, capture.sample_count)) == capture.sample_count > 0
    except InputError:
        pass


FUZZ = settings(max_examples=int(os.environ.get("NRWATCH_FUZZ", 60)))
TOKENS = [*'019,;.\t\n\r "#%|+-()ijIQe\0²', "nan", "inf", "1e999", "1+2i", "3,4\n", "\ufeff"]
VALUES = st.sampled_from([None, True, -1, 0, 7, 150, 1.5, 10**400, float("nan"), "", "\0", [], {}])
KEYS = ["sample_start", "header_bytes", "length", "global_index", "frequency", "datetime"]
GLOBALS = ["offset", "trailing_bytes", "dataset", "sample_rate", "num_channels", "version"]


@FUZZ
@given(
    form=st.sampled_from([*TEXT, "archive", "wav", "npy"]),
    edits=st.lists(st.tuples(st.integers(0, 200), st.integers(0, 40), st.sampled_from(TOKENS))),
)
def test_damaged_files_give_samples_or_an_input_error(tmp_path_factory, form, edits):
    path = FORMS[form](tmp_path_factory.getbasetemp(), X[:12])
    data = path.read_bytes()
    for at, cut, token in edits:
        data = data[:at] + token.encode() + data[at + cut :]
    path.write_bytes(data)
    survives(path)


@FUZZ
@given(
    about=st.dictionaries(st.sampled_from([f"core:{k}" for k in GLOBALS]), VALUES, max_size=2),
    captures=st.lists(
        st.dictionaries(st.sampled_from([f"core:{k}" for k in KEYS]), VALUES | st.integers(0, 300)),
        max_size=3,
    ),
)
def test_odd_metadata_gives_samples_or_an_input_error(tmp_path_factory, about, captures):
    path = sigmf(tmp_path_factory.getbasetemp(), stored(X, "ci8"), "ci8", captures, **about)
    survives(path)
