"""The event log: JSON Lines that are only ever added to."""

import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from nrwatch.errors import InputError
from nrwatch.io.events import Record, write_records

_OPENING = b'{"type":'


class EventLog:
    """The file is opened for each write, so it can be rotated by renaming it, with no signal."""

    def __init__(self, path: Path, start: Record, tell: Callable[[str], None]) -> None:
        """Writes `start`, which also heads each new file. `tell` hears of later failures."""
        self.failed = 0  # records
        self._path, self._start, self._tell = path, start, tell
        self._failing = False
        try:
            check_log(path)
            self._append([start])
        except OSError as error:
            raise InputError(f"cannot write the log {path}: {error.strerror}") from error

    def write(self, records: Sequence[Record]) -> None:
        """A full disk must not stop the alarms that go by other ways, so this does not raise."""
        try:
            self._append(records)
        except OSError as error:
            self.failed += len(records)
            if not self._failing:
                self._tell(f"cannot write the log {self._path}: {error.strerror}")
            self._failing = True
        else:
            if self._failing:
                self._tell(f"the log is being written again; {self.failed} records were lost")
            self._failing = False

    def _append(self, records: Sequence[Record]) -> None:
        text = io.StringIO()
        with self._path.open("a+b") as file:
            if not end_line(file) and records[0] is not self._start:
                records = [self._start, *records]
            write_records(text, records)
            file.write(text.getvalue().encode())


def end_line(file: BinaryIO) -> int:
    """End a line that a crash cut, or it would take the next one with it. Returns the old size."""
    size = file.seek(0, os.SEEK_END)
    if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
        file.write(b"\n")
    return size


def check_log(path: Path) -> None:
    """Raise InputError if adding records to what is at `path` would spoil it."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"cannot write the log {path}: it is not a regular file")
    with path.open("rb") as file:
        if not _OPENING.startswith(file.read(len(_OPENING)).partition(b"\n")[0]):
            raise InputError(f"{path} is not an event log, so nothing will be added to it")
