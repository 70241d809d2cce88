"""A real recording, repeated under simulated noise and jamming, from dataset to verdicts."""

import numpy as np
import pytest

from commands import nrwatch, records
from nrwatch.cli.main import main
from nrwatch.training.dataset import GENERATED, load_dataset

# On so few rows this preset calls nearly every SSB jammed, which blurs the incident's ends.
BARELY_TRAINED = pytest.mark.xfail(reason="both ends are one SSB early", strict=True)


@pytest.mark.parametrize("preset", ["default", pytest.param("cae", marks=BARELY_TRAINED)])
def test_a_model_trained_on_a_recording_finds_a_jammer_in_the_flowgraph(captures, tmp_path, preset):
    real = captures / "srsran-n5-bursts.sigmf-meta"
    clean, trial, ssbs, gan, augmented, model = (
        tmp_path / name for name in ("clean", "trial", "ssbs", "gan", "augmented", "model")
    )
    for command in (
        ["simulate", clean, "--from", real, "--duration", 1.2, "--seed", 1],
        ["simulate", trial, "--from", real, "--duration", 0.8, "--seed", 2, "--jam", "0.5:0.7:0"],
        ["dataset", "--clean", clean, "--sjr", -10, 5, "--baseline-ssbs", 15, "--out", ssbs],
        [
            *("train-cwgan-gp", ssbs, "--epochs", 1, "--per-class", 56),
            *("--out", gan, "--augmented", augmented, "--quiet"),
        ],
        ["train-autoencoder", augmented, "--preset", preset, "--out", model, "--quiet"],
    ):
        assert main(list(map(str, command))) == 0
    dataset = load_dataset(augmented)
    assert np.bincount(dataset.labels[dataset.source != GENERATED]).tolist() == [45, 45]
    assert np.bincount(dataset.labels[dataset.source == GENERATED]).tolist() == [11, 11]

    result = nrwatch("detect", trial, "--model", model, "--learning", 0.3, "--json")
    judged = [ssb for ssb in records(result, "ssb") if ssb["time"] > 0.3]
    assert [ssb["verdict"] for ssb in judged] == ["clear"] * 10 + ["jammed"] * 10 + ["clear"] * 5
    # The verdict also passes the detector's own guards, so check what the network said.
    scores = np.array([ssb["score"] for ssb in judged])
    assert scores[10:20].min() > max(scores[:10].max(), scores[20:].max())
    (incident,) = records(result, "incident")
    np.testing.assert_allclose((incident["start"], incident["end"]), (0.5, 0.7), atol=0.03)
