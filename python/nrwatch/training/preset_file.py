"""Reads a preset's YAML file, and checks it against a JSON Schema."""

from pathlib import Path
from typing import Any

import jsonschema
import yaml

from nrwatch.errors import InputError

FOLDER = Path(__file__).with_name("presets")
# JSON Schema counts 3.0 as an integer, and torch does not.
_Validator = jsonschema.validators.extend(
    jsonschema.Draft7Validator,
    type_checker=jsonschema.Draft7Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: type(value) is int
    ),
)


def whole(least: int, most: int) -> dict[str, object]:
    """The schema of a whole number in this range."""
    return {"type": "integer", "minimum": least, "maximum": most}


def read_preset(path: Path, schema: dict[str, Any], advice: str = "") -> dict[str, Any]:
    """Every key but the version, with tuples for lists. `advice` follows a failure to read."""
    try:
        with path.open("rb") as file:
            values = yaml.safe_load(file)
    except OSError as error:
        raise InputError(f"cannot read the preset {path}: {error.strerror}{advice}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from error
    if fault := next(_Validator(schema).iter_errors(values), None):
        raise InputError(": ".join(map(str, (path, *fault.path, fault.message[:200]))))
    values.pop("version", None)
    return {key: tuple(item) if isinstance(item, list) else item for key, item in values.items()}
