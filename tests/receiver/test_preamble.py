import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.receiver.preamble import STRIDE, PreambleFinder

RATE, HALF, CFO = 1e6, 128, 1500.0
LENGTH = 50_000
STARTS = [0, 5000, STRIDE - 1, 2 * STRIDE + 20, LENGTH - 2 * HALF]


def noise(rng, count):
    return (rng.standard_normal(count) + 1j * rng.standard_normal(count)) / np.sqrt(2)


def stream(snr_db):
    """Preambles in silence, one of them followed by a burst of data that ends abruptly."""
    rng = np.random.default_rng(1)
    samples = np.zeros(LENGTH, complex)
    for start in STARTS:
        samples[start : start + 2 * HALF] = np.tile(np.exp(2j * np.pi * rng.random(HALF)), 2)
    samples[5000 + 2 * HALF :][:3000] = noise(rng, 3000)
    samples *= np.exp(2j * np.pi * CFO / RATE * np.arange(LENGTH))
    return (samples + noise(rng, LENGTH) * 10 ** (-snr_db / 20)).astype(np.complex64)


def find(chunks):
    finder, found = PreambleFinder(RATE, HALF), []
    for chunk in chunks:
        settled, new = finder.settled, finder.push(chunk)
        assert all(preamble.sample >= settled for preamble in new)
        found += new
    return found + finder.flush()


@pytest.mark.parametrize("snr_db", [15, 40, np.inf])
def test_each_preamble_is_found_once_with_its_timing_and_cfo(snr_db):
    found = find([stream(snr_db)])
    assert [preamble.sample for preamble in found] == pytest.approx(STARTS, abs=3)
    assert [preamble.cfo_hz for preamble in found] == pytest.approx([CFO] * len(STARTS), abs=80)


@given(st.lists(st.integers(0, LENGTH), max_size=12))
def test_chunking_changes_nothing(cuts):
    samples = stream(15)
    assert find(np.split(samples, sorted(cuts))) == find([samples])


def test_noise_and_silence_hold_no_preamble():
    samples = noise(np.random.default_rng(2), 500_000).astype(np.complex64)
    assert find([samples, np.zeros(40_000, np.complex64)]) == []


@pytest.mark.parametrize(("half", "threshold"), [(1, 0.5), (10**6, 0.5), (64, 0), (64, np.nan)])
def test_bad_settings_are_refused(half, threshold):
    with pytest.raises(InputError):
        PreambleFinder(RATE, half, threshold)
