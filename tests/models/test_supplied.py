"""The supplied model, on sites that it never met, made by the receiver and baseline of today."""

import numpy as np
import pytest

from nrwatch.models.classes import CLASSES
from nrwatch.models.files import load_model
from nrwatch.training.default_model import sharpness
from nrwatch.training.default_rows import site_rows

UNSEEN = range(10**6, 10**6 + 16)


@pytest.fixture(scope="module")
def rows():
    return np.concatenate([site_rows(number) for number in UNSEEN])


@pytest.fixture(scope="module")
def chances(rows):
    model = load_model()
    assert model.classes == CLASSES
    return model.classify(rows["row"].astype(np.float32))


def test_a_site_gives_the_same_rows_every_time(rows):
    assert site_rows(UNSEEN[0]).tobytes() == rows[rows["site"] == UNSEEN[0]].tobytes()


def test_every_cause_is_as_common_and_clean_three_times_so(rows):
    clean, *others = np.bincount(rows["cause"])
    np.testing.assert_allclose(others, clean / 3, rtol=0.05)


@pytest.mark.parametrize("name", CLASSES)
def test_a_plain_cause_is_named_from_a_few_ssbs(rows, chances, name):
    label = CLASSES.index(name)
    plain = chances[(rows["label"] == label) & ~(rows["level_db"] < 3)]
    summed = plain[: len(plain) // 5 * 5].reshape(-1, 5, len(CLASSES)).sum(axis=1)
    assert (summed.argmax(axis=1) == label).mean() > 0.8


def test_the_probabilities_are_calibrated(rows, chances):
    assert sharpness(chances, rows["label"]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("flat", ["clean", "barrage"])
def test_flat_noise_gathers_no_evidence_of_a_shape(rows, chances, flat):
    columns = [CLASSES.index("clean"), CLASSES.index("barrage")]
    ours = chances[rows["label"] == CLASSES.index(flat)]
    ratios = np.delete(ours, columns, axis=1) - np.logaddexp(*ours[:, columns].T)[:, None]
    assert ratios.mean(axis=0).max() < -1
