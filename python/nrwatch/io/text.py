"""Samples from CSV and the like, a block of text at a time."""

import csv
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.io.columns import SETTLE
from nrwatch.io.layout import Layout, find_layout, is_blank, number, pythonic, split

MAX_LINE = 1 << 16  # characters; one row that holds all the samples may be of any length
_HEAD = 2 * MAX_LINE
_BLOCK = 1 << 20

_log = logging.getLogger(__name__)


def read_text(
    path: Path, columns: str | None = None, block: int = _BLOCK
) -> Iterator[NDArray[np.complex64]]:
    """The samples as written, unscaled. `block` characters are parsed at a time."""
    # Only titles and names can be other than ASCII, so their encoding doesn't matter.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        try:
            layout = find_layout(_head(file), columns)
            file.seek(0)
            for _ in range(layout.skipped):
                file.readline()
            yield from (_rows if layout.width else _one_row)(file, layout, block)
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from error


def _head(file: TextIO) -> list[str]:
    text = file.read(_HEAD)
    if "\0" in text:
        raise InputError("is not UTF-8 text; save it as that, or give --format if it is raw I/Q")
    lines = text.split("\n")
    if len(text) == _HEAD:
        cut = lines.pop()
        if len(cut) > MAX_LINE:
            lines.append(cut)
    for at, line in enumerate(lines):
        if len(line) > MAX_LINE:
            start = re.match(r".*\d[ij]\)?(?=[,;\s])", line[:1000])
            if start is None:
                raise _too_long(at + 1)
            return [*lines[:at], start[0]]
    return lines


def _too_long(line: int) -> InputError:
    return InputError(
        f"line {line} is longer than {MAX_LINE} characters; "
        "save one sample a row, or one row of complex numbers"
    )


def _rows(file: TextIO, layout: Layout, block: int) -> Iterator[NDArray[np.complex64]]:
    first = layout.skipped + 1
    while text := file.read(block):
        if not text.endswith("\n"):
            text += file.readline(MAX_LINE + 1)
        lines = text.split("\n")
        if max(map(len, lines)) > MAX_LINE:
            raise _too_long(first + next(n for n, s in enumerate(lines) if len(s) > MAX_LINE))
        try:
            values = _plain(text, layout)
        except ValueError:
            values = _line_by_line(lines, first, layout)
        if values[:, len(layout.columns) :].any():
            raise InputError(f"an unnamed third column is not zero throughout; {SETTLE}")
        yield _samples(values[:, : len(layout.columns)])
        first += len(lines) - 1


def _plain(text: str, layout: Layout) -> NDArray[Any]:
    """The wanted columns of regular rows, by NumPy's parser. Raises ValueError for any others."""
    is_complex, delimiter = len(layout.columns) == 1, layout.delimiter
    if is_complex:
        text = pythonic(text)
    if delimiter != ",":
        text = text.replace(",", ".")
    if "#" in text or "%" in text or not text.strip():
        raise ValueError("comments, or no rows")
    wanted = [*layout.columns, *layout.zeros]
    values = np.loadtxt(
        text.split("\n"),
        complex if is_complex else float,
        comments=None,
        delimiter=None if delimiter == " " else delimiter,
        usecols=[*wanted, *layout.others],
        quotechar='"',
        ndmin=2,
    )
    # With `usecols`, NumPy overlooks extra fields, such as two rows run together.
    fields = len(text.split()) if delimiter == " " else text.count(delimiter) + len(values)
    if fields != layout.width * len(values):
        raise ValueError("ragged rows")
    return values[:, : len(wanted)]


def _line_by_line(lines: list[str], first: int, layout: Layout) -> NDArray[Any]:
    """As `_plain`, but passes over empty rows and comments, and names a line that is at fault."""
    wanted, rows = (*layout.columns, *layout.zeros), []
    is_complex = len(layout.columns) == 1
    for at, line in enumerate(lines):
        if is_blank(line):
            continue
        fields = split(pythonic(line), layout.delimiter)
        fits = (
            max(wanted) < len(fields)
            and all(number(extra) is None for extra in fields[layout.width :])
            and all(number(f) is not None for n, f in enumerate(fields) if f and n in layout.others)
        )
        row = [number(fields[n]) for n in wanted] if fits else [None]
        if all(value is not None and (is_complex or not value.imag) for value in row):
            rows.append(row)
        elif at == len(lines) - 1:  # no line end follows it
            _log.warning("line %d is cut mid-sample; reading the samples before it", first + at)
        else:
            raise InputError(f"line {first + at} is not a sample like the others: {line!r:.60}")
    values = np.array(rows, complex).reshape(-1, len(wanted))
    return values if is_complex else values.real


def _one_row(file: TextIO, layout: Layout, block: int) -> Iterator[NDArray[np.complex64]]:
    held, delimiter, line = "", layout.delimiter, layout.skipped + 1
    ended = False
    while not ended:
        more = file.readline(block)
        text, ended = pythonic(held + more), not more or more.endswith("\n")
        # A space is a sure delimiter only when no sign stands beside it.
        cut = len(text) if ended else text.rstrip("+- ").rfind(delimiter) + 1
        text, held = text[:cut], text[cut:]
        if len(held) > MAX_LINE:
            raise _too_long(line)
        fields = split(text.rstrip("\n"), delimiter)
        values = [number(field) for field in fields]
        if not more and values and values[-1] is None:
            _log.warning("line %d is cut mid-sample; reading the samples before the cut", line)
            values.pop()
        if None in values:
            raise InputError(f"line {line}: {fields[values.index(None)]!r:.40} is not a number")
        yield _samples(np.array(values, complex)[:, None])
    while rest := file.readline(MAX_LINE):
        if not is_blank(rest.strip()):
            raise InputError("it has several long rows of samples; save one recording a file")


def _samples(values: NDArray[Any]) -> NDArray[np.complex64]:
    with np.errstate(over="ignore"):  # too large a value becomes infinite, and so a bad sample
        if values.shape[1] == 1:
            return values[:, 0].astype(np.complex64)
        return np.ascontiguousarray(values, np.float32).view(np.complex64)[:, 0]
