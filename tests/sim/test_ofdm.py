"""The modulator against the OFDM signal's defining sum, evaluated sample by sample."""

import numpy as np
import pytest

from nrwatch.sim import Channel
from nrwatch.sim.channel import Fading
from nrwatch.sim.ofdm import Modulator


def passed(since, window):
    x = np.clip(since / window, 0, 1) if window else (since >= 0).astype(float)
    return 3 * x**2 - 2 * x**3


@pytest.mark.parametrize("window", [0, 5.3])
@pytest.mark.parametrize(
    ("rate", "channel"),
    [
        (3.84e6, Channel("TDL-A", 100e-9, 5)),
        (19.5e6, Channel("TDL-C", 1000e-9, 1500)),  # echoes well past the prefix
        (20e6 * (1 + 20e-6), Channel("TDL-E", 300e-9, 300)),
        (3.84e6 * (1 + 100e-6), Channel("TDL-A", 300e-9, 200)),  # a nearly whole period
        (15.36e6, Channel("TDL-B", 0, 0)),
    ],
)
def test_fading_symbols_match_the_defining_sum(rate, channel, window):
    random = np.random.default_rng(0)
    period, lowest = rate / 15e3, -0.31
    edges = 1000.37 + np.cumsum([0, 1.078, 1.0703, 1.0703, 1.0703]) * period
    starts, ends = edges[[0, 1, 3]], edges[[1, 2, 4]]  # the third symbol is silent
    grid = np.exp(2j * np.pi * random.random((3, 48))).astype(np.complex64)
    turns, links = random.random(3), np.array([0, 1, 1])
    fading = Fading(channel, 2, 1 / 15e3, (1,))
    delays = channel.delays_s * rate
    modulator = Modulator(48, period, lowest, delays, window)
    gains = fading.gains(links, modulator.middles(starts) / rate)
    got = modulator.modulate(grid, starts, ends, turns, gains)

    n = np.ceil(starts[0]) + np.arange(len(got))
    expected = np.zeros(len(n), complex)
    for row, start, end, turn, link in zip(grid, starts, ends, turns, links, strict=True):
        exact_gains = fading.gains(np.full(len(n), link), n / rate)[0]
        since = n - (end - period)
        for delay, gain in zip(delays, exact_gains.T, strict=True):
            share = passed(n - delay - start, window) - passed(n - delay - end, window)
            on = share > 0
            tones = np.exp(2j * np.pi * np.outer(since[on] - delay, np.arange(48)) / period)
            shift = np.exp(2j * np.pi * (turn + lowest * since[on]))
            expected[on] += share[on] * gain[on] * shift * (tones @ row)
    assert np.linalg.norm(got - expected) < 10 ** (-60 / 20) * np.linalg.norm(expected)
