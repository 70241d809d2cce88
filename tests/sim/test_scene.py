import math
from itertools import pairwise

import numpy as np
import py3gpp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.nr.grid import ssb_grid
from nrwatch.nr.pbch import Mib
from nrwatch.sim import RE_POWER, Cell, Channel, Jammer, Recording, Scene, Simulation, Ssb


def demodulate(samples, scs_hz=15000, rate_hz=15.36e6, frequency_hz=0):
    """py3gpp's (symbols, 240) grid of samples that begin with a slot, in units of a full RE."""
    grid = py3gpp.nrOFDMDemodulate(
        waveform=samples,
        nrb=20,
        scs=scs_hz // 1000,
        initialNSlot=0,
        SampleRate=rate_hz,
        CarrierFrequency=frequency_hz,
    )
    return grid.T * scs_hz / rate_hz / math.sqrt(RE_POWER)


def decibels(values):
    return 10 * np.log10(np.mean(np.abs(values) ** 2))


@pytest.mark.parametrize(
    ("scs_hz", "case", "index", "symbol"),
    [(15000, "A", 1, 8), (30000, "B", 0, 4), (30000, "C", 1, 8)],
)
def test_py3gpp_demodulates_and_decodes_the_waveform(scs_hz, case, index, symbol):
    pci, frequency_hz = 407, 632.55e6
    cell = Cell(pci, scs_hz, case, l_max=8, beams=(index,), first_sfn=1022, traffic=1)
    simulation = Simulation(Scene(15.36e6, frequency_hz, (cell,), snr_db=30))
    slot = simulation.render(2 * 307200, 15360 * 15000 // scs_hz)
    grid = demodulate(slot, scs_hz, frequency_hz=frequency_hz)[symbol : symbol + 4]

    # No equalizer: the carrier phase of every symbol must already be what py3gpp expects.
    assert decibels(grid[0, 56:183] - py3gpp.nrPSS(pci)) < -28
    assert decibels(grid[2, 56:183] - py3gpp.nrSSS(pci)) < -28
    assert decibels(grid[0, :56]) < -27
    pbch = grid.ravel()[py3gpp.nrPBCHIndices(pci)]
    soft = py3gpp.nrSymbolDemodulate(pbch, "QPSK", 1, "soft")
    soft *= 1 - 2 * py3gpp.nrPBCHPRBS(pci, index, 864)
    _, crc, payload, sfn_lsbs, half_frame, _ = py3gpp.nrBCHDecode(soft, 8, 8, pci)
    assert crc == 0
    sfn = int("".join(str(int(bit)) for bit in [*payload[1:7], *sfn_lsbs]), 2)
    (truth,) = simulation.ssbs(2 * 307200, 3 * 307200)
    assert (sfn, half_frame) == (truth.sfn, truth.half_frame) == (2, 0)


@pytest.mark.parametrize("start_s", [0, 3600])
@pytest.mark.parametrize(
    ("rate_hz", "scs_hz", "offset_hz"),
    [(3.84e6, 15000, 0), (19.5e6, 15000, -7.35e6), (20e6, 30000, 1234567), (184.32e6, 30000, 8e7)],
)
def test_any_rate_matches_the_continuous_signal_under_clock_error(
    rate_hz, scs_hz, offset_hz, start_s
):
    frequency_hz, error, cfo_hz, delay_s = 3499.68e6, 20e-6, 321.0, 1.234e-6
    cell = Cell(
        9, scs_hz, l_max=4, ssb_offset_hz=offset_hz, cfo_hz=cfo_hz, delay_s=delay_s, traffic=0
    )
    simulation = Simulation(Scene(rate_hz, frequency_hz, (cell,), None, clock_ppm=error * 1e6))
    clock = rate_hz * (1 + error)
    (ssb,) = simulation.ssbs(round(start_s * clock), round((start_s + 0.02) * clock))
    symbol_s = 2192 / 2048 / scs_hz
    pss_s = 2 * symbol_s + 16 / 30.72e6
    assert ssb.sample == pytest.approx((start_s + delay_s + pss_s) * clock, abs=1e-3)
    seen_hz = (frequency_hz + offset_hz + cfo_hz) / (1 + error) - frequency_hz
    assert ssb.ssb_offset_hz + ssb.cfo_hz == pytest.approx(seen_hz, abs=1e-3)

    n = math.ceil(ssb.sample) + np.arange(0, int(4 * symbol_s * clock) - 1, 3)
    t = (n - start_s * clock) / clock - delay_s
    symbol = ((t - pss_s) // symbol_s).astype(int)
    useful_s = pss_s + (symbol + 1) * symbol_s - 1 / scs_hz
    on_air_hz = frequency_hz + offset_hz + (np.arange(240) - 120) * scs_hz
    grid = ssb_grid(9, 0, 4, Mib(sfn=start_s * 100 % 1024, scs_common_khz=scs_hz // 1000))
    on_air = np.sum(grid[symbol] * np.exp(2j * np.pi * np.outer(t - useful_s, on_air_hz)), axis=1)
    expected = on_air * np.exp(2j * np.pi * (cfo_hz - frequency_hz * (1 + error)) * t)
    got = simulation.render(n[0], n[-1] - n[0] + 1)[::3] / math.sqrt(RE_POWER)
    common_phase = np.exp(1j * np.angle(np.vdot(expected, got)))
    assert decibels(got - common_phase * expected) - decibels(expected) < -70


@pytest.mark.parametrize("scs_hz", [15000, 30000])
def test_snr_and_sjr_are_per_resource_element(scs_hz):
    def grids(**scene):
        simulation = Simulation(Scene(cells=(Cell(scs_hz=scs_hz),), **scene))
        slots = [simulation.render(k * 307200, 15360 * 15000 // scs_hz) for k in range(8)]
        return np.array([demodulate(slot, scs_hz)[2:6] for slot in slots])

    clean = grids(snr_db=None)
    signal_db = decibels(clean[abs(clean) > 0.1])
    assert signal_db == pytest.approx(0, abs=0.01)
    assert signal_db - decibels(grids(snr_db=13) - clean) == pytest.approx(13, abs=0.2)
    jammed = grids(snr_db=None, jammers=(Jammer(sjr_db=-7),))
    assert signal_db - decibels(jammed - clean) == pytest.approx(-7, abs=0.2)


def test_levels_of_beams_traffic_and_uplink():
    cell = Cell(beams=(0, 1), beam_gains_db=(0, -6), power_db=3, pss_boost_db=3, traffic=0)
    grid = demodulate(Simulation(Scene(cells=(cell,), snr_db=None)).render(0, 15360))
    levels = [decibels(grid[symbol, 56:183]) for symbol in (2, 3, 8, 9)]
    assert levels == pytest.approx([6, 3, 0, -3], abs=0.01)

    simulation = Simulation(Scene(cells=(Cell(traffic=0.25, uplink_db=10),), snr_db=None))
    grids = np.array([demodulate(slot) for slot in simulation.chunks(50 * 15360, 15360)])
    assert decibels(grids[4::5, 2:]) == pytest.approx(10, abs=0.1)
    assert np.mean(abs(grids[np.arange(50) % 5 < 4, 10]) > 0.1) == pytest.approx(0.25, abs=0.04)


def test_jammer_is_on_only_in_its_spans_and_overlaps_do_not_add():
    jammer = Jammer(spans=((2e-3, 4e-3), (1e-3, 3e-3), (6e-3, math.inf)))
    samples = Simulation(Scene(4e6, cells=(), snr_db=None, jammers=(jammer,))).render(0, 32000)
    assert np.flatnonzero(np.diff(samples != 0)).tolist() == [3999, 15999, 23999]
    assert decibels(samples[8000:12000]) == pytest.approx(decibels(samples[24000:]), abs=0.3)


def test_noise_is_white_gaussian_and_fresh():
    def noise(start, seed=0):
        samples = Simulation(Scene(cells=(), seed=seed)).render(start, 1 << 17)
        return samples / samples.std()

    first = noise(0)
    assert np.mean(abs(first) ** 4) == pytest.approx(2, abs=0.05)
    assert abs(np.mean(first**2)) < 0.01
    for other in (first, noise(1 << 17), noise(1 << 32), noise(0, seed=1)):
        correlation = abs(np.fft.ifft(np.fft.fft(first) * np.fft.fft(other).conj())) / len(first)
        assert correlation[other is first :].max() < 0.015


BUSY = Scene(
    rate_hz=8e6,
    frequency_hz=3499.68e6,
    cells=(
        Cell(1, 30000, beams=(0, 3), uplink_db=10, channel=Channel("TDL-C", 1e-6, 300)),
        Cell(2, ssb_offset_hz=1.2e6, delay_s=0.3e-3, period_ms=5, traffic=0),
    ),
    clock_ppm=-20,
    jammers=(Jammer(spans=((1e-3, 2.5e-3),)),),
)


@given(
    start=st.sampled_from([-9000, 0, 2**33]),
    cuts=st.lists(st.integers(0, 48000) | st.integers(7990, 8080), max_size=8),
)
def test_samples_and_truth_do_not_depend_on_chunking_or_order(start, cuts):
    bounds = [start + cut for cut in sorted([0, *cuts, 48000])]
    spans = list(pairwise(bounds))
    whole, pieces = Simulation(BUSY), Simulation(BUSY)
    backwards = [pieces.render(low, high - low) for low, high in reversed(spans)]
    expected = whole.render(start, 48000)
    assert abs(np.concatenate(backwards[::-1]) - expected).max() < 1e-5 * expected.std()
    assert [s for span in spans for s in pieces.ssbs(*span)] == whole.ssbs(start, start + 48000)


def test_short_periods_count_half_frames():
    ssbs = Simulation(Scene(cells=(Cell(period_ms=5, first_sfn=1023),))).ssbs(0, 307200)
    assert [(s.sfn, s.half_frame) for s in ssbs] == [(1023, 0), (1023, 1), (0, 0), (0, 1)]
    assert [s.sample for s in ssbs] == [2200 + 76800 * k for k in range(4)]


@pytest.mark.parametrize(("length_ms", "period_ms"), [(1, 20), (5, 5), (10, 10), (21, 40)])
def test_recording_repeats_under_noise_relative_to_its_own_level(length_ms, period_ms):
    samples = np.arange(1, 4000 * length_ms + 1).astype(np.complex64) / 1e5
    recording = Recording(samples, 0.5, 30000, ssbs=(Ssb(100, 1, 0, 0, 0, 0, 30000, 0),))
    period = 4000 * period_ms
    clean = Simulation(Scene(4e6, recording=recording, snr_db=None)).render(0, 3 * period)
    np.testing.assert_array_equal(clean, np.tile(np.pad(samples, (0, period - len(samples))), 3))
    noisy = Simulation(Scene(4e6, recording=recording, snr_db=10))
    per_re_db = decibels(noisy.render(0, 3 * period) - clean) + 10 * np.log10(30000 / 4e6)
    assert per_re_db == pytest.approx(10 * np.log10(0.5) - 10, abs=0.1)
    assert [s.sample for s in noisy.ssbs(101, 3 * period)] == [period + 100, 2 * period + 100]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Cell(pci=1008),
        lambda: Cell(case="B"),
        lambda: Cell(beams=(0, 0)),
        lambda: Cell(beams=(0, 1), beam_gains_db=(0,)),
        lambda: Cell(period_ms=15),
        lambda: Channel("TDL-F"),
        lambda: Channel(delay_spread_s=1e-3),
        lambda: Jammer("unheard-of"),
        lambda: Jammer(spans=((2, 1),)),
        lambda: Scene(snr_db=math.nan),
        lambda: Simulation(Scene(cells=(Cell(beams=(4,)),))),
        lambda: Simulation(Scene(cells=(Cell(ssb_offset_hz=7e6),))),
    ],
)
def test_impossible_scenes_are_refused(make):
    with pytest.raises(InputError):
        make()
