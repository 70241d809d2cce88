import json
import shutil
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from nrwatch.batch.cluster import connect
from nrwatch.cli.main import main
from nrwatch.errors import InputError
from nrwatch.report.paper import draw_figures
from nrwatch.training import reproduce_site
from nrwatch.training.reproduce import paper_settings, reproduce
from nrwatch.training.reproduce_fidelity import fidelity
from nrwatch.training.reproduce_tables import mean_with_interval
from nrwatch.training.sites import load_sites

SITE = replace(load_sites()[1], jammed=20, clean=10)
_PAPER = paper_settings()
TINY = replace(
    _PAPER,
    gan=replace(_PAPER.gan, epochs=2, critic_steps=1, batch_size=16),
    models={
        name: replace(preset, autoencoder_epochs=1, classifier_epochs=1)
        for name, preset in _PAPER.models.items()
    },
    per_class=20,
    test_per_class=12,
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder, the results, and the dataset given to each fit and each test, in order."""
    folder, calls = tmp_path_factory.mktemp("reproduce"), []

    def watch(patch, name, position):
        function = getattr(reproduce_site, name)

        def watched(*arguments, **options):
            calls.append((name, arguments[position]))
            return function(*arguments, **options)

        patch.setattr(reproduce_site, name, watched)

    with pytest.MonkeyPatch.context() as patch:
        for name, position in {"train_gan": 0, "train_classifier": 0, "_measure": 1}.items():
            watch(patch, name, position)
        return folder, reproduce(folder, [SITE], TINY, "cpu", progress=False), calls


def test_results_have_one_row_for_each_protocol_site_and_model(run):
    rows = json.loads((run[0] / "results.json").read_text())
    keys = [(row.pop("protocol"), row.pop("site"), row.pop("model")) for row in rows]
    assert keys == list(product(("paper", "held-out"), [2], ("CAE", "CDAE", "CSAE")))
    for row in rows:
        assert set(row) == {"accuracy", "precision", "recall", "f1", "far", "mdr"}
        assert all(0 <= value <= 1 for value in row.values())
        assert row["accuracy"] == pytest.approx(1 - (row["far"] + row["mdr"]) / 2)
    compared = {
        row["augmentation"] for row in json.loads((run[0] / "augmentation.json").read_text())
    }
    assert compared >= {"none", "oversampling", "fresh-noise", "gan"}
    assert "| 2 | Legget | 30 | 20 | 10 |" in (run[0] / "tables.md").read_text()


def test_no_source_ssb_is_on_both_sides_of_held_out(run):
    calls = run[2]
    held_out = calls[[i for i, (name, _) in enumerate(calls) if name == "train_gan"][1] :]
    fitted = {s for name, rows in held_out if name != "_measure" for s in rows.source.tolist()}
    tested = {s for name, rows in held_out if name == "_measure" for s in rows.source.tolist()}
    assert len(fitted - {-1}) == 24  # four fifths of the site
    assert len(tested) == 24 and min(tested) >= 0  # and no generator made any of these
    assert not fitted & tested


def test_a_worker_gets_the_same_results(run, tmp_path):
    with connect(workers=1) as client:
        assert reproduce(tmp_path, [SITE], TINY, "cpu", False, client) == run[1]


def test_the_figures_are_drawn(run, tmp_path):
    draw_figures(run[1], tmp_path)
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"\x89PNG"] * 3


def test_a_rerun_skips_what_is_done_and_refuses_anything_else(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "copy")
    stored = folder / "sites" / "02.json"
    inode = stored.stat().st_ino
    assert reproduce(folder, [SITE], TINY, progress=False) == run[1]
    with pytest.raises(InputError, match="other settings"):
        reproduce(folder, [load_sites()[0]], replace(TINY, seed=1))
    with pytest.raises(InputError, match="another site"):
        reproduce(folder, [replace(SITE, snr_db=9)], TINY)
    assert stored.stat().st_ino == inode
    stored.write_text("{")
    with pytest.raises(InputError, match="damaged"):
        reproduce(folder, [SITE], TINY)


@pytest.mark.parametrize("sites", ["13", "0,1", "one", ""])
def test_unknown_sites_are_refused(sites, tmp_path):
    assert main(["reproduce", "--out", str(tmp_path / "out"), "--sites", sites]) == 2
    assert not (tmp_path / "out").exists()


def test_fidelity_tells_a_good_imitation_from_a_poor_one():
    real, good = np.random.default_rng(0).rayleigh(size=(2, 300, 1, 64)).astype(np.float32)

    def score(rows):
        return rows.mean(axis=(1, 2)) - 2

    alike, unlike = fidelity(real, good, 0, score), fidelity(real, 3 * good, 0, score)
    assert alike["told_apart"] == pytest.approx(0.5, abs=0.08) and alike["class_kept"] == 1
    assert unlike["told_apart"] > 0.99 and unlike["class_kept"] == 0
    assert unlike["level_ratio"] == pytest.approx(3, rel=0.03)


def test_the_interval_is_students():
    assert mean_with_interval([0.1, 0.2, 0.3]) == "20.0 ± 24.8"  # 4.303 x 10 / sqrt(3)
