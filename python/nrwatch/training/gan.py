"""Trains the CWGAN-GP of section II-C, and makes datasets with its generator."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from nrwatch.errors import InputError
from nrwatch.models.gan import Critic, GanArchitecture, Generator
from nrwatch.training.checkpoint import Checkpoint, choose_device, fingerprint, seeded
from nrwatch.training.dataset import GENERATED, Dataset, concatenate, require_trainable
from nrwatch.training.gan_step import train_step
from nrwatch.training.preset_file import FOLDER, read_preset, whole

Losses = dict[str, list[float]]  # each epoch's mean, under "critic", "generator" and "wasserstein"


@dataclass(frozen=True)
class GanPreset:
    """The rows of Table II. docs/gan.md explains each."""

    critic_widths: tuple[int, ...]
    generator_widths: tuple[int, ...]
    latent: int
    dropout: float
    batch_size: int
    epochs: int
    learning_rate: float
    betas: tuple[float, float]
    penalty: float
    critic_steps: int


_SHARE = {"type": "number", "minimum": 0, "exclusiveMaximum": 1}
_WIDTHS = {"type": "array", "minItems": 1, "items": whole(1, 1024)}
_SCHEMA = {
    "type": "object",
    "additionalProperties": False,
    "required": [field.name for field in fields(GanPreset)],
    "properties": {
        "version": {"const": 1},
        "critic_widths": {**_WIDTHS, "maxItems": 6},
        "generator_widths": {**_WIDTHS, "maxItems": 4},
        "latent": whole(1, 512),
        "dropout": _SHARE,
        "batch_size": whole(2, 1024),
        "epochs": whole(1, 100_000),
        "learning_rate": {**_SHARE, "exclusiveMinimum": 0},
        "betas": {"type": "array", "minItems": 2, "maxItems": 2, "items": _SHARE},
        "penalty": {"type": "number", "minimum": 0, "maximum": 1000},
        "critic_steps": whole(1, 32),
    },
}


def load_gan_preset(path: Path | str | None = None) -> GanPreset:
    """Table II, or a YAML file like its preset."""
    return GanPreset(**read_preset(Path(path or FOLDER / "cwgan-gp.yaml"), _SCHEMA))


def train_gan(
    dataset: Dataset,
    input: str,
    preset: GanPreset,
    seed: int,
    device: torch.device | str | None = None,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> tuple[Generator, Losses]:
    """Fit a generator to every row given: hold rows out beforehand. It comes back on the CPU.

    An epoch has one generator step for each batch that the dataset would fill. `checkpoint` is
    written after each epoch, resumed from if it is there, and left for the caller to remove.
    """
    require_trainable(dataset, input)
    device, raw = choose_device(device), dataset.input(input)
    architecture = GanArchitecture(
        input,
        raw.shape[1],
        raw.shape[2],
        preset.latent,
        preset.generator_widths,
        preset.critic_widths,
    )
    with seeded(seed, device):
        generator, critic = Generator(architecture).to(device), Critic(architecture).to(device)
        rows = torch.tensor(raw, dtype=torch.float32, device=device)
        generator.fit_range(rows)
        rows = generator.normalize(rows)
        betas = float(preset.betas[0]), float(preset.betas[1])
        optimizers = [
            torch.optim.Adam(network.parameters(), preset.learning_rate, betas, fused=True)
            for network in (generator, critic)
        ]
        state = Checkpoint(
            checkpoint,
            fingerprint(raw, dataset.labels, input, preset, seed),
            {"G": generator, "D": critic, "adam-G": optimizers[0], "adam-D": optimizers[1]},
            device,
        )
        losses: Losses = state.restore() or {"critic": [], "generator": [], "wasserstein": []}
        labels = (torch.arange(preset.batch_size, device=device) % 2).sort().values
        done, epochs = len(losses["critic"]), preset.epochs
        with tqdm(
            None, "CWGAN-GP", epochs, initial=done, unit="epoch", disable=not progress
        ) as bar:
            for _ in range(done, epochs):
                steps = [
                    train_step(
                        generator,
                        critic,
                        optimizers,
                        rows[i],
                        labels,
                        preset.penalty,
                        preset.dropout,
                    )
                    for i in _balanced_batches(dataset, preset).to(device)
                ]
                means = torch.stack(steps).mean(dim=0).tolist()
                if not all(map(math.isfinite, means)):
                    raise InputError("training diverged: lower the preset's learning_rate")
                for name, mean in zip(("critic", "generator", "wasserstein"), means, strict=True):
                    losses[name].append(mean)
                state.save(losses)
                bar.set_postfix(wasserstein=means[2], refresh=False)
                bar.update()
    generator.zero_grad()
    return generator.cpu().eval(), losses


def generate(generator: Generator, per_class: int, seed: int) -> Dataset:
    """`per_class` clean rows, then as many jammed ones."""
    labels = np.repeat(np.array([0, 1], np.uint8), per_class)
    return Dataset(
        {generator.architecture.input: generator.sample(labels, seed)},
        labels,
        np.full(len(labels), np.nan, np.float32),
        np.full(len(labels), "generated"),
        np.full(len(labels), GENERATED, np.int64),
    )


def top_up(real: Dataset, made: Dataset, per_class: int) -> Dataset:
    """Every real row, and generated ones for each class that has fewer than `per_class`."""
    wanted = np.maximum(per_class - np.bincount(real.labels, minlength=2), 0)
    chosen = [np.flatnonzero(made.labels == label)[: wanted[label]] for label in (0, 1)]
    return concatenate([real, made.select(np.concatenate(chosen))])


def _balanced_batches(dataset: Dataset, preset: GanPreset) -> torch.Tensor:
    """An epoch's row indices, (generator steps, critic steps, batch), with the clean half first.

    Drawn in Table I's proportions, a batch of 64 would hold two or three clean rows.
    """
    steps = (math.ceil(len(dataset) / preset.batch_size), preset.critic_steps)
    halves = []
    for label, count in enumerate(((preset.batch_size + 1) // 2, preset.batch_size // 2)):
        members = torch.from_numpy(np.flatnonzero(dataset.labels == label))
        halves.append(members[torch.randint(len(members), (*steps, count))])
    return torch.cat(halves, dim=2)
