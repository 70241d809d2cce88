"""Runs a network on a few rows without the cost of Python, which is most of such a call.

One ordinary pass is recorded. Its tensors are kept as buffers, so views and whatever depends on
the weights alone need never be made again, and only the arithmetic on the rows is repeated.
This suits a network that changes no tensor in place and never branches on a value.
"""

from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_WITH_OUT: dict[Any, Callable[..., Tensor]] = {
    Tensor.add: torch.add,
    Tensor.sub: torch.sub,
    Tensor.mul: torch.mul,
    Tensor.div: torch.div,
    Tensor.mean: torch.mean,
    Tensor.amax: torch.amax,
    torch.cat: torch.cat,
}


def _step(call: Any, args: Any, kwargs: dict[str, Any], out: Tensor) -> Callable[[], object]:
    """`call` again, into `out`."""
    if call in _WITH_OUT:
        return partial(_WITH_OUT[call], *args, **kwargs, out=out)
    if call in (nn.functional.relu, Tensor.relu):
        return partial(torch.clamp_min, args[0], 0, out=out)
    if call is nn.functional.linear and args[0].is_contiguous():
        rows, weight, bias = args
        return partial(torch.addmm, bias, rows.flatten(0, -2), weight.T, out=out.flatten(0, -2))
    if call is Tensor.reshape:
        return partial(out.view_as(args[0]).copy_, args[0])
    return lambda: out.copy_(call(*args, **kwargs))


def _memory(value: Any) -> set[int]:
    """The addresses of the storage behind a tensor, or behind nested lists of them."""
    if isinstance(value, list | tuple):
        return set().union(*map(_memory, value))
    return {value.untyped_storage().data_ptr()} if isinstance(value, Tensor) else set()


class _Recording(TorchFunctionMode):
    def __init__(self, network: nn.Module, shape: tuple[int, ...]) -> None:
        rows = torch.zeros(shape, dtype=torch.float32)
        self.steps: list[Callable[[], object]] = []
        self._changing = _memory(rows)
        with self:
            output = network(rows)
        self.rows, self.output = rows.numpy(), output.numpy()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        fresh = _memory(result) - self._changing
        if fresh and _memory([args, *kwargs.values()]) & self._changing:
            self._changing |= fresh
            self.steps.append(_step(func, args, kwargs, result))
        return result


_RECORDINGS: WeakKeyDictionary[nn.Module, dict[tuple[int, ...], _Recording]] = WeakKeyDictionary()


def replay(network: nn.Module, rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """`network(rows)`, on the CPU in evaluation mode. Its weights must not change afterwards."""
    recordings = _RECORDINGS.setdefault(network, {})
    with torch.inference_mode():
        # Taken out while in use, so that two threads never share buffers.
        recording = recordings.pop(rows.shape, None) or _Recording(network, rows.shape)
        recording.rows[...] = rows
        for step in recording.steps:
            step()
    output: NDArray[np.float32] = recording.output.copy()
    recordings[rows.shape] = recording
    return output
