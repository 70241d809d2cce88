"""The convolutional autoencoder, and the classifier built on its encoder (equations 11 to 15)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nrwatch.models.dropout import Dropout
from nrwatch.models.pool import Pool
from nrwatch.models.tiled import Tiled, TiledTranspose, WholeTiles


@dataclass(frozen=True)
class Architecture:
    """Enough to build a classifier. A row is (planes, length)."""

    input: str  # which of `nrwatch.detection.inputs.INPUTS` makes the rows
    planes: int
    length: int
    widths: tuple[int, ...] = (16, 24, 32)
    strides: tuple[int, ...] = (2, 2, 2)
    kernel: int | None = 5  # odd; None makes each layer's kernel as long as its stride
    hidden: int = 32
    dropout: float = 0.0
    statistics: int = 0  # how many scalars the last plane holds; the head also sees them directly
    on_error: bool = False  # classify the reconstruction error, as CDAE and CSAE do (section V-B)
    classes: tuple[str, ...] = ()  # a logit for each; with none, one logit for "jammed"
    centred: bool = False  # the planes lose their mean, and only the statistics give the level


class Autoencoder(nn.Module):
    """Equations 11 and 12. Each layer divides the length by its stride, or restores it."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        kernel, widths, strides = architecture.kernel, architecture.widths, architecture.strides
        steps = list(zip((architecture.planes, *widths[:-1]), widths, strides, strict=True))
        down: list[nn.Module] = []
        up: list[nn.Module] = []
        if kernel is None:
            down.append(WholeTiles(math.prod(strides)))  # with 0, which is a normalized row's mean
        for narrow, wide, stride in steps:
            if kernel is None:
                down.append(Tiled(narrow, wide, stride, stride))
                up.append(TiledTranspose(wide, narrow, stride, stride))
            else:
                down.append(nn.Conv1d(narrow, wide, kernel, stride, kernel // 2))
                up.append(nn.ConvTranspose1d(wide, narrow, kernel, stride, kernel // 2, stride - 1))
            down.append(nn.ReLU())
            up.append(nn.ReLU())
        self.encoder = nn.Sequential(*down)
        # No ReLU at the end, because the output may be negative.
        self.decoder = nn.Sequential(Dropout(architecture.dropout), *up[-2::-1])
        self._length = architecture.length

    def decode(self, code: Tensor) -> Tensor:
        output: Tensor = self.decoder(code)
        # Even a slice of the whole costs its gradient a copy.
        return output if output.shape[2] == self._length else output[..., : self._length]

    def forward(self, rows: Tensor) -> Tensor:
        return self.decode(self.encoder(rows))


class Classifier(nn.Module):
    """An encoder with a fully connected head. Takes rows as they are made, and returns logits.

    The head sees each feature's mean and maximum along the row, so that a jammer scores the same
    wherever it falls. The logits are (n, classes), or (n,) where no classes are named.
    """

    offset: Tensor
    scale: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder = Autoencoder(architecture).encoder
        self.autoencoder = (
            Autoencoder(architecture).requires_grad_(False) if architecture.on_error else None
        )
        self.pool = Pool()
        self.head = nn.Sequential(
            nn.Linear(2 * architecture.widths[-1] + architecture.statistics, architecture.hidden),
            nn.ReLU(),
            Dropout(architecture.dropout),
            nn.Linear(architecture.hidden, len(architecture.classes) or 1),
        )
        # The normalization, fitted on training rows, travels with the weights.
        self.register_buffer("offset", torch.zeros(architecture.planes, 1))
        self.register_buffer("scale", torch.ones(architecture.planes, 1))

    def transfer(self, pretrained: Autoencoder) -> None:
        """Equations 14 and 15: start from this autoencoder's weights and biases."""
        self.encoder.load_state_dict(pretrained.encoder.state_dict())
        if self.autoencoder is not None:
            self.autoencoder.load_state_dict(pretrained.state_dict())

    def centre(self, rows: Tensor) -> Tensor:
        """The planes are logarithms, so without their mean a shape is the same at any level."""
        if not self.architecture.centred:
            return rows
        planes = rows[:, :-1]
        return torch.cat([planes - planes.mean(dim=(1, 2), keepdim=True), rows[:, -1:]], dim=1)

    def normalize(self, rows: Tensor) -> Tensor:
        return (self.centre(rows) - self.offset) / self.scale

    def prepare(self, normalized: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's input, and the (n, statistics) scalars. Nothing here is trained."""
        inputs = normalized
        if self.autoencoder is not None:
            inputs = (normalized - self.autoencoder.eval()(normalized)) ** 2
        if count := self.architecture.statistics:
            return inputs, normalized[:, -1].unflatten(1, (count, -1)).mean(dim=2)
        return inputs, normalized[:, -1, :0]

    def classify(self, inputs: Tensor, statistics: Tensor) -> Tensor:
        features = torch.cat([self.pool(self.encoder(inputs)), statistics], dim=1)
        logits: Tensor = self.head(features)
        return logits if self.architecture.classes else logits[:, 0]

    def forward(self, rows: Tensor) -> Tensor:
        return self.classify(*self.prepare(self.normalize(rows)))
