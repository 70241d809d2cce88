"""Writing a file so that readers see the old one or the whole new one, never a part."""

import errno
import fcntl
import functools
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from nrwatch.errors import InputError

Name = str | os.PathLike[str]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SET_ASIDE = ".nrwatch-old"


@contextmanager
def atomic_write(path: Name, mode: str = "wb") -> Iterator[IO[Any]]:
    """Open a temporary file that takes the place of `path` once the block ends without an error.

    `mode` is "wb", or "w" for UTF-8 text. Raises InputError if the file can't be made.
    """
    with _staged(path, mode) as (file, target):
        yield file
        _sync(file)
        os.replace(file.name, target)


def write_text(path: Name, text: str) -> None:
    """Atomically, and with one newline at the end."""
    with atomic_write(path, "w") as file:
        file.write(text.rstrip() + "\n")


@contextmanager
def atomic_pair(
    meta_path: Name, data_path: Name, salvage: Path | None = None
) -> Iterator[tuple[IO[Any], IO[Any]]]:
    """As `atomic_write`, for a text file and the binary one that it describes.

    Two files cannot be renamed at once. So an old pair is set aside first and the new description
    comes last: wherever the process dies, no description stands beside another's data.
    Data that cannot be made again grows at `salvage`, and stays there if it is never finished.
    """
    with (
        _staged(meta_path, "w") as (meta, meta_to),
        _staged(data_path, "wb", salvage) as (data, data_to),
    ):
        yield meta, data
        _sync(data)
        _sync(meta)
        aside = {to: to.with_name(to.name + _SET_ASIDE) for to in (meta_to, data_to)}
        moves = [move for move in aside.items() if meta_to.exists() and move[0].exists()]
        moves += [(Path(data.name), data_to), (Path(meta.name), meta_to)]
        try:
            for source, target in moves:
                os.replace(source, target)
        except BaseException:
            for source, target in reversed(moves):
                if target.exists() and not source.exists():
                    os.replace(target, source)
            raise
        for old in aside.values():
            with suppress(OSError):
                old.unlink()


def require_writable(path: Name, inputs: Iterable[Name | None] = ()) -> None:
    """Raise InputError now, if `atomic_write` would fail later or replace one of `inputs`."""
    if os.path.exists(path) and any(
        each and os.path.exists(each) and os.path.samefile(each, path) for each in inputs
    ):
        raise InputError(f"cannot write {path}: it is one of this run's inputs")
    try:
        # Only trying shows a full disk, a quota, or a mount that refuses even root.
        with _staged(path, "wb") as (file, _):
            file.write(bytes(4096))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def _staged(path: Name, mode: str, salvage: Path | None = None) -> Iterator[tuple[IO[Any], Path]]:
    """A temporary file, locked while it is in use, and the real path that it is meant for."""
    target = Path(os.path.realpath(path))
    if salvage and salvage.exists():
        raise InputError(f"{salvage} holds an unfinished recording: move or delete it")
    temporary = salvage or target.parent / f".nrwatch-{secrets.token_hex(6)}.part"
    try:
        # Renaming over a device such as /dev/null would destroy it.
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        if not target.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {Path(path).parent}")
        _sweep(target.parent)
        file = temporary.open(mode.replace("w", "x"), encoding=None if "b" in mode else "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        with file:
            with suppress(OSError):  # where nothing can be locked, nothing is swept either
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file, target
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = os.fspath(path)
        raise
    finally:
        if not (salvage and salvage.exists() and salvage.stat().st_size):
            temporary.unlink(missing_ok=True)


@functools.lru_cache(maxsize=64)  # once is enough, and a folder may hold thousands of results
def _sweep(folder: Path) -> None:
    """Delete the temporary files of writers that were killed, whose locks died with them."""
    for path in folder.glob(f".nrwatch-{'[0-9a-f]' * 12}.part"):
        if path.is_file() and not path.is_symlink():
            with suppress(OSError), path.open("r+b") as file:
                status = os.fstat(file.fileno())
                # A new and empty one may be about to be locked.
                if status.st_size or time.time() - status.st_mtime > 60:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()


def _sync(file: IO[Any]) -> None:
    file.flush()
    os.fsync(file.fileno())
