"""Trains a CAE, CDAE or CSAE: first to reconstruct, then to classify (sections III and V-B)."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm import tqdm

from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.models.autoencoder import Architecture, Autoencoder, Classifier
from nrwatch.models.files import Model
from nrwatch.models.tail import Tail
from nrwatch.training.checkpoint import Checkpoint, choose_device, fingerprint, seeded
from nrwatch.training.dataset import Dataset, require_trainable
from nrwatch.training.preset import Preset, load_preset

__all__ = [
    "History",
    "Preset",
    "architecture_for",
    "fit_network",
    "load_preset",
    "train_classifier",
]

History = dict[str, list[float]]  # each epoch's mean loss, under "autoencoder" and "classifier"
_Loss = Callable[[Tensor], Tensor]  # of the rows at these indices


def train_classifier(
    dataset: Dataset,
    input: str,
    preset: Preset,
    seed: int,
    device: torch.device | str | None = None,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> tuple[Model, History]:
    """Fit the normalization and the networks to every row given: hold rows out beforehand.

    The model comes back on the CPU, with the paper's threshold of gamma = 0.5. `checkpoint` is
    written after each epoch, resumed from if it is there, and left for the caller to remove.
    """
    require_trainable(dataset, input)
    architecture, rows = architecture_for(input, preset), dataset.input(input)
    network, history = fit_network(
        architecture, rows, dataset.labels, preset, seed, device, checkpoint, progress
    )
    return Model(network, Tail()), history


def fit_network(
    architecture: Architecture,
    raw: NDArray[np.floating],
    labels: NDArray[np.uint8],
    preset: Preset,
    seed: int,
    device: torch.device | str | None = None,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> tuple[Classifier, History]:
    """Both stages of training. A label indexes the architecture's classes, or is 1 for jammed."""
    device = choose_device(device)
    with seeded(seed, device):
        autoencoder = Autoencoder(architecture).to(device)
        network = Classifier(architecture).to(device)
        rows = _fit_normalization(network, torch.tensor(raw, dtype=torch.float32, device=device))
        if preset.kernel is None:
            rows = rows.mT.contiguous().mT  # as the tiles are read, so no batch is rearranged
        targets = torch.tensor(labels, device=device)
        optimizers = {
            "autoencoder": _optimizer(preset.autoencoder_optimizer, autoencoder, preset),
            "classifier": _optimizer(preset.classifier_optimizer, network, preset),
        }
        state = Checkpoint(
            checkpoint,
            fingerprint(raw, labels, architecture.input, preset, seed) if checkpoint else "",
            {"pretrained": autoencoder, "network": network, **optimizers},
            device,
        )
        history: History = state.restore() or {"autoencoder": [], "classifier": []}

        def run(stage: str, epochs: int, loss: _Loss) -> None:
            done = len(history[stage])
            with tqdm(None, stage, epochs, initial=done, unit="epoch", disable=not progress) as bar:
                for epoch in range(done, epochs):
                    batches = torch.randperm(len(rows), device=device).split(preset.batch_size)
                    span = np.linspace(epoch, epoch + 1, len(batches), endpoint=False) / epochs
                    rates = [_learning_rate(preset, share) for share in span]
                    history[stage].append(_epoch(loss, optimizers[stage], batches, rates))
                    state.save(history)
                    bar.set_postfix(loss=history[stage][-1], refresh=False)
                    bar.update()

        run(
            "autoencoder",
            preset.autoencoder_epochs,
            lambda batch: reconstruction_loss(autoencoder, _take(rows, batch), preset),
        )
        if not history["classifier"]:
            network.transfer(autoencoder)
        run("classifier", preset.classifier_epochs, _label_loss(network, rows, targets))
    network.zero_grad()
    return network.cpu().eval(), history


def reconstruction_loss(autoencoder: Autoencoder, rows: Tensor, preset: Preset) -> Tensor:
    """Equation 13 per sample, from a noisy input for the CDAE, and with the CSAE's penalty."""
    noisy = rows
    if preset.noise_factor:
        noisy = rows + preset.noise_factor * torch.randn(rows.shape, device=rows.device)
    code = autoencoder.encoder(noisy)
    output = autoencoder.decode(code)
    if not rows.is_contiguous():  # the gradient comes back in the order of these axes
        output, rows = output.mT, rows.mT
    loss = nn.functional.mse_loss(output, rows)
    if preset.sparsity_factor:
        loss = loss + preset.sparsity_factor * sparsity_penalty(code, preset.sparsity_probability)
    return loss


