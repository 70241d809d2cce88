"""Labelled SSBs as rows for a network, and the file that holds them (docs/datasets.md)."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write
from nrwatch.stored import read_stored

VERSION = 1
MIN_ROWS_PER_CLASS = 4
GENERATED = -1  # the source of a row that no receiver saw
DEFAULT_INPUTS = ("magnitude", "residual")
MAX_SITE_NAME = 1024  # characters; every row holds a copy
_LARGEST = 1e12  # in a row; training squares it
_KEY = "nrwatch.dataset"


@dataclass(frozen=True, eq=False)
class Dataset:
    """n SSBs, each as a row of every input."""

    rows: dict[str, NDArray[np.float32]]  # (n, planes, length), by the input's name
    labels: NDArray[np.uint8]  # 1 is jammed
    sjr_db: NDArray[np.float32]  # NaN where clean or unknown
    site: NDArray[np.str_]
    source: NDArray[np.int64]  # names the received SSB, before anything was added to it

    def __post_init__(self) -> None:
        columns = (self.labels, self.sjr_db, self.site, self.source)
        if any(column.shape != (self.labels.size,) for column in columns) or any(
            rows.shape[:1] != self.labels.shape for rows in self.rows.values()
        ):
            raise InputError("the dataset's columns differ in length")
        if not np.isin(self.labels, (0, 1)).all():
            raise InputError("a dataset's labels must be 0 (clean) or 1 (jammed)")

    def __len__(self) -> int:
        return len(self.labels)

    def select(self, which: NDArray[Any] | list[int] | slice) -> "Dataset":
        """The rows at these indices, or under this mask."""
        return Dataset(
            {name: rows[which] for name, rows in self.rows.items()},
            self.labels[which],
            self.sjr_db[which],
            self.site[which],
            self.source[which],
        )

    def input(self, name: str) -> NDArray[np.float32]:
        if name not in self.rows:
            raise InputError(f"the dataset has no {name} rows, only: {', '.join(self.rows)}")
        return self.rows[name]


def concatenate(datasets: Iterable[Dataset]) -> Dataset:
    """One after another, with the inputs that all of them have."""
    parts = list(datasets)
    if not parts:
        raise InputError("there are no datasets to join")
    names = [name for name in parts[0].rows if all(name in part.rows for part in parts)]
    if not names:
        raise InputError("the datasets have no input in common")
    for name in names:
        if len({part.rows[name].shape[1:] for part in parts}) > 1:
            raise InputError(f"the datasets' {name} rows differ in shape")
    return Dataset(
        {name: np.concatenate([part.rows[name] for part in parts]) for name in names},
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.sjr_db for part in parts]),
        np.concatenate([part.site for part in parts]),
        np.concatenate([part.source for part in parts]),
    )


def split(dataset: Dataset, test_share: float, seed: int) -> tuple[Dataset, Dataset]:
    """(train, test), with all the rows of one source on one side.

    Sources that are clean, jammed or both are each shared out on their own, and any of those
    kinds with two sources or more is on both sides. Each generated row is its own source.
    """
    if not 0 < test_share < 1:
        raise InputError(f"the test share must be between 0 and 1, not {test_share}")
    own = -1 - np.arange(len(dataset))
    _, group = np.unique(np.where(dataset.source < 0, own, dataset.source), return_inverse=True)
    kinds = np.zeros(group.max(initial=-1) + 1, np.uint8)
    np.bitwise_or.at(kinds, group, dataset.labels.astype(np.uint8) + 1)
    rng = np.random.default_rng(seed)
    held = np.zeros(len(kinds), bool)
    for kind in np.unique(kinds):
        members = rng.permutation(np.flatnonzero(kinds == kind))
        held[members[: min(max(round(test_share * len(members)), 1), len(members) - 1)]] = True
    return dataset.select(~held[group]), dataset.select(held[group])


def require_trainable(dataset: Dataset, input: str) -> None:
    """Raise InputError unless a two-class model can be fitted to these rows."""
    if input not in INPUTS:
        raise InputError(f"unknown input {input!r}; choose from {', '.join(INPUTS)}")
    rows, wanted = dataset.input(input), (INPUTS[input].planes, INPUTS[input].length)
    if rows.shape[1:] != wanted:
        raise InputError(f"the dataset's {input} rows have shape {rows.shape[1:]}, not {wanted}")
    jammed = int(dataset.labels.sum())
    clean = len(dataset) - jammed
    if len(dataset) and not (jammed and clean):
        only = "jammed" if jammed else "clean"
        raise InputError(f"the dataset has one class: all its {len(dataset)} rows are {only}")
    if min(clean, jammed) < MIN_ROWS_PER_CLASS:
        raise InputError(
            f"the dataset has too few rows: {clean} clean and {jammed} jammed, "
            f"where each class needs {MIN_ROWS_PER_CLASS}"
        )
    if not (rows.min() > -_LARGEST and rows.max() < _LARGEST):
        raise InputError(f"some of the dataset's {input} rows are not finite, or absurdly large")


def save_dataset(dataset: Dataset, path: Path | str) -> None:
    """Write the file whole, or leave what was there."""
    sites, site = np.unique(dataset.site, return_inverse=True)
    _check_sites(sites)
    tensors: dict[str, NDArray[Any]] = {
        **{f"rows.{name}": np.ascontiguousarray(r, np.float32) for name, r in dataset.rows.items()},
        "labels": np.ascontiguousarray(dataset.labels, np.uint8),
        "sjr_db": np.ascontiguousarray(dataset.sjr_db, np.float32),
        "site": site.astype(np.uint32),
        "source": np.ascontiguousarray(dataset.source, np.int64),
    }
    description = json.dumps({"version": VERSION, "sites": sites.tolist()})
    with atomic_write(path) as file:
        file.write(safetensors.numpy.save(tensors, {_KEY: description}))


def load_dataset(path: Path | str) -> Dataset:
    description, tensors = read_stored(path, "dataset", _KEY, VERSION, "np", math.inf)
    try:
        _check_sites(description["sites"])
        return Dataset(
            {
                name.removeprefix("rows."): rows.astype(np.float32, copy=False)
                for name, rows in sorted(tensors.items())
                if name.startswith("rows.")
            },
            tensors["labels"].astype(np.uint8, casting="safe"),
            tensors["sjr_db"].astype(np.float32),
            np.array(description["sites"], np.str_)[tensors["site"]],
            tensors["source"].astype(np.int64, casting="safe"),
        )
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: its columns and description disagree") from error


def _check_sites(names: Iterable[str]) -> None:
    if any(len(name) > MAX_SITE_NAME for name in names):
        raise InputError(f"a site's name is over the limit of {MAX_SITE_NAME} characters")
