"""Each site's training rows and balanced test set, for a comparison over a fleet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nrwatch.errors import InputError
from nrwatch.training.dataset import (
    GENERATED,
    Dataset,
    concatenate,
    load_dataset,
    require_trainable,
    split,
)
from nrwatch.training.recipe import by_site
from nrwatch.training.sites import Site, site_dataset, site_seed, site_test_set

TEST_SHARE = 0.2


@dataclass(frozen=True)
class Recorded:
    """A site that the user has datasets of."""

    name: str
    train: Dataset
    test: Dataset


def simulate(
    site: Site, seed: int, test_per_class: int, inputs: Sequence[str]
) -> tuple[Dataset, Dataset]:
    """(train, test): Table I's rows, and those of another visit."""
    own = site_seed(seed, site)
    return site_dataset(site, own, inputs), site_test_set(site, own, test_per_class, inputs)


def recorded_sites(
    paths: Sequence[Path], test_paths: Sequence[Path], inputs: Sequence[str], seed: int
) -> list[Recorded]:
    """The datasets' rows by site. With no `test_paths`, a fifth of each site is held out."""
    train = _by_site(paths)
    if test_paths:
        test = _by_site(test_paths)
        if odd := sorted(train.keys() ^ test.keys()):
            raise InputError(f"the site {odd[0]!r} needs both a dataset and a test dataset")
        pairs = {name: (train[name], test[name]) for name in train}
    else:
        pairs = {name: split(rows, TEST_SHARE, seed) for name, rows in train.items()}
    for name, pair in pairs.items():
        for use, rows in zip(("training", "testing"), pair, strict=True):
            try:
                for input in inputs:
                    require_trainable(rows, input)
            except InputError as error:
                raise InputError(f"for {use} at {name!r}, {error}") from error
    sources = np.concatenate([np.unique(rows.source) for pair in pairs.values() for rows in pair])
    if len(np.unique(sources)) < len(sources):
        raise InputError("an SSB is in two sites, or in both a dataset and a test dataset")
    return [Recorded(name, rows, _balanced(held, seed)) for name, (rows, held) in pairs.items()]


def _by_site(paths: Sequence[Path]) -> dict[str, Dataset]:
    whole = concatenate(load_dataset(path) for path in paths)
    if (whole.source == GENERATED).any():
        raise InputError("generated rows may have learnt from any site: give datasets without them")
    return by_site(whole)


def _balanced(dataset: Dataset, seed: int) -> Dataset:
    """Drops rows of the larger class: repeats would make the intervals too narrow."""
    rng = np.random.default_rng(seed)
    classes = [rng.permutation(np.flatnonzero(dataset.labels == label)) for label in (0, 1)]
    count = min(map(len, classes))
    return dataset.select(np.concatenate([rows[:count] for rows in classes]))
