"""Dropout in steps of 1/256. One 64-bit draw decides eight units, where torch's own takes eight."""

import torch
from torch import Tensor, nn


def draw_mask(count: int, dropout: float, device: torch.device) -> Tensor:
    """(count,) factors of mean 1, of which about the share `dropout` are 0."""
    words = torch.empty(count // 8 + 1, dtype=torch.int64, device=device)
    cut = min(round(dropout * 256), 255)
    draws = words.random_(-(2**63), None).view(torch.uint8)[:count]
    return draws.ge_(cut).float().mul_(256 / (256 - cut))


class Dropout(nn.Dropout):
    """The draws fall on the units channels-last, as the matrix products leave them."""

    def forward(self, rows: Tensor) -> Tensor:
        if not (self.training and self.p):
            return rows
        mask = draw_mask(rows.numel(), self.p, rows.device)
        return rows * mask.view(rows.movedim(1, -1).shape).movedim(-1, 1)
