"""Which columns of a table or an array hold I and Q."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError

SETTLE = "if it holds I/Q, name the columns, as in --columns 1,2"
_I = {"i", "re", "real", "inphase"}
_Q = {"q", "im", "imag", "imaginary", "quadrature", "quad"}
_FILLER = {"part", "data", "sample", "samples", "value", "component", "channel", "ch", "rx", "iq"}
_ENOUGH_ROWS = 32  # noise doesn't rise this many times in a row


def named_pair(names: Sequence[str]) -> tuple[int, int] | None:
    """The places of I and Q among names such as "Real part" or "q_data (V)", if each has one."""
    stems = ["".join(w for w in words(name) if w not in _FILLER) for name in names]
    i, q = ([at for at, stem in enumerate(stems) if stem in known] for known in (_I, _Q))
    return (i[0], q[0]) if len(i) == len(q) == 1 else None


def words(name: str) -> list[str]:
    """The words of a name, in lower case and without its unit."""
    return re.findall("[a-z]+", re.split(r"[(\[]", name.lower())[0])


def chosen(columns: str, names: Sequence[str]) -> tuple[int, ...]:
    """The places that --columns gives: I and Q, or one complex column, by number or name."""
    known = [name.strip().lower() for name in names]
    places = []
    for each in (part.strip().lower() for part in columns.split(",")):
        if re.fullmatch("[0-9]{1,6}", each) and 1 <= int(each) <= len(known):
            places.append(int(each) - 1)
        elif each and known.count(each) == 1:
            places.append(known.index(each))
        else:
            raise InputError(f"--columns: no single column is {each!r}; use 1 to {len(known)}")
    if len(places) > 2 or len(set(places)) < len(places):
        raise InputError("--columns takes I and Q, as in 2,3, or one complex column")
    return tuple(places)


def check_unnamed(pair: NDArray[Any]) -> None:
    """Refuse two unnamed columns, shape (rows, 2), that are plainly something other than I/Q."""
    first, second = pair[np.isfinite(pair).all(axis=1)].astype(float).T
    if len(first) < _ENOUGH_ROWS:
        return
    for column in (first, second):
        falls, rises = (column[1:] < column[:-1]).sum(), (column[1:] > column[:-1]).sum()
        if not min(falls, rises) and max(falls, rises) >= _ENOUGH_ROWS - 1:
            raise InputError(
                f"one column runs one way, like the axis of a spectrum or a waveform; {SETTLE}"
            )
    if first.any() and (not second.any() or np.array_equal(first, second)):
        raise InputError(f"the signal is real-valued: Q is zero or a copy of I; {SETTLE}")
    reach = np.array([-second.min(), second.max()])
    if first.min() >= 0 and any((abs(reach / turn - 0.98) < 0.021).all() for turn in (np.pi, 180)):
        raise InputError(f"the columns look like magnitude and phase; {SETTLE}")
