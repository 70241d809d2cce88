import json
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.training import fleet
from nrwatch.training.dataset import concatenate, load_dataset, save_dataset
from nrwatch.training.fleet_tables import means
from nrwatch.training.preset import load_preset
from nrwatch.training.recipe import by_site, level_sites
from nrwatch.training.sites import load_sites
from toy_dataset import toy_dataset

COMMAND = "compare-training a b c --input residual --preset quick --device cpu --quiet --out"


def site_rows(name, number, clean=30, jammed=40):
    rows = toy_dataset(clean, jammed, number, ("residual",))
    return replace(rows, site=np.full(len(rows), name), source=rows.source + 1000 * number)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for number, (path, name) in enumerate(zip("abc", ("a", "b", "c|<b>"), strict=True)):
        save_dataset(site_rows(name, number), path)
    text = (files("nrwatch.training") / "presets" / "field.yaml").read_text()
    Path("quick").write_text(text.replace("epochs: 2", "epochs: 0").replace("s: 8", "s: 1"))


def test_each_model_sees_only_its_sites_and_a_resumed_run_equals_a_parallel_one(monkeypatch):
    train, seen = fleet.train_classifier, []

    def stop_once(dataset, *args, **options):
        seen.append(dataset)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return train(dataset, *args, **options)

    monkeypatch.setattr(fleet, "train_classifier", stop_once)
    assert main(f"{COMMAND} one".split()) == 130
    assert main(f"{COMMAND} one".split()) == 0
    sites = ["".join(name[0] for name in np.unique(dataset.site)) for dataset in seen]
    assert sites == ["abc", "bc", "ac", "ac", "ab", "a", "b", "c"]
    tested = concatenate(map(load_dataset, Path("one/data").glob("*test*")))
    assert not np.isin(tested.source, concatenate(seen).source).any()
    rows = json.loads(Path("one/results.json").read_text())["results"]
    assert len(rows) == 3 * 4 and all(row["clean"] == row["jammed"] == 6 for row in rows)
    assert "| c&#124;&#60;b&#62; |" in Path("one/tables.md").read_text()

    assert main(f"{COMMAND} one --seed 1".split()) == 2
    pytest.importorskip("distributed")
    assert main(f"{COMMAND} two --workers 2".split()) == 0
    assert Path("one/results.json").read_bytes() == Path("two/results.json").read_bytes()


def test_simulated_sites_are_tested_on_another_visit():
    sites = [replace(site, jammed=5, clean=4) for site in load_sites()[:2]]
    settings = fleet.Settings({"magnitude": load_preset("quick")}, 0, 4, 4)
    rows = fleet.compare(Path("out"), sites, settings, "cpu", False)["results"]
    assert [row["site"] for row in rows] == ["Banchory", "Legget"] * 3
    train, test = (load_dataset(f"out/data/01-{use}.safetensors") for use in ("train", "test"))
    assert len(test) == 8 and not np.isin(test.source, train.source).any()


def test_the_gain_is_paired_by_site():
    rows = [
        {"input": "x", "site": site, "training": training, "accuracy": own + gain}
        | {"far": 0, "mdr": 0, "auc": 1}
        for training, gain in (("per-site", 0), ("pooled", 0.1))
        for site, own in (("a", 0.5), ("b", 0.8))
    ]
    _, pooled = means(rows, 0)
    assert pooled["accuracy"] == pytest.approx(0.75)
    assert pooled["intervals"]["accuracy"] == pytest.approx([0.6, 0.9])
    assert pooled["intervals"]["gain"] == pytest.approx([0.1, 0.1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a", "two sites or more"),
        ("a b --test a b", "in both a dataset and a test dataset"),
        ("a b --test a", "'b' needs both"),
        ("a few", "for testing at 'few'"),
        ("a made", "generated rows"),
        ("--test a", "needs datasets"),
        ("a b --workers 0", "--workers"),
    ],
)
def test_bad_input_is_one_line(arguments, cause, capsys):
    save_dataset(site_rows("few", 5, clean=8), "few")
    save_dataset(replace(site_rows("made", 6), source=np.full(70, -1)), "made")
    assert main(f"compare-training {arguments} --input residual --out out".split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("out").exists()


def test_classes_are_levelled_within_each_site():
    levelled = level_sites(concatenate([site_rows("a", 0, 3, 9), site_rows("b", 1, 7, 2)]), 0)
    counts = [np.bincount(rows.labels).tolist() for rows in by_site(levelled).values()]
    assert counts == [[9, 9], [7, 7]]


def test_one_model_is_trained_over_many_sites(capsys):
    save_dataset(site_rows("quiet", 3, jammed=0), "d")
    assert main(["train-autoencoder", *"abcd", "--out", "model", "--json", "--quiet"]) == 0
    printed = capsys.readouterr()
    held_out = json.loads(printed.out)
    assert (held_out["clean"], held_out["jammed"], held_out["accuracy"]) == (24, 24, 1)
    assert printed.err.count(": 0 false alarms in") == 4
