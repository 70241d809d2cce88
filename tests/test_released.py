"""The files that released versions stored still open, and still mean what they did."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from commands import nrwatch, records
from nrwatch.cli.main import main
from nrwatch.models.files import load_model
from nrwatch.models.gan import load_generator
from nrwatch.report.log import read_log
from nrwatch.training.dataset import load_dataset
from nrwatch.training.gan import generate

INPUTS = ["residual", "magnitude"]


@pytest.fixture(scope="module", params=["0.2.0"])
def released(request):
    """The folder of one version's files, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "released"
    folder = Path(os.environ.get("NRWATCH_RELEASED", default)).resolve() / request.param
    if not folder.is_dir():
        pytest.skip(f"no released files in {folder}: set NRWATCH_RELEASED to the folder above it")
    return folder


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """The site that the profile was made at: clean, jammed throughout, and jammed for a while."""
    folder = tmp_path_factory.mktemp("released")
    jams = {"clean": [], "jammed": ["--jam=0:3:10"], "spell": ["--jam=1.5:2:-5"]}
    for name, jam in jams.items():
        site = ["--rate", "3.84M", "--seed", "1", "--duration", "3"]
        assert main(["simulate", str(folder / name), *site, *jam]) == 0
    yield {name: folder / f"{name}.sigmf-meta" for name in jams}
    shutil.rmtree(folder)


@pytest.mark.parametrize(("name", "count"), [("jammed", 1), ("clean", 0)])
def test_the_profile_reveals_a_jammer_that_was_always_on(released, recordings, name, count):
    result = nrwatch("detect", recordings[name], "--profile", released / "site.profile", "--json")
    assert len(records(result, "incident")) == count


@pytest.mark.parametrize("input", INPUTS)
def test_the_dataset_trains_and_evaluates(released, tmp_path, capsys, input):
    dataset, model = str(released / "dataset.safetensors"), str(tmp_path / "model")
    assert main(["train-autoencoder", dataset, "--input", input, "--out", model, "--quiet"]) == 0
    capsys.readouterr()
    assert main(["evaluate", dataset, "--model", model, "--json"]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert (metrics["clean"], metrics["jammed"]) == (30, 30)


@pytest.mark.parametrize("input", INPUTS)
def test_a_model_gives_the_scores_that_it_gave(released, input):
    model = load_model(released / f"{input}-model.safetensors")
    rows = load_dataset(released / "dataset.safetensors").input(input)
    expected = json.loads((released / "scores.json").read_text())[input]
    np.testing.assert_allclose(model.score(rows), expected, atol=2e-4)
    np.testing.assert_allclose(model.score(rows[:4]), expected[:4], atol=2e-4)


@pytest.mark.parametrize("input", INPUTS)
def test_a_model_runs_in_detect(released, recordings, input):
    model = released / f"{input}-model.safetensors"
    ssbs = records(nrwatch("detect", recordings["spell"], "--model", model, "--json"), "ssb")
    jammed = [ssb for ssb in ssbs if 1.6 < ssb["time"] < 1.9]
    clean = [ssb for ssb in ssbs if ssb["time"] > 2.3]
    assert {ssb["verdict"] for ssb in jammed} == {"jammed"}
    assert min(ssb["score"] for ssb in jammed) > max(ssb["score"] for ssb in clean)


def test_the_generator_makes_magnitude_rows(released):
    rows = generate(load_generator(released / "generator.safetensors"), 4, 0).input("magnitude")
    real = load_dataset(released / "dataset.safetensors").input("magnitude")
    assert rows.shape == (8, *real.shape[1:]) and np.isfinite(rows).all()


def test_the_log_is_reported_and_can_be_added_to(released, recordings, tmp_path):
    log, page = tmp_path / "events.jsonl", tmp_path / "report.html"
    old = (released / "events.jsonl").read_bytes()
    log.write_bytes(old)

    def reported():
        result = nrwatch("report", log, "--out", page)
        assert result.returncode == 0, result.stderr
        assert "barrage" in page.read_text().lower()
        return result.stdout, [r["kind"] for r in read_log(log) if r["type"] == "incident"]

    finding, kinds = reported()
    assert kinds == ["barrage"] and "1 incident" in finding
    records(nrwatch("detect", recordings["spell"], "--log", log, "--name", "roof", "--json"))
    assert log.read_bytes().startswith(old)
    finding, kinds = reported()
    assert len(kinds) == 2 and "2 incidents" in finding
