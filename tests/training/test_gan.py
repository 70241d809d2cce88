import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from nrwatch.cli.main import main
from nrwatch.errors import InputError
from nrwatch.models.gan import Critic, GanArchitecture, Generator, load_generator
from nrwatch.training import gan
from nrwatch.training.dataset import Dataset, load_dataset, save_dataset
from nrwatch.training.gan import generate, load_gan_preset, train_gan
from nrwatch.training.gan_step import critic_losses, gradient_penalty

PAPER = load_gan_preset()
SMALL = replace(
    PAPER, critic_widths=(16, 16, 16), generator_widths=(16, 16), latent=8, batch_size=16
)
SHAPE = GanArchitecture("magnitude", 2, 300, 8, (8, 8), (4, 6, 8, 10, 12))


def two_classes(clean=16, jammed=112):
    """Clean rows are N(1, 0.2²), and jammed ones N(3, 0.2²)."""
    labels = np.repeat(np.array([0, 1], np.uint8), (clean, jammed))
    rows = np.random.default_rng(0).normal(
        1 + 2 * labels[:, None, None], 0.2, (len(labels), 1, 1096)
    )
    return Dataset(
        {"magnitude": rows.astype(np.float32)},
        labels,
        np.full(len(labels), np.nan, np.float32),
        np.full(len(labels), "toy"),
        np.arange(len(labels)),
    )


def test_the_preset_is_table_two():
    assert (
        gan.GanPreset((32, 64, 128, 256, 512), (128, 64), 128, 0.5, 64, 20, 1e-4, (0.5, 0.9), 20, 7)
        == PAPER
    )


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.floats(0, 1), st.floats(0.1, 3))
def test_the_penalty_of_a_quadratic_critic(share, value):
    """D(x) = a|x|²/2 has the gradient ax, so the penalty is (a|x| - 1)²."""
    a = torch.tensor(value, dtype=torch.float64, requires_grad=True)
    real, made = torch.full((2, 2, 8), 2.0).double(), torch.full((2, 2, 8), 0.5).double()
    shares = np.array([share, 0.25])
    penalty = gradient_penalty(
        lambda x: a * x.square().sum(dim=(1, 2)) / 2, real, made, torch.tensor(shares)
    )
    penalty.backward()
    norms = 4 * (2 * shares + 0.5 * (1 - shares))
    assert penalty.item() == pytest.approx(np.mean((value * norms - 1) ** 2))
    assert a.grad.item() == pytest.approx(np.mean(2 * (value * norms - 1) * norms))


def test_the_critic_step_has_the_gradients_of_plain_convolutions():
    torch.manual_seed(0)
    critic, labels = Critic(SHAPE), torch.tensor([0, 0, 1, 1])
    real, made = torch.randn(2, 4, 2, 300)
    torch.manual_seed(1)
    distance, penalty = critic_losses(critic, real, made, labels, 0.5)
    torch.manual_seed(1)
    masks, share = critic.masks(12, 0.5), torch.rand(4, 1, 1)

    def plain(x, first):
        for layer, mask in zip(critic.layers, masks, strict=True):
            x = functional.pad(x, (0, -x.shape[2] % layer.stride[0]))
            x = functional.conv1d(x, layer.weight, layer.bias, layer.stride)
            x = functional.leaky_relu(x, 0.2) * mask[first : first + 4].mT
        return critic.heads(x.flatten(1))[range(4), labels]

    mixed = (share * real + (1 - share) * made).requires_grad_()
    (slope,) = torch.autograd.grad(plain(mixed, 0).sum(), mixed, create_graph=True)
    expected = plain(made, 8).mean() - plain(real, 4).mean()
    expected = expected + 20 * ((slope.square().sum(dim=(1, 2)).sqrt() - 1) ** 2).mean()
    weights = list(critic.parameters())
    torch.testing.assert_close(
        torch.autograd.grad(20 * penalty - distance, weights),
        torch.autograd.grad(expected, weights),
    )


@pytest.mark.parametrize("dropout", [0, 0.25, 0.5])
def test_masks_drop_their_share_and_keep_the_mean(dropout):
    torch.manual_seed(0)
    mask = torch.cat([mask.flatten() for mask in Critic(SHAPE).masks(500, dropout)])
    assert (mask == 0).float().mean().item() == pytest.approx(dropout, abs=0.01)
    assert mask.mean().item() == pytest.approx(1, abs=0.02)


def test_batches_made_together_equal_those_made_one_by_one():
    torch.manual_seed(0)
    together, noise, labels = Generator(SHAPE), torch.randn(12, 8), torch.tensor([0, 0, 1, 1])
    apart = copy.deepcopy(together)
    expected = torch.cat([apart(part, labels) for part in noise.split(4)])
    torch.testing.assert_close(together(noise, labels.repeat(3), 3), expected)
    torch.testing.assert_close(together.state_dict(), apart.state_dict())


def test_the_generator_learns_two_known_classes():
    preset = replace(SMALL, epochs=25, critic_steps=2, learning_rate=2e-3)
    generator, _ = train_gan(two_classes(), "magnitude", preset, 0, "cpu", progress=False)
    rows = generate(generator, 100, 0).input("magnitude")
    for made, mean in zip((rows[:100], rows[100:]), (1, 3), strict=True):
        assert made.mean() == pytest.approx(mean, abs=0.2)
        assert 0.05 < made.std(axis=0).mean() < 0.4  # neither collapsed nor wild


def test_an_interrupted_command_resumes_to_the_same_files(tmp_path, monkeypatch):
    save_dataset(two_classes(5, 12), tmp_path / "data")

    def command(name):
        files = [f"--out={tmp_path / name}", f"--augmented={tmp_path / name}.rows"]
        options = ["--input=magnitude", "--epochs=2", "--per-class=10", "--quiet"]
        return main(["train-cwgan-gp", str(tmp_path / "data"), *files, *options])

    assert command("whole") == 0
    step, steps = gan.train_step, []

    def interrupted(*arguments):
        steps.append(None)
        if len(steps) == 2:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(gan, "train_step", interrupted)
    (tmp_path / "cut").write_bytes(b"an earlier generator")
    assert command("cut") == 130
    assert (tmp_path / "cut").read_bytes() == b"an earlier generator"
    assert command("cut") == 0 and len(steps) == 3
    assert (tmp_path / "cut").read_bytes() == (tmp_path / "whole").read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))

    augmented = load_dataset(tmp_path / "cut.rows")
    assert np.bincount(augmented.labels).tolist() == [10, 12]
    assert augmented.source.tolist() == [*range(17), *[-1] * 5]
    again = generate(load_generator(tmp_path / "cut"), 10, 0)
    np.testing.assert_array_equal(again.input("magnitude")[:5], augmented.input("magnitude")[17:])
    with pytest.raises(InputError, match="not an nrwatch generator"):
        load_generator(tmp_path / "data")


@pytest.mark.parametrize(
    ("clean", "option", "cause"),
    [
        (0, "--seed=0", "one class"),
        (2, "--seed=0", "too few rows"),
        (8, "--input=residual", "no residual rows"),
        (8, "--augmented=data", "a dataset given"),
        (8, "--augmented=out", "other output"),
        (8, "--out=missing/out", "no folder"),
        (8, "--per-class=0", "--per-class"),
        (8, "--preset=data", "not YAML"),
    ],
)
def test_bad_input_is_refused(clean, option, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_dataset(two_classes(clean, 8), "data")
    assert main(["train-cwgan-gp", "data", "--out=out", "--input=magnitude", option]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
