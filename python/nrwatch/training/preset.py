"""An autoencoder classifier's hyperparameters, read from YAML."""

import math
from dataclasses import MISSING, dataclass, fields
from pathlib import Path

from nrwatch.errors import InputError
from nrwatch.training.preset_file import FOLDER, read_preset, whole

PRESETS = ("default", "field", "cae", "cdae", "csae")
VERSION = 1


@dataclass(frozen=True)
class Preset:
    """The rows of Table III, then what the paper leaves open. docs/training.md explains each."""

    dropout: float
    batch_size: int
    learning_rate: float
    autoencoder_epochs: int
    autoencoder_optimizer: str
    classifier_epochs: int
    classifier_optimizer: str
    widths: tuple[int, ...]
    strides: tuple[int, ...]
    kernel: int | None
    hidden: int
    noise_factor: float = 0.0
    sparsity_probability: float = 0.05
    sparsity_factor: float = 0.0
    on_error: bool = False
    schedule: str = "constant"
    weight_decay: float = 0.0


_WEIGHT = {"type": "number", "minimum": 0, "maximum": 1000}
_FRACTION = {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}
_OPTIMIZER = {"enum": ["adam", "adagrad", "sgd"]}
_LAYERS = {"type": "array", "minItems": 1, "maxItems": 6}
_SCHEMA = {
    "type": "object",
    "additionalProperties": False,  # first, so that a misspelt key is named, not the missing one
    "required": [field.name for field in fields(Preset) if field.default is MISSING],
    "properties": {
        "version": {"const": VERSION},
        "dropout": {"type": "number", "minimum": 0, "exclusiveMaximum": 1},
        "batch_size": whole(1, 65536),
        "learning_rate": _FRACTION,
        "autoencoder_epochs": whole(0, 100_000),
        "autoencoder_optimizer": _OPTIMIZER,
        "classifier_epochs": whole(1, 100_000),
        "classifier_optimizer": _OPTIMIZER,
        "widths": {**_LAYERS, "items": whole(1, 512)},
        "strides": {**_LAYERS, "items": whole(1, 16)},
        "kernel": {"enum": [None, *range(1, 17, 2)]},
        "hidden": whole(1, 4096),
        "noise_factor": _WEIGHT,
        "sparsity_probability": _FRACTION,
        "sparsity_factor": _WEIGHT,
        "on_error": {"type": "boolean"},
        "schedule": {"enum": ["constant", "cosine"]},
        "weight_decay": _WEIGHT,
    },
}
_MAX_REDUCTION = 2048


def load_preset(name_or_path: Path | str) -> Preset:
    """One of `PRESETS`, or a YAML file like theirs."""
    path = Path(name_or_path)
    if name_or_path in PRESETS:
        path = FOLDER / f"{name_or_path}.yaml"
    preset = Preset(**read_preset(path, _SCHEMA, f"; give a file or {', '.join(PRESETS)}"))
    if len(preset.widths) != len(preset.strides):
        raise InputError(f"{path}: there must be as many strides as widths")
    if math.prod(preset.strides) > _MAX_REDUCTION:
        raise InputError(f"{path}: the product of the strides is over {_MAX_REDUCTION}")
    return preset
