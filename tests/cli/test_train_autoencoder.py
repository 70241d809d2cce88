import json
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from commands import nrwatch, records
from nrwatch.cli.main import main
from nrwatch.detection.inputs import INPUTS
from nrwatch.detection.scorers import NetworkScorer
from nrwatch.models.files import load_model
from nrwatch.training.checkpoint import Checkpoint
from nrwatch.training.dataset import save_dataset
from toy_dataset import toy_dataset

APP = Path(__file__).resolve().parents[2] / "apps" / "train_autoencoder.py"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_dataset(toy_dataset(20, 12), "data")


def test_train_then_evaluate(capsys):
    assert main(["train-autoencoder", "data", "--out", "model", "--json"]) == 0
    printed = capsys.readouterr()
    held_out = json.loads(printed.out)
    assert (held_out["clean"], held_out["jammed"], held_out["accuracy"]) == (4, 2, 1)
    assert "30/30" in printed.err and "calibration needs 1000" in printed.err
    assert sorted(path.name for path in Path().iterdir()) == ["data", "model"]

    fresh = toy_dataset(seed=1)
    fresh.labels[:6] = 1  # which the model will seem to miss
    save_dataset(fresh, "fresh")
    assert main(["evaluate", "fresh", "--model", "model", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["far"], result["mdr"]) == (0, 0.2)
    assert main(["evaluate", "fresh", "--model", "model"]) == 0
    assert "80.00%" in capsys.readouterr().out


def test_an_interrupted_run_keeps_the_old_model_and_resumes(monkeypatch):
    command = ["train-autoencoder", "data", "--input", "magnitude", "--preset", "csae", "--out"]
    save, saves = Checkpoint.save, []

    def stop_once(checkpoint, progress):
        save(checkpoint, progress)
        saves.append(1)
        if len(saves) == 20:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", stop_once)
    Path("model").write_bytes(b"old")
    assert main([*command, "model"]) == 130
    assert Path("model").read_bytes() == b"old"
    assert main([*command, "model"]) == 0
    assert len(saves) == 15 + 30
    assert main([*command, "whole"]) == 0
    assert Path("model").read_bytes() == Path("whole").read_bytes()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train-autoencoder one --out model", "one class"),
        ("train-autoencoder few --out model", "held out, the dataset has too few rows"),
        ("train-autoencoder narrow --out model", "shape"),
        ("train-autoencoder data --out data", "one of this run's inputs"),
        ("train-autoencoder data --out absent/model", "no folder"),
        ("train-autoencoder data --out model --preset cea", "cannot read the preset"),
        ("train-autoencoder data --out model --seed -1", "seed"),
        ("evaluate narrow", "shape"),
        ("evaluate data --gamma 1", "gamma"),
    ],
)
def test_bad_input_is_one_line(command, cause, capsys):
    data = toy_dataset(4, 4)
    save_dataset(data, "few")
    save_dataset(toy_dataset(9, 0), "one")
    save_dataset(replace(data, rows={"residual": data.input("residual")[..., :9]}), "narrow")
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("model").exists()


def test_the_app_is_the_command():
    assert "train-autoencoder" in nrwatch("--help", program=(APP,)).stdout


@pytest.mark.parametrize(("input", "preset"), [("residual", "default"), ("magnitude", "cdae")])
def test_the_flowgraph_scores_as_python_does(input, preset):
    from nrwatch.blocks.flowgraphs import run_detection
    from nrwatch.cli.inputs import open_input
    from nrwatch.cli.main import _parse
    from nrwatch.detection import Detector, DetectorConfig
    from nrwatch.detection.events import Verdict

    # At the paper's rate, so few steps would leave every score nearly the same.
    text = (files("nrwatch.training") / "presets" / f"{preset}.yaml").read_text()
    Path("mine").write_text(text.replace("0.0001", "0.002"))
    assert main(f"train-autoencoder data --out model --input {input} --preset mine".split()) == 0
    assert (
        main(["simulate", "air", "--rate", "3.84M", "--duration", "0.6", "--jam", "0.4:0.5:5"]) == 0
    )
    detect = ["detect", "air.sigmf-meta", "--model", "model", "--learning", "0.3", "--json"]
    printed = [ssb["score"] for ssb in records(nrwatch(*detect), "ssb")]

    events = []
    config = DetectorConfig(Path("model"), learning_s=0.3)
    run_detection(*open_input(_parse(detect)), config, events.extend)
    verdicts, rows = [event for event in events if isinstance(event, Verdict)], []

    class Spy(NetworkScorer):
        def score(self, readings):
            rows.extend(map(INPUTS[input].row, readings))
            return super().score(readings)

    Detector(DetectorConfig(learning_s=0.3, detector=Spy("model"))).push(
        (verdict.observation for verdict in verdicts), 1.0
    )
    scored = [index for index, row in enumerate(rows) if row is not None]
    expected = load_model("model").score(np.stack([rows[index] for index in scored]))
    assert len(scored) >= 10 and np.ptp(expected) > 0.01
    in_block = np.array([verdict.score for verdict in verdicts])
    np.testing.assert_allclose(in_block[scored], expected, atol=1e-4)
    np.testing.assert_allclose(np.array(printed)[scored], expected, atol=1e-3)
