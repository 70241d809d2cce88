"""Convolutions whose windows do not overlap. Weights are laid out as torch's own are."""

from torch import Tensor, nn


class Tiled(nn.Conv1d):
    """A convolution whose kernel is its stride is one matrix product, which CPUs do far faster."""

    def forward(self, rows: Tensor) -> Tensor:
        weight = self.weight.mT.flatten(1)
        tiles = rows.mT.reshape(len(rows), rows.shape[2] // self.stride[0], weight.shape[1])
        return nn.functional.linear(tiles, weight, self.bias).mT


class TiledTranspose(nn.ConvTranspose1d):
    """The same for a transposed convolution."""

    def forward(self, rows: Tensor, output_size: list[int] | None = None) -> Tensor:
        assert self.bias is not None
        weight = self.weight.mT.flatten(1).T
        tiles = nn.functional.linear(rows.mT, weight, self.bias.repeat(self.stride[0]))
        return tiles.unflatten(2, (-1, self.out_channels)).flatten(1, 2).mT


class WholeTiles(nn.Module):
    """Pads rows with zeros to a multiple of `tile`, unless that has been done."""

    def __init__(self, tile: int) -> None:
        super().__init__()
        self._tile = tile

    def forward(self, rows: Tensor) -> Tensor:
        short = -rows.shape[2] % self._tile
        return nn.functional.pad(rows.mT, (0, 0, 0, short)).mT if short else rows
