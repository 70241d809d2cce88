"""Model files: safetensors, with a JSON description in the header. Nothing is ever unpickled."""

import json
import math
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.models.autoencoder import Architecture, Classifier
from nrwatch.models.classes import BENIGN
from nrwatch.models.migration import from_version_1
from nrwatch.models.replay import replay
from nrwatch.models.tail import Tail
from nrwatch.stored import read_stored

VERSION = 2
MAX_BYTES = 256 << 20
MAX_LAYERS = 64
MAX_ROW_LENGTH = 1 << 16
_MAX_SCORE = 1e4  # a threshold above any logit would call everything clear
_KEY = "nrwatch.model"
DEFAULT_MODEL = Path(__file__).with_name("default.safetensors")
_SURPRISE = 2.0  # in a score, for each unit of the largest departure from the baseline
_BATCH = 512
_FEW = 16  # rows; each count up to this keeps buffers of its own


@dataclass(frozen=True)
class Model:
    """A trained classifier, and how its scores fall on clean SSBs.

    Leave the weights alone once it has been given rows.
    """

    network: Classifier
    tail: Tail

    @property
    def input(self) -> str:
        return self.network.architecture.input

    @property
    def classes(self) -> tuple[str, ...]:
        """The columns of `classify`. Empty for a model that only tells jammed from clean."""
        return self.network.architecture.classes

    def require_scorable(self, rows: NDArray[np.float32]) -> None:
        """Raise InputError for rows from a file that `score` could not judge."""
        wanted = (self.network.architecture.planes, self.network.architecture.length)
        if rows.shape[1:] != wanted:
            raise InputError(f"the {self.input} rows have shape {rows.shape[1:]}, not {wanted}")
        if not np.isfinite(rows).all():
            raise InputError(f"some of the {self.input} rows are not finite")

    def score(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, planes, length) rows to n scores, from the log odds of a jammer against clean air."""
        return self.score_and_classify(rows)[0]

    def classify(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, planes, length) rows to (n, classes) log probabilities."""
        return self.score_and_classify(rows)[1]

    def score_and_classify(
        self, rows: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """What `score` and `classify` give, from one pass through the network."""
        logits = self._logits(rows)
        if not self.classes:
            return logits, np.empty((len(rows), 0), np.float32)
        clean, jammed, every = np.logaddexp.reduce(logits[:, None] + self._sides, axis=2).T
        # Odds level off once they are beyond doubt. The row's last statistic goes on rising.
        surprise = _SURPRISE * rows[:, -1, -1] * bool(self.network.architecture.statistics)
        return jammed - clean + surprise, logits - every[:, None]

    @cached_property
    def _sides(self) -> NDArray[np.float32]:
        """(3, classes) log weights that pick out the first benign class, the jammers and all."""
        benign = np.isin(self.classes, BENIGN)
        first = np.arange(len(benign)) == benign.argmax()
        return np.where([first, ~benign, benign | ~benign], 0, -np.inf).astype(np.float32)

    def _logits(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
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
        return safetensors.torch.save(tensors, {_KEY: json.dumps(description)})


def load_model(path: Path | str = DEFAULT_MODEL) -> Model:
    """Read a model, ready to score on the CPU."""
    description, tensors = read_stored(path, "detector model", _KEY, VERSION, "pt", MAX_BYTES)
    try:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in dict(description["architecture"]).items()
        }
        shape = Architecture(**fields)
        require_modest(path, max(len(shape.widths), len(shape.strides)), shape.length)
        require_modest(path, 0, math.prod(map(int, shape.strides)))  # rows are padded to this
        _require_classes(path, shape.classes)
        if description["version"] == 1:
            shape, tensors = from_version_1(shape, tensors)
        # On the meta device, a description that asks for a huge network allocates nothing.
        with torch.device("meta"):
            network = Classifier(shape)
        load_weights(path, network, tensors)
        with torch.inference_mode():
            trial = network.eval()(torch.ones(1, shape.planes, shape.length)).sum().item()
        tail = Tail(**description["tail"])
        usable = tail.scale >= 0 and all(abs(each) < _MAX_SCORE for each in astuple(tail))
    except InputError:
        raise
    except (LookupError, ArithmeticError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its weights and description disagree") from error
    if not (usable and math.isfinite(trial) and isinstance(shape.input, str)):
        raise InputError(f"{path} is damaged: its scores or its threshold are out of range")
    return Model(network, tail)


def _require_classes(path: Path | str, classes: tuple[str, ...]) -> None:
    """A score needs a class on each side, and a column needs a name of its own."""
    named = isinstance(classes, tuple) and all(isinstance(name, str) for name in classes)
    if not named or len(set(classes)) < len(classes):
        raise InputError(f"{path} is damaged: its classes are not a list of distinct names")
    if len({name in BENIGN for name in classes}) == 1:
        raise InputError(f"{path} is damaged: its classes are all benign, or all jammers")


def require_modest(path: Path | str, layers: int, length: int) -> None:
    """A small file can describe a network that would take hours, or all the memory, to build."""
    if layers > MAX_LAYERS or not 0 < length <= MAX_ROW_LENGTH:
        raise InputError(
            f"{path} is damaged, or past the limit of {MAX_LAYERS} layers "
            f"and rows of {MAX_ROW_LENGTH}"
        )


def load_weights(path: Path | str, network: torch.nn.Module, tensors: dict[str, Any]) -> None:
    """Give a network that was built on the meta device the weights from its file."""
    types = {name: tensor.dtype for name, tensor in network.state_dict().items()}
    # Copies are aligned in memory, which a matrix product's rounding depends on.
    weights = {name: tensor.to(types[name], copy=True) for name, tensor in tensors.items()}
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise InputError(f"{path} is damaged: some of its weights are not finite")
    network.load_state_dict(weights, assign=True)