def sparsity_penalty(code: Tensor, target: float) -> Tensor:
    """The sum over the code's channels of KL(target || how active the channel is).

    A ReLU has no upper bound, so tanh turns its output into an activity between 0 and 1.
    """
    activity = code.tanh().mean(dim=(0, 2)).clamp(1e-6, 1 - 1e-6)
    divergence = target * (target / activity).log()
    return (divergence + (1 - target) * ((1 - target) / (1 - activity)).log()).sum()


def _take(rows: Tensor, batch: Tensor) -> Tensor:
    """These rows, laid out in memory as they were."""
    return (
        rows.index_select(0, batch) if rows.is_contiguous() else rows.mT.index_select(0, batch).mT
    )


def _label_loss(network: Classifier, rows: Tensor, labels: Tensor) -> _Loss:
    # The frozen autoencoder's error is the same in every epoch.
    with torch.no_grad():
        prepared, scalars = zip(*map(network.prepare, rows.split(256)), strict=True)
    inputs = torch.cat(prepared) if network.architecture.on_error else rows
    if network.architecture.kernel is None:
        inputs = network.encoder[0](inputs)  # padded once, not in every batch
    statistics = torch.cat(scalars)

    def loss(batch: Tensor) -> Tensor:
        logits = network.classify(_take(inputs, batch), statistics[batch])
        if network.architecture.classes:
            return nn.functional.cross_entropy(logits, labels[batch].long())
        return nn.functional.binary_cross_entropy_with_logits(logits, labels[batch].float())

    return loss


def _epoch(
    loss_of: _Loss, optimizer: Optimizer, batches: tuple[Tensor, ...], rates: list[float]
) -> float:
    total = torch.zeros((), device=batches[0].device)
    for batch, rate in zip(batches, rates, strict=True):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        loss = loss_of(batch)
        loss.backward()
        optimizer.step()
        total += loss.detach() * len(batch)
    mean = total.item() / sum(map(len, batches))  # the epoch's only wait for a GPU
    if not math.isfinite(mean):
        raise InputError("training diverged: lower the preset's learning_rate")
    return mean


def _learning_rate(preset: Preset, share_done: float) -> float:
    if preset.schedule == "cosine":
        return preset.learning_rate * (1 + math.cos(math.pi * share_done)) / 2
    return preset.learning_rate


def _optimizer(name: str, network: nn.Module, preset: Preset) -> Optimizer:
    kinds: dict[str, Callable[..., Optimizer]] = {
        "adam": partial(torch.optim.AdamW, fused=True),  # plain Adam when there is no decay
        "adagrad": torch.optim.Adagrad,
        "sgd": torch.optim.SGD,
    }
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    return kinds[name](trained, lr=preset.learning_rate, weight_decay=preset.weight_decay)


def _fit_normalization(network: Classifier, rows: Tensor) -> Tensor:
    """Give each plane zero mean and unit variance, in place, as `network` will from now on."""
    if network.architecture.centred:
        for part in rows.split(256):
            part.copy_(network.centre(part))
    mean = rows.mean(dim=(0, 2))
    network.offset[:, 0] = mean
    rows -= network.offset
    deviation = rows.norm(dim=2).norm(dim=0) / math.sqrt(rows[:, 0].numel() - 1)
    network.scale[:, 0] = torch.where(deviation > 1e-5 * mean.abs(), deviation, 1.0)
    return rows.div_(network.scale)


def architecture_for(input: str, preset: Preset) -> Architecture:
    """The preset's network for this input, with one logit."""
    kind = INPUTS[input]
    return Architecture(
        input,
        kind.planes,
        kind.length,
        widths=preset.widths,
        strides=preset.strides,
        kernel=preset.kernel,
        hidden=preset.hidden,
        dropout=preset.dropout,
        statistics=kind.statistics,
        on_error=preset.on_error,
    )
