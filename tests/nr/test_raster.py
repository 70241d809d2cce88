import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.nr.bands import band_points
from nrwatch.nr.raster import gscn_to_hz, raster_points_hz

LOW_BAND = [n * 1200e3 + m * 50e3 for n in range(1, 2500) for m in (1, 3, 5)]
RASTER = LOW_BAND + [3000e6 + n * 1.44e6 for n in range(14757)]


@pytest.mark.parametrize(
    ("gscn", "khz"),
    [
        (2, 1250),
        (5279, 2112050),
        (7498, 2999050),
        (7499, 3000000),
        (7711, 3305280),
        (7929, 3619200),
    ],
)
def test_known_channels(gscn, khz):
    assert gscn_to_hz(gscn) == khz * 1000
    assert raster_points_hz(khz * 1000, khz * 1000) == [khz * 1000]


@pytest.mark.parametrize("gscn", [1, 22256])
def test_channels_off_the_raster_are_refused(gscn):
    with pytest.raises(InputError):
        gscn_to_hz(gscn)


@pytest.mark.parametrize(
    ("band", "scs_hz", "gscns"),  # the notes of TS 38.104, table 5.4.3.3-1
    [
        ("n34", 15000, (5032, 5043, 5054)),
        ("n38", 15000, (6432, 6443, 6457, 6468, 6479, 6493, 6507, 6518, 6532, 6543)),
        ("n39", 15000, (4707, 4715, 4718, 4729, 4732, 4743, 4747, 4754, 4761, 4768, 4772, 4793)),
        ("n79", 30000, (8475, 8480, 8880, 8884)),
        ("n90", 15000, (6245, 6246, 6717, 6718)),
    ],
)
def test_irregular_bands_are_covered(band, scs_hz, gscns):
    assert {(gscn_to_hz(gscn), scs_hz) for gscn in gscns} <= set(band_points(band))


def test_whole_raster():
    assert raster_points_hz(-1e12, 1e12) == RASTER


@given(st.floats(-1e8, 7.2e9), st.floats(-1e6, 2e8))
def test_any_band(low, width):
    assert raster_points_hz(low, low + width) == [f for f in RASTER if low <= f <= low + width]
