"""Reading an event log, or saved --json output, that a crash may have cut anywhere."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nrwatch.errors import InputError
from nrwatch.io.events import FORMAT_VERSION, Record

DAMAGED = "damaged"  # the type of the record that stands for a line which was cut short

_MAX_LINE_BYTES = 1 << 20
_OPENING = b'{"type"'
RUN_TYPES = (
    *("start", "ssb", "heartbeat", "alarm", "update", "incident"),
    *("outage", "clipping", "gap"),
)


def read_log(path: str | os.PathLike[str]) -> Iterator[Record]:
    """A record for each line. Raises InputError for a file that is foreign, empty or newer."""
    ours = False
    for number, line in enumerate(_lines(Path(path)), start=1):
        if not line.strip():
            continue
        record = _parse(line)
        if record is None and (ours or line.startswith(_OPENING)):
            yield {"type": DAMAGED}
            continue
        if record is None or not (ours or record["type"] in (*RUN_TYPES, "summary")):
            raise InputError(f"{path}: is not an nrwatch event log: line {number} is no record")
        if record["type"] in ("start", "summary"):
            _check_version(path, record.get("version"))
        ours = True
        yield record
    if not ours:
        raise InputError(f"{path}: holds no whole record")


@contextmanager
def checked(record: Record, number: int) -> Iterator[None]:
    """Turns a missing or mistyped field, met while `record` is used, into an InputError."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"record {number} of the log is not an nrwatch "
            f"{record.get('type')!r:.40} record: {cause}"
        ) from error


def quantity(value: Any) -> float:
    """A record's number. Raises ValueError for anything else, or one that no run can reach."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e15:
        raise ValueError(f"{value!r:.40} is not a usable number")
    return float(value)


def optional(value: Any) -> float | None:
    return None if value is None else quantity(value)


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while line := file.readline(_MAX_LINE_BYTES):
                if len(line) == _MAX_LINE_BYTES:
                    raise InputError(f"{path}: is not an nrwatch event log: a line is over 1 MiB")
                yield line
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _parse(line: bytes) -> Record | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("type"), str) else None


def _check_version(path: str | os.PathLike[str], version: object) -> None:
    if type(version) is not int:
        raise InputError(f"{path}: is not an nrwatch event log: it gives no format version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {version}, and this nrwatch reads up to "
            f"{FORMAT_VERSION}: upgrade nrwatch"
        )
