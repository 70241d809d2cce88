"""The conditional generator and critic of section II-C, and the generator's file."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from nrwatch.errors import InputError
from nrwatch.models.dropout import draw_mask
from nrwatch.models.files import MAX_BYTES, load_weights, require_modest
from nrwatch.models.tiled import Tiled, TiledTranspose
from nrwatch.stored import read_stored

VERSION = 1
_KEY = "nrwatch.generator"
_SLOPE = 0.2
_BATCH = 512
# The paper gives no strides or kernels. Each kernel is as long as its stride, and both are long,
# because training time falls in proportion.
_OUTER_STRIDE = 16  # of the layer that touches the rows
_INNER_STRIDE = 4


@dataclass(frozen=True)
class GanArchitecture:
    """Enough to build both networks for rows of (planes, length)."""

    input: str
    planes: int
    length: int
    latent: int
    generator_widths: tuple[int, ...]
    critic_widths: tuple[int, ...]


class Generator(nn.Module):
    """G(z | y): (n, latent) noise and n labels to (n, planes, length) rows within -1 to 1."""

    offset: Tensor
    scale: Tensor

    def __init__(self, architecture: GanArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        widths = architecture.generator_widths
        positions = math.ceil(
            architecture.length / (_OUTER_STRIDE * _INNER_STRIDE ** (len(widths) - 1))
        )
        self.project = nn.Linear(architecture.latent, widths[0] * positions, bias=False)
        self.condition = nn.Embedding(2, widths[0])
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in widths)
        self.layers = nn.ModuleList(
            TiledTranspose(wide, narrow, _INNER_STRIDE, _INNER_STRIDE)
            for wide, narrow in pairwise(widths)
        )
        self.output = TiledTranspose(widths[-1], architecture.planes, _OUTER_STRIDE, _OUTER_STRIDE)
        self.register_buffer("offset", torch.zeros(architecture.planes, 1))
        self.register_buffer("scale", torch.ones(architecture.planes, 1))

    @torch.no_grad()
    def fit_range(self, rows: Tensor) -> None:
        """Map each plane's range in the training rows onto that of tanh."""
        low, high = rows.amin(dim=(0, 2))[:, None], rows.amax(dim=(0, 2))[:, None]
        self.offset.copy_((high + low) / 2)
        self.scale.copy_(((high - low) / 2).clamp(min=torch.finfo(rows.dtype).tiny))
        # Table II allows a few hundred small steps, too few to carry the output to the data.
        assert self.output.bias is not None
        self.output.bias.copy_(self.normalize(rows).mean(dim=(0, 2)).clamp(-0.99, 0.99).atanh())
        nn.init.normal_(self.output.weight, std=0.02)

    def normalize(self, rows: Tensor) -> Tensor:
        return (rows - self.offset) / self.scale

    def forward(self, noise: Tensor, labels: Tensor, batches: int = 1) -> Tensor:
        """Several `batches` end to end are each normalized alone, as if made one by one."""

        def norm(index: int, features: Tensor) -> Tensor:
            parts = features.mT.flatten(0, 1).chunk(batches)
            return torch.cat([self.norms[index](part) for part in parts]).view_as(features.mT).mT

        features = self.project(noise).unflatten(1, (-1, self.condition.embedding_dim)).mT
        features = norm(0, features) + self.condition(labels)[:, :, None]
        for index, layer in enumerate(self.layers, 1):
            features = norm(index, layer(functional.leaky_relu(features, _SLOPE)))
        rows: Tensor = self.output(functional.leaky_relu(features, _SLOPE))
        return rows[:, :, : self.architecture.length].tanh()

    @torch.inference_mode()
    def sample(self, labels: NDArray[np.uint8], seed: int) -> NDArray[np.float32]:
        """One row for each label, in the units of the training rows."""
        self.eval()
        device, random = self.offset.device, torch.Generator().manual_seed(seed)
        rows = []
        for batch in torch.from_numpy(labels).long().split(_BATCH):
            noise = torch.randn(len(batch), self.architecture.latent, generator=random)
            rows.append((self(noise.to(device), batch.to(device)) * self.scale + self.offset).cpu())
        return torch.cat(rows).numpy()

    def to_bytes(self) -> bytes:
        description = {"version": VERSION, "architecture": asdict(self.architecture)}
        tensors = {name: t.cpu().contiguous() for name, t in self.state_dict().items()}
        return safetensors.torch.save(tensors, {_KEY: json.dumps(description)})


class Critic(nn.Module):
    """D(x | y): normalized rows and their labels to n scores. Rows never affect one another."""

    def __init__(self, architecture: GanArchitecture) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        self.shapes: list[tuple[int, int]] = []  # each layer's (length, channels)
        length = architecture.length
        for narrow, wide in pairwise((architecture.planes, *architecture.critic_widths)):
            stride = min(_INNER_STRIDE if self.shapes else _OUTER_STRIDE, length)
            layer, length = Tiled(narrow, wide, stride, stride), math.ceil(length / stride)
            # The default would start the gradient's norm far below the penalty's target of 1.
            nn.init.kaiming_normal_(layer.weight, _SLOPE)
            self.layers.append(layer)
            self.shapes.append((length, wide))
        self.heads = nn.Linear(math.prod(self.shapes[-1]), 2)  # one for each class

    def masks(self, count: int, dropout: float) -> list[Tensor]:
        """Dropout for `count` rows."""
        sizes = [count * math.prod(shape) for shape in self.shapes]
        kept = draw_mask(sum(sizes), dropout, self.heads.weight.device).split(sizes)
        return [mask.view(count, *shape) for mask, shape in zip(kept, self.shapes, strict=True)]

    def forward(self, rows: Tensor, labels: Tensor, masks: Sequence[Tensor] = ()) -> Tensor:
        rows = rows.mT  # channels last, as the matrix products leave them
        for index, layer in enumerate(self.layers):
            if short := -rows.shape[1] % cast(Tiled, layer).stride[0]:
                rows = functional.pad(rows, (0, 0, 0, short))
            rows = layer(rows.mT).mT
            # LeakyReLU and dropout as one constant factor. The gradients are the same, and the
            # penalty's no longer carries LeakyReLU's second derivative, zero, through every layer.
            kept = masks[index] if masks else torch.ones_like(rows)
            rows = rows * torch.ops.aten.leaky_relu_backward(kept, rows.detach(), _SLOPE, False)
        scores: Tensor = self.heads(rows.flatten(1))
        return scores.gather(1, labels[:, None])[:, 0]


def load_generator(path: Path | str) -> Generator:
    """Read a generator, ready to sample on the CPU."""
    description, tensors = read_stored(path, "generator", _KEY, VERSION, "pt", MAX_BYTES)
    try:
        shape = GanArchitecture(**description["architecture"])
        require_modest(path, len(shape.generator_widths), shape.length)
        require_modest(path, 0, _INNER_STRIDE ** len(shape.generator_widths))  # as it is made
        with torch.device("meta"):
            generator = Generator(shape)
        load_weights(path, generator, tensors)
    except InputError:
        raise
    except (LookupError, ArithmeticError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its weights and description disagree") from error
    return generator.eval()
