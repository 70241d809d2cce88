"""Models that name several causes, and the files that hold them."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch
from scipy.special import log_softmax, logsumexp

from nrwatch.errors import InputError
from nrwatch.models.autoencoder import Architecture, Classifier
from nrwatch.models.files import Model, load_model
from nrwatch.models.tail import Tail

CLASSES = ("tone", "clean", "sweep", "traffic")


def random_model(**changes):
    torch.manual_seed(0)
    network = Classifier(Architecture("residual", 7, 240, statistics=12, **changes)).eval()
    network.offset.normal_()
    network.scale.uniform_(0.5, 2)
    return Model(network, Tail())


def random_rows(count):
    rows = np.random.default_rng(0).normal(1, 2, (count, 7, 240)).astype(np.float32)
    rows[:, -1] = rows[:, -1, :12].repeat(20, axis=1)
    return rows


def store(path, network, version, **fields):
    shape = {"input": "residual", "planes": 7, "length": 240, "statistics": 12, **fields}
    description = json.dumps({"version": version, "architecture": shape, "tail": {}})
    safetensors.torch.save_file(network.state_dict(), path, {"nrwatch.model": description})
    return path


@pytest.mark.parametrize("count", [0, 1, 8, 40])
def test_the_score_is_the_log_odds_of_the_jammers_against_the_first_benign_class(count):
    model, rows = random_model(classes=CLASSES, centred=True), random_rows(count)
    model.network.head[-1].weight.data *= 1000  # beyond what exp can hold
    scores, chances = model.score_and_classify(rows)
    assert (scores.shape, chances.shape) == ((count,), (count, 4))
    logits = model.network(torch.from_numpy(rows)).detach().numpy()
    odds = logsumexp(logits[:, ::2], axis=1) - logits[:, 1]
    np.testing.assert_allclose(scores, odds + 2 * rows[:, -1, -1], atol=1e-3)  # its last statistic
    np.testing.assert_allclose(chances, log_softmax(logits, axis=1), atol=1e-3)
    np.testing.assert_array_equal(model.score(rows), scores)
    np.testing.assert_array_equal(model.classify(rows), chances)


def test_a_model_with_one_logit_has_no_classes():
    model = random_model()
    scores, chances = model.score_and_classify(random_rows(3))
    assert (model.classes, scores.shape, chances.shape) == ((), (3,), (3, 0))


def test_a_centred_model_takes_the_level_from_the_statistics_alone():
    model, rows = random_model(classes=CLASSES, centred=True), random_rows(2)
    before = model.classify(rows)
    rows[:, :-1] += 5
    np.testing.assert_allclose(model.classify(rows), before, atol=1e-5)
    rows[:, -1] += 5
    assert np.abs(model.classify(rows) - before).max() > 0.01


def test_classes_survive_the_file(tmp_path):
    model, rows = random_model(classes=CLASSES, centred=True), random_rows(3)
    (tmp_path / "m").write_bytes(model.to_bytes())
    loaded = load_model(tmp_path / "m")
    assert loaded.classes == CLASSES
    np.testing.assert_array_equal(loaded.classify(rows), model.classify(rows))


@pytest.mark.parametrize(
    "classes",
    [
        ["clean", "traffic"],
        ["tone", "sweep"],
        ["clean", "clean"],
        ["clean", 1],
        ["clean", "tone", "sweep"],
        "ab",
        None,
    ],
)
def test_unusable_classes_are_refused(tmp_path, classes):
    network = random_model(classes=("clean", "tone")).network
    with pytest.raises(InputError, match="damaged"):
        load_model(store(tmp_path / "m", network, 2, classes=classes))


def test_a_version_1_file_keeps_its_ramp_even_once_saved_again(tmp_path):
    model, rows = random_model(), random_rows(40)
    ramp = 6 * np.maximum(rows[:, -1, -1] - 1.5, 0)
    assert ramp.any() and not ramp.all()
    migrated = load_model(store(tmp_path / "old", model.network, 1))
    (tmp_path / "new").write_bytes(migrated.to_bytes())
    for each in (migrated, load_model(tmp_path / "new")):
        np.testing.assert_allclose(each.score(rows), model.score(rows) + ramp, atol=1e-4)
