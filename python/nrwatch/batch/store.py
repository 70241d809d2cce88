"""Names for stored results, such that a rerun finds those that still hold and no others."""

import hashlib
from pathlib import Path

from nrwatch import __version__
from nrwatch.errors import InputError
from nrwatch.io.atomic import require_writable
from nrwatch.io.metadata import read_metadata, sigmf_pair

VERSION = 1


def make_folder(folder: Path) -> Path:
    """The folder, as a worker with another working directory must name it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    require_writable(folder / "any")
    return folder.absolute()


def result_path(folder: Path, recording: Path, settings: object, suffix: str) -> Path:
    """Changes with the recording's place, size and time, and with the repr of `settings`."""
    if not folder.is_dir():
        raise InputError(f"the worker cannot see {folder}: every machine must share that folder")
    meta, data = sigmf_pair(recording)
    files = {recording, meta, data}
    if meta.is_file():
        files.add(read_metadata(meta).data_path)
    # Hashing terabytes would take as long as the work that it is meant to spare.
    found = sorted((str(path.resolve()), path.stat()) for path in files if path.is_file())
    identity = [(name, status.st_size, status.st_mtime_ns) for name, status in found]
    key = hashlib.sha256(repr((VERSION, __version__, identity, settings)).encode()).hexdigest()
    return folder / f"{recording.stem[:40]}-{key[:20]}{suffix}"


def content_digest(path: Path | None) -> str | None:
    """Of a small file, such as a model."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path else None
