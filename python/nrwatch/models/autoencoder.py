"""The convolutional autoencoder, and the classifier built on its encoder (equations 11 to 15)."""

import copy
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Architecture:
    """Enough to build a classifier. A row is (planes, length), with length a multiple of 8."""

    input: str  # which of `nrwatch.detection.inputs.INPUTS` makes the rows
    planes: int
    length: int
    widths: tuple[int, ...] = (16, 24, 32)
    kernel: int = 5
    hidden: int = 32
    dropout: float = 0.0
    statistics: int = 0  # how many scalars the last plane holds; the head also sees them directly
    on_error: bool = False  # classify the reconstruction error, as CDAE and CSAE do (section V-B)


class Autoencoder(nn.Module):
    """Equations 11 and 12. Each layer halves the length, or doubles it again."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        kernel, dropout = architecture.kernel, architecture.dropout
        steps = list(pairwise((architecture.planes, *architecture.widths)))
        down: list[nn.Module] = []
        up: list[nn.Module] = []
        for narrow, wide in steps:
            down += [nn.Conv1d(narrow, wide, kernel, 2, kernel // 2), nn.ReLU()]
        for narrow, wide in reversed(steps):
            up += [nn.ConvTranspose1d(wide, narrow, kernel, 2, kernel // 2, 1), nn.ReLU()]
        self.encoder = nn.Sequential(*down)
        self.decoder = nn.Sequential(nn.Dropout(dropout), *up[:-1])  # the output may be negative

    def forward(self, rows: Tensor) -> Tensor:
        output: Tensor = self.decoder(self.encoder(rows))
        return output


class Classifier(nn.Module):
    """An encoder with a fully connected head. Takes rows as they are made, and returns logits.

    The head sees each feature's mean and maximum along the row, so that a jammer scores the same
    wherever it falls.
    """

    offset: Tensor
    scale: Tensor

    def __init__(self, architecture: Architecture, pretrained: Autoencoder | None = None) -> None:
        super().__init__()
        self.architecture = architecture
        autoencoder = pretrained or Autoencoder(architecture)
        self.encoder = copy.deepcopy(autoencoder.encoder)  # equations 14 and 15
        self.autoencoder = (
            copy.deepcopy(autoencoder).requires_grad_(False) if architecture.on_error else None
        )
        self.head = nn.Sequential(
            nn.Linear(2 * architecture.widths[-1] + architecture.statistics, architecture.hidden),
            nn.ReLU(),
            nn.Dropout(architecture.dropout),
            nn.Linear(architecture.hidden, 1),
        )
        # The normalization, fitted on training rows, travels with the weights.
        self.register_buffer("offset", torch.zeros(architecture.planes, 1))
        self.register_buffer("scale", torch.ones(architecture.planes, 1))

    def normalize(self, rows: Tensor) -> Tensor:
        return (rows - self.offset) / self.scale

    def forward(self, rows: Tensor) -> Tensor:
        rows = inputs = self.normalize(rows)
        if self.autoencoder is not None:
            inputs = (rows - self.autoencoder.eval()(rows)) ** 2
        code = self.encoder(inputs)
        features = [code.mean(dim=2), code.amax(dim=2)]
        if count := self.architecture.statistics:
            features.append(rows[:, -1].unflatten(1, (count, -1)).mean(dim=2))
        logits: Tensor = self.head(torch.cat(features, dim=1))[:, 0]
        return logits
