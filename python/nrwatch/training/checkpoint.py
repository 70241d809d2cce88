"""What makes a training run repeatable: its device, its seed, and the file it resumes from."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim import Optimizer

from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write

VERSION = 1
_KEY = "nrwatch.checkpoint"
_UNUSABLE = (OSError, safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError)


def choose_device(device: torch.device | str | None = None) -> torch.device:
    """The one named ("cpu", "cuda" or "cuda:N"), or else a GPU where there is one."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cpu", "cuda", *gpus] if gpus else ["cpu"]
    if str(device) not in present:
        raise InputError(f"there is no device {device} here, only: {', '.join(present)}")
    return torch.device(device)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Make torch repeatable within the block, and give the caller its random state back."""
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        torch.manual_seed(seed)
        yield


def fingerprint(*parts: NDArray[Any] | object) -> str:
    """A digest of a run's data and settings. Whatever is not an array counts by its repr."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(repr((part.shape, part.dtype)).encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class Checkpoint:
    """Networks, optimizers and torch's random state, in safetensors. With no path it does nothing.

    The file outlives the run: whoever has stored the result removes it.
    """

    path: Path | None
    fingerprint: str
    parts: Mapping[str, nn.Module | Optimizer]  # names have no "/"
    device: torch.device

    def save(self, progress: Any) -> None:
        """`progress` is whatever else the run needs, as JSON: its losses so far, say."""
        if self.path is None:
            return
        tensors = {"random/cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state(self.device)
        for name, part in self.parts.items():
            tensors |= {f"{name}/{key}": t.cpu().contiguous() for key, t in _state(part).items()}
        description = {"version": VERSION, "fingerprint": self.fingerprint, "progress": progress}
        with atomic_write(self.path) as file:
            file.write(safetensors.torch.save(tensors, {_KEY: json.dumps(description)}))

    def restore(self) -> Any:
        """Put everything back as last saved, and return that `progress`; None if there is none."""
        if self.path is None or not self.path.exists():
            return None
        try:
            if not self.path.is_file():
                raise ValueError("not a regular file")
            saved: dict[str, dict[str, Tensor]] = {}
            with safetensors.safe_open(self.path, "pt") as file:
                description = json.loads((file.metadata() or {})[_KEY])
                made_by = description["version"], description["fingerprint"]
                if made_by != (VERSION, self.fingerprint):
                    raise InputError(
                        f"{self.path} is from a run with other data or settings; "
                        "repeat that run, or delete the file to start afresh"
                    )
                for name in file.keys():  # noqa: SIM118
                    owner, key = name.split("/", 1)
                    saved.setdefault(owner, {})[key] = file.get_tensor(name).clone()
            if not all(t.isfinite().all() for part in saved.values() for t in part.values()):
                raise ValueError("not finite")
            for name, part in self.parts.items():
                _load_state(part, saved.get(name, {}))
            torch.set_rng_state(saved["random"]["cpu"])
            if self.device.type == "cuda" and "cuda" in saved["random"]:
                torch.cuda.set_rng_state(saved["random"]["cuda"], self.device)
            return description["progress"]
        except InputError:
            raise
        except _UNUSABLE as error:
            raise InputError(
                f"{self.path} is not a usable checkpoint; delete it to start afresh"
            ) from error


def _state(part: nn.Module | Optimizer) -> dict[str, Tensor]:
    if isinstance(part, nn.Module):
        return part.state_dict()
    return {
        f"{index}/{key}": value
        for index, state in part.state_dict()["state"].items()
        for key, value in state.items()
        if value is not None
    }


def _load_state(part: nn.Module | Optimizer, tensors: dict[str, Tensor]) -> None:
    if isinstance(part, nn.Module):
        part.load_state_dict(tensors)
        return
    state: dict[int, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        index, key = name.split("/")
        state.setdefault(int(index), {})[key] = tensor
    part.load_state_dict({**part.state_dict(), "state": state})
