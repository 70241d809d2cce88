"""The dataset in memory and on disk."""

import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.training.dataset import (
    Dataset,
    concatenate,
    load_dataset,
    require_trainable,
    save_dataset,
    split,
)


def made(labels, source=None, site="Côte =1", shape=(1, 1096)):
    count = len(labels)
    return Dataset(
        {"magnitude": np.random.default_rng(0).random((count, *shape), np.float32)},
        np.array(labels, np.uint8),
        np.where(labels, 3, np.nan).astype(np.float32),
        np.full(count, site),
        np.array(range(count) if source is None else source, np.int64),
    )


def test_a_file_gives_back_every_column(tmp_path):
    dataset = concatenate([made([0, 1]), made([1], [2**63 - 1], "A")]).select(slice(None, None, -1))
    save_dataset(dataset, tmp_path / "d")
    loaded = load_dataset(tmp_path / "d")
    np.testing.assert_equal(vars(loaded), vars(dataset))


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        (None, "not an nrwatch dataset"),
        ({"version": 2}, "newer"),
        ({"version": 1, "sites": []}, "damaged"),
    ],
)
def test_a_wrong_file_is_refused(description, cause, tmp_path):
    path = tmp_path / "d"
    save_dataset(made([0, 1]), path)
    metadata = description and {"nrwatch.dataset": json.dumps(description)}
    path.write_bytes(safetensors.numpy.save(safetensors.numpy.load(path.read_bytes()), metadata))
    with pytest.raises(InputError, match=cause):
        load_dataset(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        load_dataset(path)


@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(-1, 12)), min_size=1), st.floats(0.05, 0.95)
)
def test_no_source_is_on_both_sides_of_a_split(rows, share):
    train, test = split(made(*zip(*rows, strict=True)), share, seed=1)
    assert set(train.source) & set(test.source) <= {-1}
    both = concatenate([train, test])
    assert sorted(zip(both.labels, both.source, strict=True)) == sorted(rows)


@pytest.mark.parametrize("source", [None, [-1] * 110])
def test_a_split_keeps_the_share_of_the_rare_class(source):
    _, test = split(made([0] * 10 + [1] * 100, source), 0.2, seed=0)
    assert np.bincount(test.labels).tolist() == [2, 20]


def test_what_cannot_be_trained_on_is_named():
    good = made([0, 1] * 4)
    require_trainable(good, "magnitude")
    for cause, dataset in {
        "one class": made([1] * 9),
        "too few rows": made([0, 1, 1, 1, 1]),
        "shape": made([0, 1] * 4, shape=(1, 1000)),
        "not finite": replace(good, rows={"magnitude": good.input("magnitude") * np.nan}),
        "no magnitude rows": replace(good, rows={}),
    }.items():
        with pytest.raises(InputError, match=cause):
            require_trainable(dataset, "magnitude")
