"""Bands, channel numbers, how a USRP would be set up, and why no cell was found."""

from unittest.mock import create_autospec

import numpy as np
import pytest

from nrwatch.blocks.radios import set_up_usrp
from nrwatch.cli.survey import steps
from nrwatch.errors import InputError
from nrwatch.io.live import LiveSource
from nrwatch.nr.bands import band_points
from nrwatch.nr.raster import arfcn_to_hz
from nrwatch.receiver import SearchConfig
from nrwatch.receiver.meter import likely_cause, measure

NOISE = np.random.default_rng(0).standard_normal(8192, np.float32)


@pytest.mark.parametrize(
    ("band", "low_mhz", "high_mhz"),  # the downlinks of TS 38.104, table 5.2-1
    [("n1", 2110, 2170), ("n41", 2496, 2690), ("n71", 617, 652), ("n78", 3300, 3800)],
)
def test_a_survey_covers_the_band_once(band, low_mhz, high_mhz):
    points = band_points(band)
    assert 0 < points[0][0] / 1e6 - low_mhz < 7
    assert 0 < high_mhz - points[-1][0] / 1e6 < 7
    plan = steps(points, 15.36e6)
    assert tuple(point for _, part in plan for point in part) == points
    assert all(abs(f - c) + 120 * scs < 0.401 * 15.36e6 for c, part in plan for f, scs in part)


def test_channel_numbers():
    assert [arfcn_to_hz(n) for n in (123400, 620000)] == [617e6, 3300e6]


@pytest.fixture
def block():
    """Making the real block would search for a device, so only its class is used."""
    uhd = pytest.importorskip("gnuradio.uhd")
    block = create_autospec(uhd.usrp_source, instance=True)
    block.get_samp_rate.return_value, block.get_center_freq.return_value = 23.04e6, 3.5e9 + 0.2
    block.get_gain_range.return_value = uhd.meta_range_t(0, 76, 1)
    return block


def test_a_usrp_s_gain_is_mid_range_by_default_and_never_clipped(block):
    with pytest.raises(InputError, match="from 0 to 76 dB"):
        set_up_usrp(block, LiveSource("uhd:type=b200", 23.04e6, 3.5e9, 77))
    set_up_usrp(block, LiveSource("uhd:type=b200", 23.04e6, 3.5e9))
    block.set_gain.assert_called_once_with(38, 0)


def test_how_a_usrp_is_set_up(block):
    set_up_usrp(block, LiveSource("uhd:type=b200", 23.04e6, 3.5e9, 40, "RX2"))
    block.set_samp_rate.assert_called_once_with(23.04e6)
    block.set_center_freq.assert_called_once_with(3.5e9, 0)
    block.set_gain.assert_called_once_with(40, 0)
    block.set_antenna.assert_called_once_with("RX2", 0)
    assert block.set_time_now.call_args.args[0].get_real_secs() > 1.7e9


@pytest.mark.parametrize(
    ("values", "frequency_hz", "cause"),
    [
        (NOISE * 0, 632e6, "dead"),
        (NOISE.clip(-1, 1), 632e6, "clipped"),
        (NOISE.round() / 128, 632e6, "too low"),
        (NOISE / 30, None, "frequency is unknown"),
        (NOISE / 30, 3.5e9, "too narrow"),
        (NOISE / 30, 632e6, "healthy"),
    ],
)
def test_the_likely_cause(values, frequency_hz, cause):
    level = measure(values.view(np.complex64))
    assert cause in likely_cause(level, SearchConfig(5.76e6, frequency_hz))
