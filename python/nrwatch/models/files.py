"""Model files: safetensors, with a JSON description in the header. Nothing is ever unpickled."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.models.autoencoder import Architecture, Classifier
from nrwatch.models.replay import replay
from nrwatch.models.tail import Tail

VERSION = 1
MAX_BYTES = 256 << 20
DEFAULT_MODEL = Path(__file__).with_name("default.safetensors")
_BATCH = 512
_FEW = 16  # rows; each count up to this keeps buffers of its own


@dataclass(frozen=True)
class Model:
    """A trained classifier, and how its scores fall on clean SSBs."""

    network: Classifier
    tail: Tail

    @property
    def input(self) -> str:
        return self.network.architecture.input

    def require_scorable(self, rows: NDArray[np.float32]) -> None:
        """Raise InputError for rows from a file that `score` could not judge."""
        wanted = (self.network.architecture.planes, self.network.architecture.length)
        if rows.shape[1:] != wanted:
            raise InputError(f"the {self.input} rows have shape {rows.shape[1:]}, not {wanted}")
        if not np.isfinite(rows).all():
            raise InputError(f"some of the {self.input} rows are not finite")

    def score(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, planes, length) rows to n logits. Leave the weights alone once this is called."""
        device = self.network.offset.device
        if 0 < len(rows) <= _FEW and device.type == "cpu" and not self.network.training:
            return replay(self.network, rows)
        with torch.inference_mode():
            batches = torch.from_numpy(rows).split(_BATCH)
            return torch.cat([self.network(batch.to(device)) for batch in batches]).cpu().numpy()

    def to_bytes(self) -> bytes:
        description = {
            "version": VERSION,
            "architecture": asdict(self.network.architecture),
            "tail": asdict(self.tail),
        }
        tensors = {name: t.cpu().contiguous() for name, t in self.network.state_dict().items()}
        return safetensors.torch.save(tensors, {"nrwatch.model": json.dumps(description)})


def load_model(path: Path | str = DEFAULT_MODEL) -> Model:
    """Read a model, ready to score on the CPU."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the {MAX_BYTES >> 20} MB limit for a model")
        with safetensors.safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get("nrwatch.model")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror or error}") from error
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged, or is not a safetensors file: {error}") from error
    if text is None:
        raise InputError(f"{path} is not an nrwatch detector model")
    try:
        description = json.loads(text)
        if description["version"] > VERSION:
            raise InputError(f"{path} was written by a newer nrwatch; upgrade to read it")
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in dict(description["architecture"]).items()
        }
        # On the meta device, a description that asks for a huge network allocates nothing.
        with torch.device("meta"):
            network = Classifier(Architecture(**fields))
        # Copies are aligned in memory, which a matrix product's rounding depends on.
        weights = {name: t.to(torch.float32, copy=True) for name, t in tensors.items()}
        network.load_state_dict(weights, assign=True)
        tail = Tail(**description["tail"])
    except InputError:
        raise
    except (LookupError, ArithmeticError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its weights and description disagree") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} is damaged: some of its weights are not finite")
    return Model(network.eval(), tail)
