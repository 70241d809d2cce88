import numpy as np
import pytest

from nrwatch.errors import InputError
from nrwatch.nr.numerology import HALF_FRAME_S, default_l_max, first_symbols, symbol_start_s


@pytest.mark.parametrize(
    ("case", "symbols"),
    [
        ("A", (2, 8, 16, 22, 30, 36, 44, 50)),
        ("B", (4, 8, 16, 20, 32, 36, 44, 48)),
        ("C", (2, 8, 16, 22, 30, 36, 44, 50)),
    ],
)
def test_candidate_symbols(case, symbols):
    assert first_symbols(case, 8) == symbols
    assert first_symbols(case, 4) == symbols[:4]


@pytest.mark.parametrize(("case", "l_max"), [("D", 8), ("A", 64)])
def test_fr2_patterns_are_refused(case, l_max):
    with pytest.raises(InputError):
        first_symbols(case, l_max)


@pytest.mark.parametrize(
    ("scs_hz", "half_millisecond"), [(15000, [2208] + 6 * [2192]), (30000, [1112] + 13 * [1096])]
)
def test_symbol_lengths_at_30_72_msps(scs_hz, half_millisecond):
    lengths = 10 * half_millisecond
    starts = np.array([symbol_start_s(scs_hz, n) for n in range(len(lengths) + 1)])
    np.testing.assert_allclose(np.diff(starts) * 30.72e6, lengths)
    assert (starts[0], starts[-1]) == (0, pytest.approx(HALF_FRAME_S))


@pytest.mark.parametrize(
    ("scs_hz", "frequency_hz", "l_max"),
    [
        (15000, None, 4),
        (30000, None, 8),
        (15000, 2140e6, 4),  # n1
        (30000, 880e6, 4),  # n5
        (15000, 3000e6, 4),  # case A has eight only above 3 GHz
        (15000, 3000.1e6, 8),
        (30000, 1475e6, 4),  # n50: unpaired, but below 1.88 GHz
        (30000, 1879.9e6, 4),
        (30000, 1880e6, 8),  # n39: "equal to or larger than 1.88 GHz"
        (30000, 1960e6, 4),  # n2 and n25: case B, as in every band that lists only 15 kHz
        (30000, 2000e6, 4),  # n70
        (30000, 2017e6, 8),  # n34
        (30000, 2350e6, 8),  # n40
        (30000, 2150e6, 4),  # n66
        (30000, 2593e6, 8),  # n41
        (30000, 3500e6, 8),  # n78
    ],
)
def test_default_l_max(scs_hz, frequency_hz, l_max):
    assert default_l_max(scs_hz, frequency_hz) == l_max


def test_case_b_has_four_candidates_up_to_3_ghz():
    assert [default_l_max(30_000, hz, "B") for hz in (2.6e9, 3e9, 3.5e9)] == [4, 4, 8]
