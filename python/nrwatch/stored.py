"""What models, generators, datasets and profiles share: safetensors with a JSON description."""

import json
import stat
from pathlib import Path
from typing import Any

import safetensors

from nrwatch.errors import InputError


def read_stored(
    path: Path | str, noun: str, key: str, version: int, framework: str, max_bytes: float
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The description under `key`, and the tensors, as `framework` ("np" or "pt") holds them.

    Raises InputError, before any tensor is read, for a file that is foreign, newer or too large.
    """
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise InputError(f"cannot read the {noun} {path}: it is not a regular file")
        if status.st_size > max_bytes:
            raise InputError(f"{path} is over the {max_bytes / 2**20:.0f} MB limit for a {noun}")
        with safetensors.safe_open(path, framework) as file:
            text = (file.metadata() or {}).get(key)
            if text is None:
                raise InputError(f"{path} is not an nrwatch {noun}")
            description = json.loads(text)
            if type(description["version"]) is not int or description["version"] < 1:
                raise InputError(f"{path} is damaged: it gives no format version")
            if description["version"] > version:
                raise InputError(f"{path} was written by a newer nrwatch; upgrade to read it")
            return description, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the {noun} {path}: {error.strerror or error}") from error
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged, or is not a safetensors file: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its header cannot be understood") from error
