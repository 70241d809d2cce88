"""The twelve sites, and the rows that they give."""

from dataclasses import replace

import numpy as np
import pytest

from nrwatch.errors import InputError
from nrwatch.training.dataset import split
from nrwatch.training.sites import (
    DEFAULT_SITES,
    load_sites,
    reinjected,
    site_dataset,
    site_test_set,
)

SITE = replace(load_sites()[1], jammed=30, clean=10)


@pytest.fixture(scope="module")
def dataset():
    return site_dataset(SITE, 0)


def test_the_sites_have_the_counts_and_conditions_of_table_1():
    sites = load_sites()
    assert [s.jammed for s in sites] == [793, 518, 933, 998, 839, 945, 771, 886, 719, 799, 638, 937]
    assert [s.clean for s in sites] == [33, 26, 32, 40, 38, 44, 34, 37, 30, 34, 27, 41]
    for site in sites:
        assert 8 <= site.snr_db <= 30
        assert (site.conditions.split(", ")[1] == "LOS") == (site.profile in ("TDL-D", "TDL-E"))


def test_a_row_holds_the_power_that_its_sjr_says(dataset):
    assert np.bincount(dataset.labels).tolist() == [10, 30]
    power = np.square(dataset.input("magnitude")).mean(axis=(1, 2))
    jammed = dataset.labels == 1
    # 830 of the 960 elements hold the cell, and a row is 256 subcarriers wide.
    expected = 1e-6 * (830 / 4 + 256 * 10 ** (-dataset.sjr_db[jammed] / 10))
    assert np.median(power[jammed] / expected) == pytest.approx(1, abs=0.2)
    assert np.isnan(dataset.sjr_db[~jammed]).all()


def test_held_out_rows_share_no_source_with_what_is_trained_on(dataset):
    train, held = split(dataset, 0.2, 0)
    fresh, more = site_test_set(SITE, 0, 6), reinjected(SITE, 0, train, 12)
    assert np.bincount(fresh.labels).tolist() == [6, 6]
    assert np.bincount(more.labels).tolist() == [12, 12]
    assert not set(fresh.source) & set(dataset.source)
    assert not set(more.source) & set(held.source)
    assert set(more.source) == set(train.source[train.labels == 0])
    assert len(np.unique(more.input("residual")[more.labels == 1], axis=0)) == 12
    with pytest.raises(InputError, match="not from Legget"):
        reinjected(SITE, 0, fresh, 2)


@pytest.mark.parametrize(
    "change", [("TDL-C", "TDL-Z"), ("snr_db", "snr"), ("number: 2,", "number: 1,"), ("{", "[")]
)
def test_a_bad_description_is_refused(change, tmp_path):
    (tmp_path / "s.yaml").write_text(DEFAULT_SITES.read_text().replace(*change))
    with pytest.raises(InputError, match=r"s\.yaml"):
        load_sites(tmp_path / "s.yaml")
