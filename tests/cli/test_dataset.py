"""nrwatch dataset, on simulated and real recordings."""

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.io.writer import annotation, write_sigmf
from nrwatch.sim import Jammer, Scene, Simulation
from nrwatch.training.dataset import load_dataset

RATE, COUNT = 3.84e6, 30 * 76_800  # 30 SSBs


def record(path, seed=0, jammers=(), notes=()):
    chunks = Simulation(Scene(RATE, jammers=jammers, seed=seed)).chunks(COUNT)
    return write_sigmf(path, chunks, RATE, annotations=notes)


def make(folder, *arguments):
    out = folder / "out.safetensors"
    assert main(["dataset", *map(str, arguments), "--baseline-ssbs", "10", "--out", str(out)]) == 0
    return load_dataset(out)


def rise(dataset):
    """The mean of the residual grid, which is near log 2 in clean air."""
    return dataset.input("residual")[:, :4].mean(axis=(1, 2))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return record(tmp_path_factory.mktemp("clean") / "clean")


def test_added_noise_keeps_the_source_and_stays_out_of_the_baseline(clean, tmp_path):
    plain = make(tmp_path, "--clean", clean)
    mixed = make(tmp_path, "--clean", clean, "--sjr", -10, 25, "--copies", 2, "--site", "Roof")
    jammed = mixed.select(mixed.labels == 1)
    assert (len(plain), set(mixed.site)) == (20, {"Roof"})
    np.testing.assert_equal(mixed.select(mixed.labels == 0).rows, plain.rows)
    np.testing.assert_equal(jammed.source, plain.source.repeat(2))
    decoded = jammed.select(jammed.sjr_db > -8)  # the rise allows for a PBCH that is not cancelled
    assert np.corrcoef(decoded.sjr_db, rise(decoded))[0, 1] < -0.95
    assert rise(jammed)[jammed.sjr_db < 0].min() > 2 * rise(plain).max()


def test_a_jammed_file_is_measured_against_the_clean_one(clean, tmp_path):
    jammed = record(tmp_path / "jammed", 1, (Jammer(sjr_db=5),))
    dataset = make(tmp_path, "--jammed", jammed, "--clean", clean)
    assert np.bincount(dataset.labels).tolist() == [20, 30]
    assert len(set(dataset.source)) == 50
    assert rise(dataset)[dataset.labels == 1].min() > 2 * rise(dataset)[dataset.labels == 0].max()


def test_annotations_label_buried_and_partly_covered_ssbs(tmp_path):
    at = [round(ssb.sample) for ssb in Simulation(Scene(RATE)).ssbs(0, COUNT)]
    start, stop = at[22] + 1000, at[27] + 500  # an SSB is 1,096 samples long
    elsewhere = {"core:freq_lower_edge": 1.85e6, "core:freq_upper_edge": 1.9e6}
    notes = [
        annotation("jammed", start, stop - start, sjr_db=-30),
        annotation("jammed", 0, COUNT) | elsewhere,
    ]
    jammer = Jammer(sjr_db=-30, spans=((start / RATE, stop / RATE),))
    dataset = make(tmp_path, record(tmp_path / "a", 0, (jammer,), notes))
    assert dataset.labels.tolist() == [0] * 12 + [1] * 5 + [0] * 2
    np.testing.assert_allclose(dataset.sjr_db[12:17], [-30] * 4 + [np.nan])


def test_a_real_millisecond_gives_magnitudes_but_no_baseline(captures, tmp_path, capsys):
    options = ["--clean", str(captures / "commercial-n1.sigmf-meta"), "--sjr", "0", "5"]
    assert main(["dataset", *options, "--out", str(tmp_path / "d")]) == 2
    assert "--input magnitude" in capsys.readouterr().err
    dataset = make(tmp_path, *options, "--input", "magnitude", "--copies", 3)
    assert (dataset.labels.tolist(), len(set(dataset.source))) == ([1, 1, 1, 0], 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "at least one"),
        ("{0}", "no jammer annotation"),
        ("--clean {0} --jammed {0}", "twice"),
        ("--jammed {0}", "add --clean"),
        ("--clean {0} --sjr 5 0", "highest SJR"),
        ("--clean {0} --copies 2", "needs --sjr"),
        ("--clean {0} --out {0}", "names a recording"),
    ],
)
def test_bad_input_leaves_the_old_dataset(arguments, cause, clean, tmp_path, capsys):
    out = tmp_path / "old"
    out.write_text("old")
    assert main(["dataset", "--out", str(out), *(a.format(clean) for a in arguments.split())]) == 2
    assert cause in capsys.readouterr().err
    assert out.read_text() == "old"
