"""The kernels that run once for each SSB, against plain NumPy, on every instruction set."""

import numpy as np
import pytest

from nrwatch import _kernels
from nrwatch.detection import residual as measures
from nrwatch.nr.grid import SYNC, layout, pilot_grid, ssb_grid
from nrwatch.nr.pbch import Mib
from nrwatch.nr.sequences import pbch_dmrs, pss, sss
from nrwatch.receiver import channel, snippet, sync, tones
from nrwatch.receiver.snippet import CARRIERS, EARLY, MARGIN, PREFIX, SYMBOL

pytestmark = pytest.mark.usefixtures("instruction_set")

SENT = ssb_grid(401, 2, 4, Mib())
TIME = np.arange(384) - EARLY
DFT = np.exp(-2j * np.pi * np.outer(TIME, CARRIERS) / 384) / 384
WINDOWS = MARGIN + PREFIX + SYMBOL * np.arange(4)[:, None] + TIME


def noise(*shape, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal((*shape, 2), np.float32) / 2**0.5).view(np.complex64)[..., 0]


def waveform(delay=0, cfo=0.0):
    """A snippet, summed subcarrier by subcarrier."""
    out = 0.5 * noise(2048).astype(complex)
    waves = np.exp(2j * np.pi * np.outer(CARRIERS, np.arange(SYMBOL) - PREFIX) / 384)
    out[MARGIN + delay :][: 4 * SYMBOL] += (SENT @ waves).ravel()
    return (out * np.exp(2j * np.pi * cfo * np.arange(2048) / 384)).astype(np.complex64)


def delayed(samples):
    return np.exp(-2j * np.pi * CARRIERS * samples / 384)


def test_transforms():
    samples = noise(2048, seed=1)
    grid, calm = snippet.grids(samples)
    np.testing.assert_allclose(grid, samples[WINDOWS] @ DFT, atol=1e-5)
    assert calm is grid
    np.testing.assert_allclose(snippet.modulate(SENT) @ DFT, SENT, atol=1e-4)


def test_a_tone_leaves_the_calm_grid():
    tone = 300 * np.exp(2j * np.pi * 17.4 * np.arange(2048) / 384)
    grid, calm = snippet.grids((waveform() + tone).astype(np.complex64))
    assert np.mean(abs(grid - SENT) ** 2) > 300
    assert np.median(abs(calm - SENT) ** 2) < 0.1


def test_prefix_peak():
    x = waveform(delay=5, cfo=0.11).astype(complex)
    starts = MARGIN + SYMBOL * np.arange(4)[:, None]
    lagged = x[:-384].conj() * x[384:]
    steady = lagged[starts[:3] + np.arange(2 * PREFIX, SYMBOL - PREFIX)].mean()
    at = starts + 5 + np.arange(PREFIX)
    p, r = (lagged[at] - steady).sum(), (abs(x[at]) ** 2 + abs(x[at + 384]) ** 2).sum() / 2
    expected = (5, abs(p) / r, np.angle(p) / 2 / np.pi)
    assert _kernels.prefix_peak(x.astype(np.complex64)) == pytest.approx(expected, rel=1e-3)


def test_synchronize():
    samples = waveform(delay=7, cfo=-0.08)
    got, grid = sync.measure(samples, 401), samples[WINDOWS] @ DFT / delayed(7)

    def score(received, code):
        return abs(np.vdot(code, received)) ** 2 / np.sum(abs(received) ** 2)

    assert got.pss == pytest.approx(score(grid[0, SYNC], pss(2)), rel=1e-3)
    assert got.sss == pytest.approx(score(grid[2, SYNC], sss(401)), rel=1e-3)
    pilots = grid.take(layout(401).dmrs)
    for index, value in enumerate(got.dmrs):
        code = pbch_dmrs(401, index)
        expected = score(pilots[:60], code[:60]) + score(pilots[-60:], code[-60:])
        assert value == pytest.approx(expected, rel=1e-3)
    assert (got.delay, got.cfo) == (pytest.approx(7, abs=0.1), pytest.approx(-0.08, abs=0.02))


def test_equalize():
    grid = SENT * np.exp(1j * np.arange(4))[:, None].astype(np.complex64) + noise(4, 240)
    modes, narrow, wide = channel.wiener_tables(1)
    gains = grid * pilot_grid(401, 2).conj()
    turns = np.exp(1j * np.angle(gains @ (narrow @ gains[2] @ modes).conj()))
    expected = np.outer(turns, wide @ (turns[1:].conj() @ gains[1:]) @ modes)
    got, soft = channel.equalize(grid, 401, 2)
    np.testing.assert_allclose(got, expected, atol=1e-3)
    trust = 1 / np.mean(abs(grid) ** 2, axis=1, keepdims=True)
    np.testing.assert_allclose(soft, grid * expected.conj() * trust, atol=1e-3)


def test_the_fit_is_least_squares():
    grid = noise(4, 240, seed=3)
    expected = []
    for row, sent, basis in zip(grid, SENT, channel.BASES, strict=True):
        design = (basis * sent * channel.CENTRE.conj()).T
        expected.append(row - design @ np.linalg.lstsq(design, row, rcond=1e-4)[0])
    np.testing.assert_allclose(grid - channel.fit(grid, SENT).channel * SENT, expected, atol=1e-3)


