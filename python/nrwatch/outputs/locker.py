"""The evidence folder and its quota. Nothing but our own evidence is counted or deleted."""

import json
import os
import re
from pathlib import Path

from nrwatch.errors import InputError
from nrwatch.io.metadata import sigmf_pair

MARK = "evidence"  # the nrwatch: field of the annotation that says a recording is ours
META_BYTES = 1 << 16  # allowed for each recording's metadata
_NAME = re.compile(r"incident-\d{8}T\d{6}\.\d{6}Z-\d{6,}\.sigmf-meta")


class Locker:
    """`spared` is never deleted: the recording that is being read may itself be evidence."""

    def __init__(self, folder: Path, quota_bytes: int, spared: Path | None = None) -> None:
        self.folder, self.quota_bytes = folder, quota_bytes
        self._spared = spared.resolve() if spared else None
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"cannot write evidence in {folder}")

    def path(self, run_utc: str, number: int) -> Path:
        """Names sort by age: by the start of the run, then by the incident's number in it."""
        return self.folder / f"incident-{re.sub('[-:]', '', run_utc)}-{number:06}.sigmf-meta"

    def make_room(self, size_bytes: int) -> list[str]:
        """Delete the oldest evidence until this much more fits. Returns the names deleted."""
        if size_bytes > self.quota_bytes:  # the rate has risen since the run began
            raise InputError("it is larger than the whole quota")
        held = [
            (meta, size) for meta in sorted(self.folder.iterdir()) if (size := self._size(meta))
        ]
        excess = sum(size for _, size in held) + size_bytes - self.quota_bytes
        deleted = []
        for meta, size in held:
            if excess <= 0:
                break
            sigmf_pair(meta)[1].unlink()
            meta.unlink()
            deleted.append(meta.name)
            excess -= size
        return deleted

    def _size(self, meta: Path) -> int:
        """0 unless both its name and its contents say that it is our evidence."""
        if not _NAME.fullmatch(meta.name):
            return 0
        pair = sigmf_pair(meta)
        if any(path.is_symlink() or not path.is_file() for path in pair):
            return 0
        try:
            with meta.open("rb") as file:
                notes = json.loads(file.read(META_BYTES))["annotations"]
            ours = any(note.get(f"nrwatch:{MARK}") == meta.stem for note in notes)
            counts = ours and pair[1].resolve() != self._spared
            return sum(path.stat().st_size for path in pair) if counts else 0
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return 0
