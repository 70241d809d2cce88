"""Writing a file so that readers see the old one or the whole new one, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from nrwatch.errors import InputError


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "wb") -> Iterator[IO[Any]]:
    """Open a temporary file that takes the place of `path` once the block ends without an error.

    `mode` is "wb", or "w" for UTF-8 text. Raises InputError if the file can't be made.
    """
    target = Path(os.path.realpath(path))
    # Renaming over a device such as /dev/null would destroy it.
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    temporary = target.with_name(f".nrwatch-{secrets.token_hex(6)}.part")
    try:
        file = temporary.open(mode.replace("w", "x"), encoding=None if "b" in mode else "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