def test_the_fit_leaves_only_noise_under_cfo_and_echoes():
    assert channel.fit(snippet.grids(waveform(cfo=0.02))[0], SENT).cfo == pytest.approx(0.02, 0.1)
    gains = delayed(0) + 0.5j * delayed(11.3) + 0.1 * delayed(70.4)
    fit = channel.fit((SENT * gains + 0.1 * noise(4, 240)).astype(np.complex64), SENT)
    assert fit.noise_power == pytest.approx(0.01, rel=0.15)
    assert fit.signal_power == pytest.approx(1.26, rel=0.05)


def test_residual_measures():
    left, gains = noise(4, 240, seed=1), 1 + 0.1 * noise(4, 240, seed=2)
    whitening = np.random.default_rng(3).uniform(0.5, 2, (4, 240)).astype(np.float32)
    got = measures.measure(left, gains, 1, whitening, 0.9 + 0.1j)

    white, share, occupied = left * whitening, channel.NOISE_SHARE, channel.OCCUPIED
    level = np.average(abs(white) ** 2, weights=share)
    grid = abs(white) ** 2 / level
    envelope = (abs(np.fft.ifft(white, norm="ortho")) ** 2).reshape(240, 4).mean(axis=1) / level
    later = gains[1:, SYNC]
    step = np.angle(np.vdot(later[:-1], later[1:]))
    predicted = (np.array([4, 1, -2]) / 3 * np.exp(-1j * step * np.arange(1, 4))) @ later
    mismatch = (gains[0, SYNC] - (0.9 + 0.1j) * predicted) * whitening[0, SYNC].mean()
    forged = white[0, SYNC] + mismatch * pss(1) / np.sqrt(10 / 3)
    delays = abs(160 * np.fft.ifft(forged * np.array([pss(n) for n in range(3)]), 160)) ** 2
    delays = delays.reshape(240, 2).max(axis=1) / 127 / level
    shape = [
        np.mean((np.average(grid.reshape(80, 12), 1, share.reshape(80, 12)) - 1) ** 2),
        grid.mean(axis=0).max(),
        (envelope[1:] + envelope[:-1]).max() / 2,
        np.average(grid, 1, share).max(),
        np.average(grid[occupied], weights=share[occupied]) / grid[~occupied].mean(),
        delays.max(),
        np.sum(abs(mismatch) ** 2) / level / (10 / 3 * np.linalg.matrix_rank(channel.BASES[0])),
    ]
    assert got.level == pytest.approx(level, rel=1e-4)
    np.testing.assert_allclose(got.planes, [*grid, envelope, delays], rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(got.shape, np.log(np.array(shape) + 1e-3), atol=1e-3)


@pytest.mark.parametrize("count", [1, 3, 17, 1001])
def test_count_extremes(count):
    values = noise(count).view(np.float32).clip(-1, 1.2)
    expected = np.sum((values == values.min()) | (values == values.max()))
    assert _kernels.count_extremes(values.view(np.complex64)) == expected


def test_every_sss_at_once():
    grid = noise(4, 240, seed=4)
    scores = _kernels.match_every_sss(grid, *sync.SSS_SIGNS)
    tried = np.arange(-47, 48, 2)
    shifted = grid[2, SYNC] / np.array([delayed(delay)[SYNC] for delay in tried])
    plain = abs(np.array([sss(pci) for pci in range(1008)]) @ shifted.T) ** 2
    np.testing.assert_allclose(scores, plain.max(1) / np.sum(abs(grid[2, SYNC]) ** 2), rtol=1e-3)


def test_another_cell_is_found_whether_expected_or_not():
    residual = noise(4, 240) + (0.7 * ssb_grid(77, 3, 4, Mib()) * delayed(-20)).astype(np.complex64)
    for match in (sync.other_cell(residual, [401]), sync.known_cell(residual, 77)):
        assert (match.pci, match.dmrs_index, match.delay) == (77, 3, -20)
    assert sync.other_cell(residual, [401, 77]) is None
    assert sync.known_cell(residual, 5) is None


@pytest.mark.parametrize("places", [(), (0.0,), (-120.3, 118.8), (-50.5, 3.17, 9.0, 77.61)])
def test_tones_are_found_under_a_fitted_cell(places):
    waves = np.exp(2j * np.pi * np.outer(places, np.arange(2048)) / 384).sum(axis=0)
    truth = waves[WINDOWS] @ DFT
    grid = (SENT + truth + 0.01 * noise(4, 240)).astype(np.complex64)
    found = tones.find(channel.fit(grid, SENT).residual, SENT)
    assert (found is None) == (not places)
    if places:
        assert np.linalg.norm(found.spread - truth) < 0.1 * np.linalg.norm(truth)
        strongest = np.argsort(abs(found.gathered).sum(axis=0))[-len(places) :] - 120
        assert all(min(abs(np.subtract(places, each))) < 1 for each in strongest)


def test_phasor():
    turns = np.random.default_rng(0).uniform(-1, 1, 1003) * np.geomspace(1e-3, 1e9, 1003)
    np.testing.assert_allclose(_kernels.phasor(turns), np.exp(2j * np.pi * (turns % 1)), atol=1e-6)


def test_screen():
    grid, contrast = noise(4, 240), noise(4, 240, seed=1).real.copy()
    columns = np.sum(abs(grid) ** 2, axis=0)
    expected = (columns.max() / columns.mean(), np.sum(abs(grid) ** 2 * contrast))
    assert _kernels.screen(grid, contrast) == pytest.approx(expected, rel=1e-3)
