"""The SSB Recorder, in flowgraphs."""

import subprocess

import numpy as np
import pytest
from gnuradio import gr

from blocks.test_examples import compile_example
from nrwatch.blocks import SimulatedCell, SsbReceiver, SsbRecorder, run
from nrwatch.detection.baseline import learn
from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Scene, Simulation
from nrwatch.training.dataset import load_dataset

SCENE = Scene(3.84e6)


def record(duration_s, recorder):
    top, receiver = gr.top_block(), SsbReceiver(SCENE.rate_hz)
    top.connect(SimulatedCell(SCENE, duration_s), receiver)
    top.msg_connect(receiver, "ssb", recorder, "ssb")
    run(top)


def test_rows_are_what_the_detector_is_given_up_to_the_limit(tmp_path):
    record(0.4, SsbRecorder(tmp_path / "d", baseline_ssbs=10, max_rows=6))
    observations = Receiver(SearchConfig(SCENE.rate_hz)).push(Simulation(SCENE).render(0, 1536000))
    baseline, readings = learn(observations[:10]), []
    for observation in observations[10:16]:
        readings.append(baseline.read(observation))
        baseline.follow(observation, readings[-1].comparison)
    dataset = load_dataset(tmp_path / "d")
    for name, kind in INPUTS.items():
        np.testing.assert_allclose(dataset.input(name), list(map(kind.row, readings)), atol=1e-4)


def test_a_run_with_no_rows_fails_and_leaves_the_old_file(tmp_path):
    (tmp_path / "d").write_text("old")
    with pytest.raises(InputError, match="not written"):
        record(0.1, SsbRecorder(tmp_path / "d"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(InputError, match="cannot write"):
        SsbRecorder(tmp_path / "missing" / "d")


def test_the_example_labels_by_the_jammers_spans(tmp_path):
    command = compile_example("record_dataset", tmp_path, samp_rate={"value": "3.84e6"})
    subprocess.run([*command, "--out", tmp_path / "d"], check=True, timeout=300)
    dataset = load_dataset(tmp_path / "d")
    assert dataset.labels.tolist() == [0] * 50 + [1] * 50 + [0] * 50
    assert set(dataset.sjr_db[50:100]) == {10}
    level = dataset.input("residual")[:, :4].mean(axis=(1, 2))
    assert level[dataset.labels == 1].min() > level[dataset.labels == 0].max()
