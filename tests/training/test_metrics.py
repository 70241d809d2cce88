import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from nrwatch.training.metrics import classification_metrics, summarize, wilson_interval


def test_a_worked_example():
    labels, scores = [1] * 5 + [0] * 4, [1, 2, 3, 0, -1, 4, -1, -2, -3]
    assert classification_metrics(labels, scores) == pytest.approx(
        {"accuracy": 6 / 9, "precision": 0.75, "recall": 0.6, "f1": 2 / 3, "far": 0.25, "mdr": 0.4}
    )
    summary = summarize(labels, scores)
    assert all(low < summary[name] < high for name, (low, high) in summary["intervals"].items())


def test_with_no_jammed_rows_there_is_no_miss_rate():
    summary = summarize([0, 0], [-1, 1])
    assert (summary["far"], summary["mdr"], summary["intervals"]["mdr"]) == (0.5, None, (0, 1))


@given(st.integers(0, 500), st.integers(1, 500))
def test_wilson_intervals_are_scipys(successes, more):
    for k in (successes, successes + more):
        expected = binomtest(k, successes + more).proportion_ci(method="wilson")
        assert wilson_interval(k, successes + more) == pytest.approx(tuple(expected), abs=1e-6)
