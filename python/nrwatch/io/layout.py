"""How a text file of samples is laid out, judged from its first lines."""

import csv
import logging
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from nrwatch.errors import InputError
from nrwatch.io.columns import SETTLE, check_unnamed, chosen, named_pair, words

_AXES = {"", "t", "n", "time", "timestamp", "index", "idx", "sample", "unnamed"}
_IMAGINARY = re.compile(r"[\d.fn][ij]\b", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_SMALL_WHOLE = re.compile(r"[-+]?\d{1,3}")
_VOTERS = 200  # lines

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str  # a space stands for any run of spaces
    skipped: int = 0  # lines above the samples
    width: int = 0  # fields in a row; 0 when all the samples are in one row
    columns: tuple[int, ...] = (0,)  # I and Q, or one complex column
    zeros: tuple[int, ...] = ()  # unnamed columns, which may be left out only while they are zero
    others: tuple[int, ...] = ()  # unused columns of numbers: a word there marks a row of totals


def split(line: str, delimiter: str) -> list[str]:
    """The fields of a line, less any empty ones at its end."""
    fields = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
    while fields and not fields[-1].strip():
        fields.pop()
    return [field.strip() for field in fields]


def pythonic(text: str) -> str:
    """Complex numbers as MATLAB and others write them, in the form that Python and NumPy read."""
    text = text.lower().replace("i", "j").replace("jnf", "inf").replace("+-", "-")
    text = text.replace("\N{MINUS SIGN}", "-")
    return text.replace(" + ", "+").replace(" - ", "-")


def number(field: str) -> complex | None:
    # Python would read a bare "i", and a spreadsheet's negative "(5)" as positive.
    if field in (*"ijIJ",) or (field.startswith("(") and not _IMAGINARY.search(field)):
        return None
    try:
        return complex(pythonic(field).replace(",", "."))
    except ValueError:
        return None


def is_blank(line: str) -> bool:
    """Whether a line is empty, a spreadsheet's empty row, or a comment."""
    return line.lstrip(' \t,;|"')[:1] in ("", "#", "%")


def find_layout(lines: list[str], columns: str | None) -> Layout:
    """`lines` are the first of the file, and `columns` is what --columns says."""
    lines = [line.replace(" + ", "+").replace(" - ", "-") for line in lines]
    body = [at for at, line in enumerate(lines) if not is_blank(line)]
    if not body:
        raise InputError("the file is empty: it holds no whole sample")
    voters = [lines[at] for at in body[len(body) // 2 :][-_VOTERS:]]
    delimiter = _delimiter(voters)
    rows = {at: split(lines[at], delimiter) for at in body}
    shapes = Counter(_shape(split(line, delimiter)) for line in voters[::-1])
    shape = shapes.most_common(1)[0][0]
    if not any(shape):
        raise InputError("found no rows of numbers")
    first = next(at for at in body if _shape(rows[at]) == shape)
    if sum(bool(_IMAGINARY.search(field)) for field in rows[first]) > 1 and first == body[-1]:
        if columns:
            raise InputError("--columns doesn't apply: the samples are in one row")
        return Layout(delimiter, first)

    names, first = _header(lines, rows, first, delimiter, len(shape))
    data = [rows[at] for at in body if at >= first and _shape(rows[at]) == shape]
    layout = Layout(delimiter, first, len(shape))
    if columns:
        layout = replace(layout, columns=chosen(columns, names or [""] * len(shape)))
    else:
        layout = _choose(layout, names, data, shape)
    _check_grouping([row[at] for row in data for at in layout.columns])
    used = (*layout.columns, *layout.zeros)
    return replace(
        layout, others=tuple(n for n, is_number in enumerate(shape) if is_number and n not in used)
    )


def _delimiter(lines: list[str]) -> str:
    # Commas come late, as they may be decimal marks.
    bare = [re.sub('"[^"]*"', "0", line).strip() for line in lines]
    for each in ";\t|":
        if 2 * sum(each in line for line in bare) >= len(bare):
            return each
    spaced = sum(bool(re.search(r"[\dij)] +[-+(\d.]", line)) for line in bare)
    dated = any(":" in line for line in bare)
    return " " if 2 * spaced >= len(bare) and not dated else ","


def _shape(fields: list[str]) -> tuple[bool, ...]:
    return tuple(number(field) is not None for field in fields)


def _header(
    lines: list[str], rows: dict[int, list[str]], first: int, delimiter: str, width: int
) -> tuple[list[str] | None, int]:
    """The columns' names, if they have any, and the line on which the samples start."""
    later = [at for at in rows if at > first]
    if later and rows[first] == [str(n) for n in range(width)]:  # pandas' names, or a sample
        if any(re.search(r"[.j]", field) for field in rows[later[0]]):
            return None, later[0]
        _log.warning("line %d is read as a sample; delete it if it is a header", first + 1)
    above = {at: split(lines[at].lstrip("#% "), delimiter) for at in range(first)}
    above = {at: names for at, names in above.items() if names}
    fitting = [at for at in reversed(above) if len(above[at]) == width]
    named = next((at for at in fitting if named_pair(above[at])), None)
    if named is not None:
        # A damaged first row must be reported, not taken for a line of units.
        rest = (at for at in rows if at > named and any(_shape(rows[at])))
        return above[named], next(rest, first)
    if not above:
        return None, first
    nearest = max(above)
    if nearest in fitting:
        return above[nearest], first
    for other in ",; \t":  # np.savetxt leaves the header's delimiter to its caller
        names = split(lines[nearest].lstrip("#% "), other)
        if len(names) == width and named_pair(names):
            return names, first
    if named_pair(above[nearest]) or (nearest in rows and all(_shape(above[nearest]))):
        raise InputError(f"line {nearest + 1} doesn't have the {width} fields of the rows below")
    return None, first


def _choose(
    layout: Layout, names: list[str] | None, data: list[list[str]], numeric: tuple[bool, ...]
) -> Layout:
    if names and (pair := named_pair(names)):
        return replace(layout, columns=pair)
    if names and any(_shape(names)) and names[1:] != [str(n) for n in range(len(names) - 1)]:
        raise InputError(
            f"{','.join(names)!r:.60} is neither a header nor a sample; "
            "mend it, or give --columns to read the rows below it"
        )
    places = [at for at in range(layout.width) if numeric[at]]
    imaginary = [at for at in places if any(_IMAGINARY.search(row[at]) for row in data)]
    if len(imaginary) > 1:
        raise InputError(f"it has {len(imaginary)} complex columns; choose one, as in --columns 1")
    if imaginary:
        return replace(layout, columns=(imaginary[0],))
    if names:
        labels = [name for name in names if not name.isdigit()]
        if any((words(label) or [""])[0] not in _AXES for label in labels):
            raise InputError(f"the header {','.join(names)!r:.60} names no I and Q; {SETTLE}")
        places = [at for at in places if names[at].isdigit()]
    if not places:
        raise InputError(f"no column is named I or Q; {SETTLE}")
    values = np.array([[number(row[at]) for at in places] for row in data], complex).real
    if len(places) == 1:
        if values.any():
            raise InputError(
                "one column of real numbers is not I/Q: save I and Q side by side, "
                "or give --columns if complex values come later"
            )
        return replace(layout, columns=(places[0],))
    if values[:, 2:].any():
        raise InputError(f"it has {len(places)} unnamed columns of numbers; {SETTLE}")
    if layout.delimiter == "," and _is_fraction([row[places[1]] for row in data]):
        raise InputError(f"it looks like one real column with decimal commas; {SETTLE}")
    check_unnamed(values[:, :2])
    return replace(layout, columns=tuple(places[:2]), zeros=tuple(places[2:]))


def _is_fraction(fields: list[str]) -> bool:
    return all(map(str.isdigit, fields)) and any(f[0] == "0" and f.strip("0") for f in fields)


def _check_grouping(fields: list[str]) -> None:
    """Refuse 1.234 beside 567 when nothing shows whether it is a thousand or about one."""
    grouped = [field for field in fields if not _SMALL_WHOLE.fullmatch(field)]
    if 0 < len(grouped) < len(fields) and all(map(_GROUPED.fullmatch, grouped)):
        raise InputError(
            f"{grouped[0]} may have a thousands separator; save the numbers without grouping"
        )
