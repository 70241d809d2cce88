import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.cli.options import hertz


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("15.36e6", 15_360_000),
        ("15.36M", 15_360_000),
        ("632.55MHz", 632_550_000),
        ("3.5 GHz", 3_500_000_000),
        ("-150k", -150_000),
        ("50Hz", 50),
    ],
)
def test_hertz_reads_the_usual_spellings(text, value):
    assert hertz(text) == value


@pytest.mark.parametrize("text", ["", "M", "fast", "nan", "inf", "1e999", "15m", "1MM", "1\n2"])
def test_hertz_refuses_the_rest(text):
    with pytest.raises(ValueError):
        hertz(text)


@given(st.integers(0, 10**11))
def test_a_prefix_costs_no_precision(value):
    assert hertz(f"{value // 10**6}.{value % 10**6:06}M") == value
