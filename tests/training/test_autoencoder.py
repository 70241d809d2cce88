from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import rel_entr
from torch.nn import functional

from nrwatch.errors import InputError
from nrwatch.models.autoencoder import Architecture, Autoencoder
from nrwatch.models.files import load_model
from nrwatch.models.tail import Tail
from nrwatch.training import recipe
from nrwatch.training.autoencoder import (
    load_preset,
    reconstruction_loss,
    sparsity_penalty,
    train_classifier,
)
from nrwatch.training.checkpoint import Checkpoint, choose_device
from nrwatch.training.preset import PRESETS
from toy_dataset import toy_dataset

DATA = toy_dataset()


def short(name, **changes):
    quick = {"autoencoder_epochs": 2, "classifier_epochs": 3, "batch_size": 16}
    return replace(load_preset(name), **quick | changes)


def train(preset, seed=0, data=DATA, checkpoint=None):
    return train_classifier(data, "magnitude", preset, seed, None, checkpoint, progress=False)


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_learns_and_survives_its_file(name, tmp_path):
    preset = short(name, learning_rate=2e-3, classifier_epochs=6)
    model, history = train(preset, data=toy_dataset(200, 200, inputs=["magnitude"]))
    fresh = toy_dataset(seed=1)
    scores = model.score(fresh.input("magnitude"))
    np.testing.assert_array_equal(scores > 0, fresh.labels)
    assert [len(losses) for losses in history.values()] == [2, 6]
    (tmp_path / "m").write_bytes(model.to_bytes())
    np.testing.assert_array_equal(
        load_model(tmp_path / "m").score(fresh.input("magnitude")), scores
    )


def test_tiled_layers_are_convolutions():
    network = Autoencoder(Architecture("x", 3, 24, (5,), (4,), kernel=None)).eval()
    down, up, rows = network.encoder[1], network.decoder[1], torch.randn(2, 3, 24)
    code = functional.conv1d(rows, down.weight, down.bias, 4).relu()
    expected = functional.conv_transpose1d(code, up.weight, up.bias, 4)
    torch.testing.assert_close(network(rows), expected)


@pytest.mark.parametrize("name", ["cae", "cdae"])
def test_the_classifier_starts_from_the_pretrained_encoder(name, monkeypatch):
    snapshots = []

    def snapshot(checkpoint, _):
        encoders = (checkpoint.parts[part].encoder for part in ("pretrained", "network"))
        snapshots.append([encoder[1].weight.detach().cpu().clone() for encoder in encoders])

    monkeypatch.setattr(Checkpoint, "save", snapshot)
    rate = 1e-3
    preset = short(name, autoencoder_epochs=8, batch_size=48, learning_rate=rate)
    model, history = train(preset)
    assert history["autoencoder"][7] < history["autoencoder"][0]
    # Adam's first step moves no weight by more than the learning rate; pretraining did.
    (early, _), (pretrained, stepped) = snapshots[0], snapshots[8]
    assert 0 < (stepped - pretrained).abs().max() < 1.01 * rate
    assert (early - pretrained).abs().max() > 2 * rate
    if preset.on_error:
        network = model.network
        assert torch.equal(network.autoencoder.encoder[1].weight, pretrained)
        rows = torch.randn(2, 1, 1096)
        assert torch.equal(network.prepare(rows)[0], (rows - network.autoencoder(rows)) ** 2)


def test_the_denoiser_gets_noisy_rows_and_must_return_clean_ones():
    network, seen = Autoencoder(Architecture("x", 1, 64)), []
    network.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    rows = torch.ones(500, 1, 64)
    loss = reconstruction_loss(network, rows, load_preset("cdae"))
    assert (seen[0] - rows).std().item() == pytest.approx(0.3, rel=0.05)
    torch.testing.assert_close(loss, (network(seen[0]) - rows).square().mean())


def test_the_sparsity_penalty_is_a_kl_divergence():
    activity = np.array([0.05, 0.3, 0.9])
    code = torch.tensor(np.arctanh(activity)).reshape(1, 3, 1).expand(4, 3, 5)
    expected = (rel_entr(0.05, activity) + rel_entr(0.95, 1 - activity)).sum()
    assert sparsity_penalty(code, 0.05).item() == pytest.approx(expected)
    network, rows = Autoencoder(Architecture("x", 1, 64)), torch.randn(4, 1, 64)
    sparse, plain = (reconstruction_loss(network, rows, load_preset(n)) for n in ("csae", "cae"))
    torch.testing.assert_close(sparse - plain, 0.01 * sparsity_penalty(network.encoder(rows), 0.05))


@pytest.mark.parametrize("name", PRESETS)
def test_a_run_interrupted_after_every_epoch_gives_the_same_model(name, tmp_path, monkeypatch):
    whole, history = train(short(name))
    save = Checkpoint.save

    def save_and_stop(checkpoint, progress):
        save(checkpoint, progress)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            train(short(name), checkpoint=tmp_path / "c")
    resumed, resumed_history = train(short(name), checkpoint=tmp_path / "c")
    assert (resumed.to_bytes(), resumed_history) == (whole.to_bytes(), history)


def test_a_foreign_checkpoint_is_refused_and_kept(tmp_path):
    path, preset = tmp_path / "c", short("cae")
    model, _ = train(preset, checkpoint=path)
    assert train(preset, seed=1)[0].to_bytes() != model.to_bytes()
    saved = path.read_bytes()
    for other in ({"seed": 1}, {"data": toy_dataset(seed=1)}, {"preset": short("csae")}):
        with pytest.raises(InputError, match="other data or settings"):
            train(**{"preset": preset, "checkpoint": path} | other)
    assert path.read_bytes() == saved
    path.write_bytes(saved[:-9])
    with pytest.raises(InputError, match="not a usable checkpoint"):
        train(preset, checkpoint=path)


def test_an_absent_device_is_named():
    with pytest.raises(InputError, match="no device cuda:99"):
        choose_device("cuda:99")


def test_held_out_rows_play_no_part_in_the_weights():
    data = toy_dataset(30, 10, inputs=["magnitude"])
    data.source[:4] = -1
    first = recipe.train_detector(data, "magnitude", short("cae"), balance=False, progress=False)
    held = np.isin(data.source, first.held_out.source)
    assert held.any() and not held[:4].any()
    rows = data.input("magnitude")
    assert first.model.network.offset.item() == pytest.approx(rows[~held].mean())
    assert first.model.network.scale.item() == pytest.approx(rows[~held].std(), rel=1e-4)
    before = recipe.train_detector(data, "magnitude", short("cae"), progress=False)
    rows[held] += 100
    after = recipe.train_detector(data, "magnitude", short("cae"), progress=False)
    assert before.model.to_bytes() == after.model.to_bytes() != first.model.to_bytes()
    assert after.model.tail == Tail()


def test_enough_clean_rows_calibrate_the_threshold():
    data = toy_dataset(1100, 100, inputs=["magnitude"])
    trained = recipe.train_detector(data, "magnitude", short("cae"), 0, 0.95, progress=False)
    clean = trained.scores[trained.held_out.labels == 0]
    assert (clean > trained.model.tail.threshold(0.01)).mean() == pytest.approx(0.01, abs=0.002)


def test_oversampling_levels_the_classes_and_drops_no_row():
    level = recipe.oversample(toy_dataset(4, 10), 0)
    repeats = np.bincount(level.source)
    assert sorted(repeats[:4]) == [2, 2, 3, 3] and list(repeats[4:]) == [1] * 10
