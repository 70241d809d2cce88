"""Transmitters, channels and radios as awkward as real ones, each measured from samples."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import signal

from nrwatch.errors import InputError
from nrwatch.sim import (
    BENIGN,
    RE_POWER,
    Agc,
    Cell,
    Channel,
    Frontend,
    Jammer,
    Machinery,
    Recording,
    Scene,
    Simulation,
    Underlay,
    random_benign,
)
from nrwatch.sim.channel import Fading
from nrwatch.sim.recording import fit_to_band

RATE, MS = 7.68e6, 7680
# Where the useful part of each symbol begins in a subframe, at 15 kHz.
USEFUL = np.array([40 + 548 * n + 4 * (n // 7) for n in range(14)])
BAND = np.arange(-204, 204)
NOISE = Scene(RATE, cells=(), snr_db=0)
UNIT = RE_POWER * 512  # the variance of noise at 0 dB


def sent(ms, start_ms=0, **fields):
    scene = Scene(RATE, cells=(Cell(**fields),), snr_db=None)
    return Simulation(scene).render(start_ms * MS, ms * MS)


def grid(samples):
    """(subframes, symbols, subcarriers), in units of a full RE."""
    symbols = samples.reshape(-1, MS)[:, USEFUL[:, None] + np.arange(512)]
    return np.fft.fft(symbols)[..., BAND] / 512 / np.sqrt(RE_POWER)


def power(values, axis=None):
    return np.mean(np.abs(values) ** 2, axis)


def decibels(values, axis=None):
    return 10 * np.log10(power(values, axis))


@pytest.mark.parametrize("evm", [0.02, 0.06])
def test_peak_limiting_costs_its_evm_at_full_load_and_nothing_when_idle(evm):
    fields = {"traffic": 0.05, "traffic_steps": ((0.02, 1.0),)}
    clean, limited = grid(sent(120, **fields)), grid(sent(120, evm=evm, **fields))
    assert power(limited[20:] - clean[20:]) ** 0.5 == pytest.approx(evm, rel=0.1)
    assert power(limited[1:20] - clean[1:20]) < 1e-10
    assert (power(clean[1:20]), power(clean[21:40])) == pytest.approx((0.05, 1), abs=0.02)


def test_windowing_touches_only_the_start_of_each_prefix_and_narrows_the_spectrum():
    square, windowed = sent(10, traffic=1), sent(10, traffic=1, window_s=16 / RATE)
    changed = np.flatnonzero(abs(windowed - square).reshape(-1, MS).max(axis=0) > 1e-6)
    starts = np.array([0, *(USEFUL[:-1] + 512)])
    assert set(changed) == set((starts[:, None] + np.arange(16)).ravel())
    edge = [signal.welch(x, nperseg=512, return_onesided=False)[1][256] for x in (square, windowed)]
    assert edge[1] < edge[0] / 100


def test_control_and_reference_signals_are_sent_by_an_idle_cell():
    idle = abs(grid(sent(20, pci=10, traffic=0, control=True)))[1:]
    assert power(idle[:, :2]) == pytest.approx(0.1, abs=0.07)
    np.testing.assert_allclose(idle[9:11, 4:9:4], np.resize([1, 0, 0, 0], (2, 2, 408)), atol=1e-4)
    assert np.flatnonzero(power(idle[:, 5], 1) > 0.1).tolist() == [11]  # SIB1
    busy = abs(grid(sent(1, 1, traffic=1, control=True)))[0]
    np.testing.assert_allclose(busy[[2, 11]] ** 2, np.resize([2, 0], (2, 408)), atol=1e-3)


def test_data_beams_are_stronger_than_the_ssb():
    elements = grid(sent(20, traffic=1, data_beams_db=(12, -3)))
    assert set(np.round(decibels(elements[1:], (1, 2)))) == {12, -3}
    assert decibels(elements[0, 3, 84:324]) == pytest.approx(0, abs=0.01)


def test_phones_come_early_with_varied_power_and_fall_silent_at_times():
    uplinks = sent(1500, traffic=0, uplink_db=10, phones=1).reshape(-1, 5 * MS)[:, 4 * MS :]
    active = uplinks[uplinks.any(axis=1)]
    lead_s = (USEFUL[1] + 512 - np.flatnonzero(active[0])[0]) / RATE
    assert lead_s == pytest.approx(13e-6, abs=2.2e-6)
    assert decibels(active[:, 1200:7400]) == pytest.approx(10 * np.log10(408e-5), abs=0.1)
    several = sent(1500, traffic=0, uplink_db=10, phones=4).reshape(-1, 5 * MS)[:, 4 * MS :]
    assert np.ptp(10 * np.log10(power(several, 1) + 1e-12)) > 3


def test_an_idle_lte_cell_sends_its_reference_signals_in_every_frame():
    cells = (Cell(off_air=((0, 1),)), Cell(pci=7, lte=True, traffic=0))
    simulation = Simulation(Scene(RATE, cells=cells, snr_db=None))
    elements = grid(simulation.render(0, 20 * MS))
    assert not simulation.ssbs(0, 20 * MS)
    assert power(elements[1:5, [4, 7, 11]]) == pytest.approx(1 / 3, abs=0.01)
    assert power(elements[1:5, 0]) > 0.45
    assert power(elements[1:5, [2, 3, 5, 6, 8, 9, 10, 12, 13]]) < 1e-9
    np.testing.assert_allclose(elements[:10, 2:], elements[10:, 2:], atol=1e-4)
    n = np.arange(31)  # TS 36.211, 6.11.1.1, for N_ID2 = 1
    pss = np.exp(-1j * np.pi * 29 * np.r_[n * (n + 1), (n + 32) * (n + 33)] / 63)
    np.testing.assert_allclose(np.delete(elements[5, 6, 173:236], 31), pss, atol=1e-4)


def test_an_underflowing_cell_leaves_gaps_and_the_truth_keeps_only_whole_ssbs():
    cell = Cell(traffic=1, underflows=((0.1, 0.5),))
    simulation = Simulation(Scene(RATE, cells=(cell,), snr_db=None))
    silent = simulation.render(0, 600 * MS) == 0
    assert silent[100 * MS : 500 * MS].mean() == pytest.approx(0.37, abs=0.08)
    assert silent[: 100 * MS].mean() < 1e-4 and silent[500 * MS :].mean() < 1e-4
    starts = 1100 + 20 * MS * np.arange(30)
    whole = [start for start in starts if not silent[start : start + 2192].any()]
    assert [ssb.sample for ssb in simulation.ssbs(0, 600 * MS)] == whole != starts.tolist()
    assert [each.cause for each in simulation.outages(0, 600 * MS)] == ["underflow"]


def test_the_period_grows_and_a_beam_goes():
    changes = {"period_steps": ((0.05, 80),), "lost_beams": ((0.1, 1),)}
    heard = power(grid(sent(200, traffic=0, beams=(0, 1), **changes)), 2) > 0.01
    assert np.flatnonzero(heard[:, 2]).tolist() == [0, 20, 40, 80, 160]
    assert np.flatnonzero(heard[:, 8]).tolist() == [0, 20, 40, 80]


def test_shadowing_has_its_depth_and_its_time():
    channel, times_s = Channel("TDL-D", 0, 0, shadowing_db=6, shadowing_s=2), np.arange(400.0)
    gains = [Fading(channel, 1, 0, (n,)).gains(np.zeros(400, int), times_s) for n in range(40)]
    levels_db = 20 * np.log10(abs(np.array(gains)[:, 0, :, 0]))
    assert levels_db.std() == pytest.approx(6, rel=0.05)
    kept = np.corrcoef(levels_db[:, 2:].ravel(), levels_db[:, :-2].ravel())[0, 1]
    assert kept == pytest.approx(np.exp(-1), abs=0.08)


def test_a_gain_ramp_is_even_in_decibels():
    radio = Frontend(gain_ramps=((0.001, 0.003, -12),), gain_steps=((0.004, 3),))
    ratio = Simulation(replace(NOISE, frontend=radio)).render(0, 5 * MS)
    ratio /= Simulation(NOISE).render(0, 5 * MS)
    ms = np.arange(5 * MS) / MS
    expected_db = np.interp(ms, (1, 3), (0, -12)) + 3 * (ms >= 4)
    np.testing.assert_allclose(20 * np.log10(abs(ratio)), expected_db, atol=1e-3)
    assert radio.gain_db_at(0.002) == pytest.approx(-6)


def test_the_agc_attacks_at_once_and_lets_go_after_its_hold():
    jammer, radio = Jammer(sjr_db=-20, spans=((0.03, 0.05),)), Frontend(agc=Agc(-15, 0.016))
    samples = Simulation(replace(NOISE, jammers=(jammer,), frontend=radio)).render(0, 80 * MS)
    levels_db = decibels(samples.view(np.float32).reshape(80, -1), 1)
    np.testing.assert_allclose(
        levels_db, np.repeat([-15, 5, -15, -35, -15], [30, 1, 19, 16, 14]), atol=0.7
    )


def test_clipping_behind_dc_removal_is_at_a_lower_rail():
    radio = Frontend(gain_db=24, clip=True, dc_offset=0.6 - 0.7j, dc_spans=((0.001, 1),))
    before, after = Simulation(replace(NOISE, frontend=radio)).render(0, 2 * MS).reshape(2, -1)
    assert (after.real.max(), after.imag.min()) == pytest.approx((0.4, -0.3))
    assert before.real.max() > 0.7 and after.real.min() < -0.7


@pytest.mark.parametrize("mains", [True, False])
def test_machinery_makes_short_bursts_at_its_rate(mains):
    machinery = Machinery(20, 2e-6, 400, mains)
    samples = Simulation(replace(NOISE, snr_db=None, machinery=machinery)).render(0, 1000 * MS)
    starts = np.flatnonzero(np.diff((samples != 0).astype(np.int8)) == 1)
    assert len(starts) == pytest.approx(400, abs=1 if mains else 60)
    assert np.diff(starts).std() / (RATE / 400) == pytest.approx(0 if mains else 0.95, abs=0.15)
    assert np.count_nonzero(samples) / len(starts) / RATE == pytest.approx(8e-6, rel=0.05)
    assert power(samples) / UNIT == pytest.approx(machinery.mean_power, rel=0.2)


@pytest.mark.parametrize("kind", ["barrage", "tone"])
def test_an_approaching_jammer_grows_to_its_level(kind):
    jammer = Jammer(kind, 0, ((0.001, 1),))
    near, far = (
        Simulation(replace(NOISE, snr_db=None, jammers=(each,))).render(MS, 20 * MS)
        for each in (jammer, replace(jammer, approach_db=20, approach_s=0.01))
    )
    expected_db = np.minimum(2 * np.arange(20 * MS) / MS - 20, 0)
    np.testing.assert_allclose(20 * np.log10(abs(far / near)), expected_db, atol=1e-2)


def test_a_fading_jammer_is_rayleigh_with_its_mean_power():
    jammer = Jammer("tone", channel=Channel("TDL-A", 100e-9, 500))
    scene = replace(NOISE, rate_hz=3.84e6, snr_db=None, jammers=(jammer,))
    powers = abs(Simulation(scene).render(0, 2_000_000)) ** 2 / (240 * RE_POWER)
    assert powers.mean() == pytest.approx(1, abs=0.15)
    assert np.mean(powers < 0.1) == pytest.approx(1 - np.exp(-0.1), abs=0.03)


def test_a_recording_goes_through_the_taps_of_its_channel():
    channel, step = Channel("TDL-C", 300e-9, 100), 0.21
    tone = np.exp(2j * np.pi * step * np.arange(100)).astype(np.complex64)
    recording = Recording(tone, 1.0, 15_000, 100 / RATE, channel=channel)
    got = Simulation(Scene(RATE, snr_db=None, recording=recording)).render(5000, 20_000)
    n = 5000 + np.arange(20_000)
    gains = Fading(channel, 1, 0, (0, 3)).gains(np.zeros(len(n), int), n / RATE)[0]
    echoes = np.exp(2j * np.pi * step * (n[:, None] - channel.delays_s * RATE))
    assert decibels(got - (gains * echoes).sum(axis=1)) < -55


@pytest.mark.parametrize("rate_hz", [1.92e6, 19.2e6])
def test_an_underlay_fills_the_band_at_its_level(rate_hz):
    count = round(0.085 * rate_hz)
    recorded = np.random.default_rng(0).standard_normal(2 * count, np.float32).view(np.complex64)
    recorded += 5 + 0.3 * np.exp(2j * np.pi * 300e3 / rate_hz * np.arange(count))
    underlay = Underlay(fit_to_band(recorded, rate_hz, RATE), -10)
    samples = Simulation(replace(NOISE, snr_db=None, underlay=underlay)).render(0, 160 * MS)
    np.testing.assert_array_equal(*samples.reshape(2, -1))
    assert power(samples) / UNIT == pytest.approx(0.1, rel=0.01)
    spectrum = power(grid(samples), (0, 1))
    assert spectrum[204 + 20] > 3 * np.median(spectrum) and spectrum.min() > 0.07
    assert spectrum[204] < 0.12


@pytest.mark.parametrize("name", BENIGN)
def test_no_condition_depends_on_how_the_samples_are_read(name):
    scene = random_benign(np.random.default_rng(5), 0.04, [name, "neighbours"])
    jammer = Jammer(spans=((0.01, 0.02),), channel=Channel(), approach_db=10, approach_s=0.005)
    scene, cuts = replace(scene, jammers=(jammer,)), (0, 1, 30_011, 77_777, 140_003, 200_000)
    whole, simulation = Simulation(scene).render(0, cuts[-1]), Simulation(scene)
    for start, stop in reversed(list(pairwise(cuts))):
        differ = abs(simulation.render(start, stop - start) - whole[start:stop])
        assert np.sum(differ > 1e-4 * abs(whole).max()) <= (10 if scene.frontend.bits else 0)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Cell(phones=2),
        lambda: Cell(lte=True, scs_hz=30_000),
        lambda: Cell(period_steps=((1, 30),)),
        lambda: Cell(lost_beams=((1, 2),)),
        lambda: Cell(window_s=5e-6),
        lambda: Scene(cells=(Cell(lte=True),)),
        lambda: Frontend(dc_offset=0.5),
        lambda: Frontend(gain_ramps=((2, 1, 3),)),
        lambda: Machinery(rate_hz=0),
        lambda: fit_to_band(np.zeros(50_000, np.complex64), 1.92e6, RATE),
    ],
)
def test_impossible_settings_are_refused(build):
    with pytest.raises(InputError):
        build()
