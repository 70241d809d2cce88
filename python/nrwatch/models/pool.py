"""Each channel's mean and maximum along a row, with a gradient in a third of autograd's passes."""

from typing import Any

import torch
from torch import Tensor, nn


def _pool(code: Tensor) -> Tensor:
    return torch.cat([code.mean(dim=2), code.amax(dim=2)], dim=1)


class _Pooling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, code: Tensor) -> Tensor:
        pooled = _pool(code)
        ctx.save_for_backward(code, pooled)
        return pooled

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> Tensor:
        code, pooled = ctx.saved_tensors
        of_means, of_peaks = slope[:, :, None].chunk(2, dim=1)
        peaks = pooled[:, code.shape[1] :, None]
        at_peak = torch.eq(code, peaks, out=torch.empty_like(code))  # as numbers, which is quicker
        at_peak *= of_peaks / at_peak.sum(dim=2, keepdim=True)
        return at_peak.add_(of_means / code.shape[2])


class Pool(nn.Module):
    """(n, channels, length) to (n, 2 x channels): the means, then the maxima."""

    def forward(self, code: Tensor) -> Tensor:
        pooled: Tensor = _Pooling.apply(code) if code.requires_grad else _pool(code)
        return pooled
