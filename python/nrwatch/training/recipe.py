"""From a user's dataset to a detector: hold out, balance, train, calibrate."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.models.files import Model
from nrwatch.models.tail import MIN_SCORES, Tail
from nrwatch.training.autoencoder import History, Preset, train_classifier
from nrwatch.training.dataset import GENERATED, Dataset, concatenate, require_trainable, split


@dataclass(frozen=True)
class Trained:
    model: Model
    history: History
    held_out: Dataset
    scores: NDArray[np.float32]  # of the held-out rows


def hold_out(dataset: Dataset, test_share: float, seed: int) -> tuple[Dataset, Dataset]:
    """(train, test) by source. Generated rows say nothing of real air, so all of them train."""
    generated = dataset.source == GENERATED
    if generated.all():
        raise InputError("every row is generated: add the dataset that they were made from")
    train, test = split(dataset.select(~generated), test_share, seed)
    return concatenate([train, dataset.select(generated)]), test


def oversample(dataset: Dataset, seed: int | None = None, per_class: int | None = None) -> Dataset:
    """Repeat each class's rows in turn until it has `per_class`, or as many as the larger class.

    With a `seed`, the smaller class is shuffled first, so that no part of it is favoured.
    """
    classes = [np.flatnonzero(dataset.labels == label) for label in (0, 1)]
    few, many = sorted(classes, key=len)
    if seed is not None:
        classes = [many, np.random.default_rng(seed).permutation(few)]
    count = len(many) if per_class is None else per_class
    return dataset.select(np.concatenate([np.resize(rows, count) for rows in classes]))


def by_site(dataset: Dataset) -> dict[str, Dataset]:
    """Each site's rows, in their order, under names in alphabetical order."""
    names, counts = np.unique(dataset.site, return_counts=True)
    groups = np.split(np.argsort(dataset.site, kind="stable"), np.cumsum(counts))
    return {str(name): dataset.select(rows) for name, rows in zip(names, groups, strict=False)}


def level_sites(dataset: Dataset, seed: int) -> Dataset:
    """Level the classes within each site, so that knowing the site says nothing of the label.

    Sites with one class, and generated rows, can only be levelled with the whole.
    """
    if len(np.unique(dataset.site)) > 1 and not (dataset.source == GENERATED).any():
        sites = by_site(dataset).values()
        dataset = concatenate(oversample(s, seed) if np.ptp(s.labels) else s for s in sites)
    return oversample(dataset, seed)


def train_detector(
    dataset: Dataset,
    input: str,
    preset: Preset,
    seed: int = 0,
    test_share: float = 0.2,
    balance: bool = True,
    device: str | None = None,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> Trained:
    """What `nrwatch train-autoencoder` does. Only the threshold is fitted to held-out rows."""
    require_trainable(dataset, input)
    train, test = hold_out(replace(dataset, rows={input: dataset.input(input)}), test_share, seed)
    try:
        require_trainable(train, input)
    except InputError as error:
        raise InputError(f"with {len(test)} rows held out, {error}") from error
    if balance:
        train = level_sites(train, seed)
    model, history = train_classifier(train, input, preset, seed, device, checkpoint, progress)
    scores = model.score(test.input(input))
    if len(clean := scores[test.labels == 0]) >= MIN_SCORES:
        model = replace(model, tail=Tail.fit(clean))
    return Trained(model, history, test, scores)
