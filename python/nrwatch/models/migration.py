"""Brings a model file of an earlier version up to date, without changing its scores."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from nrwatch.models.autoencoder import Architecture

_RAMP_START, _RAMP_SLOPE = 1.5, 6.0


def from_version_1(
    shape: Architecture, tensors: dict[str, Tensor]
) -> tuple[Architecture, dict[str, Tensor]]:
    """Version 1 added a ramp in the last statistic to the logit. That is one more hidden unit."""
    if not shape.statistics:
        return shape, tensors
    # The head sees the statistic normalized, so the unit's weight and bias undo that.
    weights = nn.functional.pad(tensors["scale"][-1], (tensors["head.0.weight"].shape[1] - 1, 0))
    grown = {
        "head.0.weight": torch.cat([tensors["head.0.weight"], weights[None]]),
        "head.0.bias": torch.cat([tensors["head.0.bias"], tensors["offset"][-1] - _RAMP_START]),
        "head.3.weight": nn.functional.pad(tensors["head.3.weight"], (0, 1), value=_RAMP_SLOPE),
    }
    return replace(shape, hidden=shape.hidden + 1), tensors | grown
