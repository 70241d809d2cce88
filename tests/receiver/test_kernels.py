"""Each C++ kernel against plain NumPy, on every instruction set that this machine has."""

import numpy as np
import pytest

from nrwatch import _kernels
from nrwatch.nr.sequences import pss, sss
from nrwatch.receiver import SampleWindow
from nrwatch.receiver.search import Searcher
from nrwatch.sim import Cell, Scene, Simulation

pytestmark = pytest.mark.usefixtures("instruction_set")


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(2 * count, np.float32).view(np.complex64)


@pytest.mark.parametrize("count", [1, 2, 7, 31, 129, 1001])
@pytest.mark.parametrize(("width", "step"), [(8, 0.67), (24, 2.71), (40, 17.003)])
def test_downconverter_matches_its_definition(count, width, step):
    taps = np.random.default_rng(1).standard_normal((12, width), np.float32)
    converter = _kernels.Downconverter(taps, step)
    samples = noise(converter.span(count) + 1)[1:] * np.float32(37)
    out, scale = converter.run(samples, 0.3137, 0.123, count)

    mixed = samples * np.exp(-2j * np.pi * 0.123 * np.arange(len(samples)))
    times = 0.3137 + step * np.arange(count)
    expected = [mixed[int(t) : int(t) + width] @ taps[round(t % 1 * 11)] for t in times]
    np.testing.assert_allclose(out * scale, expected, atol=1e-3)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("where", [0, 50, -1])
def test_downconverter_takes_bad_samples_for_silence(bad, where):
    converter = _kernels.Downconverter(np.ones((2, 8), np.float32), 1.0)
    samples = noise(converter.span(101))
    samples[where] = bad
    out, scale = converter.run(samples, 0.0, 0.1, 101)
    assert scale == 0
    assert not out.any()


@pytest.mark.parametrize("count", [1, 7, 33, 1001])
def test_gaussian_noise_is_the_box_muller_transform(count):
    words, generator = np.random.PCG64(2).random_raw(count).view(np.uint32), np.random.PCG64(2)
    out = noise(count)
    first, second = (words.reshape(-1, 2).T + 1.0) / 2**32
    expected = out + 3 * np.sqrt(-np.log(first)) * np.exp(2j * np.pi * second)
    _kernels.add_gaussian(generator.capsule, 3.0, out)
    np.testing.assert_allclose(out, expected, atol=1e-4)


def plain_score(samples, rate_hz, scs_hz, start, frequency_hz, sequence):
    """Correlate one symbol with a sequence, by a slow Fourier transform at the input's rate."""
    n = np.arange(round(start), round(start + rate_hz / scs_hz))
    frequencies = frequency_hz + scs_hz * np.arange(-64, 63)
    carriers = np.exp(-2j * np.pi * np.outer(frequencies, n - start) / rate_hz) @ samples[n]
    return abs(carriers @ sequence) ** 2 / np.sum(abs(carriers) ** 2)


@pytest.mark.parametrize(
    ("rate_hz", "scs_hz", "count"),
    [(3.84e6, 15000, 4001), (7.77e6, 30000, 9973), (15.36e6, 15000, 16001), (19.5e6, 15000, 20011)],
)
@pytest.mark.parametrize(("delay_s", "steps"), [(0.0, 2), (0.283e-3, -1), (0.411e-3, 3)])
def test_search_matches_a_plain_correlation(rate_hz, scs_hz, count, delay_s, steps):
    cell = Cell(pci=777, scs_hz=scs_hz, delay_s=delay_s, cfo_hz=steps * scs_hz / 2, traffic=0)
    simulation = Simulation(Scene(rate_hz, cells=(cell,), snr_db=3, seed=5))
    samples, (truth,) = simulation.render(0, 2 * count), simulation.ssbs(0, count)
    searcher, window = Searcher(rate_hz, scs_hz), SampleWindow(rate_hz)
    with window.holding(samples):
        found = searcher.search(window, 0, count, searcher.bands([(-2 * scs_hz, 2 * scs_hz)]))
    best = max(found, key=lambda c: c.pss + c.sss)

    assert best.pci == 777
    assert best.frequency_hz == pytest.approx(cell.cfo_hz, abs=scs_hz / 4)
    assert best.sample == pytest.approx(truth.sample, abs=0.2 * rate_hz / (128 * scs_hz))
    prefix, symbol = np.array([9, 137]) / 128 * rate_hz / scs_hz
    for score, place, sequence in ((best.pss, 0, pss(0)), (best.sss, 2, sss(777))):
        start = best.sample + prefix + place * symbol
        plain = plain_score(samples, rate_hz, scs_hz, start, best.frequency_hz, sequence)
        assert score == pytest.approx(plain, rel=0.1)


def test_bindings_refuse_wrong_arrays():
    converter = _kernels.Downconverter(np.ones((2, 8), np.float32), 1.0)
    span = converter.span(10)
    for wrong in (noise(span).astype(np.complex128), noise(2 * span)[::2], list(noise(span))):
        with pytest.raises(TypeError):
            converter.run(wrong, 0.0, 0.0, 10)
    with pytest.raises(ValueError, match="shape"):
        converter.run(noise(span - 1), 0.0, 0.0, 10)
    with pytest.raises(ValueError, match="multiple of 8"):
        _kernels.Downconverter(np.ones((2, 7), np.float32), 1.0)
