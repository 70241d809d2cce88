"""A model trained here scores simulated SSBs alike in the CAE Detector block and in Python."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from gnuradio import gr

from blocks.harness import listen
from nrwatch.blocks import CaeDetector, SimulatedCell, SsbReceiver, pmts, run
from nrwatch.detection import Detector, DetectorConfig
from nrwatch.detection.inputs import INPUTS
from nrwatch.sim import Jammer, Scene
from nrwatch.training.autoencoder import load_preset, train_classifier
from toy_dataset import toy_dataset

RATE = 3.84e6


@pytest.mark.parametrize(("input", "name"), [("residual", "field"), ("magnitude", "cae")])
def test_the_block_gives_the_trained_networks_scores(tmp_path, input, name):
    preset = replace(
        load_preset(name), learning_rate=0.004, autoencoder_epochs=1, classifier_epochs=15
    )
    model, _ = train_classifier(toy_dataset(), input, preset, 0, "cpu", progress=False)
    (tmp_path / "model").write_bytes(model.to_bytes())

    scene = Scene(RATE, jammers=(Jammer(sjr_db=0, spans=((0.45, 0.6),)),))
    top, receiver = gr.top_block(), SsbReceiver(RATE)
    top.connect(SimulatedCell(scene, 0.6), receiver)
    block = CaeDetector(tmp_path / "log", tmp_path / "model", learning_s=0.3)
    top.msg_connect(receiver, "ssb", block, "ssb")
    pdus = listen(top, receiver, "ssb")
    run(top)
    records = map(json.loads, (tmp_path / "log").read_text().splitlines())
    logged = [record["score"] for record in records if record["type"] == "ssb"]

    expected = []

    def score(readings):  # with the network in memory, by its ordinary forward pass
        for row in map(INPUTS[input].row, readings):
            made = row is not None
            expected.append(model.network(torch.from_numpy(row)[None]).item() if made else 0.0)
        return expected[-len(readings) :]

    detector = Detector(DetectorConfig(learning_s=0.3, detector=score))
    detector.push(map(pmts.from_pdu, pdus()))
    detector.flush(0.6)
    assert len(logged) == 30
    assert np.ptp(expected[-12:]) > 0.01
    np.testing.assert_allclose(logged, expected, atol=1e-3)
