import numpy as np
import pytest
from scipy.special import j0

from nrwatch.sim import RE_POWER, Cell, Channel, Scene, Simulation
from nrwatch.sim.channel import PROFILES, Fading

LINKS = 2000


def gains_at(fading, time_s):
    return fading.gains(np.arange(LINKS), np.full(LINKS, time_s))[0]


@pytest.mark.parametrize("profile", PROFILES)
def test_tables_give_the_delay_spread_asked_for(profile):
    channel = Channel(profile, 100e-9)
    mean = channel.powers @ channel.delays_s
    spread = np.sqrt(channel.powers @ (channel.delays_s - mean) ** 2)
    assert spread == pytest.approx(100e-9, rel=0.01 if profile == "TDL-D" else 0.001)


@pytest.mark.parametrize("profile", PROFILES)
def test_taps_have_their_tabled_powers(profile):
    channel = Channel(profile)
    gains = gains_at(Fading(channel, LINKS, 1 / 15e3, (0,)), 12.3)
    np.testing.assert_allclose(np.mean(abs(gains) ** 2, axis=0), channel.powers, rtol=0.1)


@pytest.mark.parametrize(("profile", "k_db"), [("TDL-D", 13.3), ("TDL-E", 22.0)])
def test_line_of_sight_is_steady_with_the_standard_k_factor(profile, k_db):
    power = abs(gains_at(Fading(Channel(profile), LINKS, 1 / 15e3, (0,)), 1.0)) ** 2
    assert power[:, 0].std() < 1e-5
    assert 10 * np.log10(power[:, 0].mean() / power[:, 1].mean()) == pytest.approx(k_db, abs=0.3)


def test_fading_is_rayleigh_with_the_jakes_autocorrelation():
    fading = Fading(Channel("TDL-A", doppler_hz=100), LINKS, 1 / 15e3, (0,))
    now = gains_at(fading, 3600.0).sum(axis=1)
    assert np.mean(abs(now) ** 2 < 0.1) == pytest.approx(1 - np.exp(-0.1), abs=0.02)
    for lag_s in (1e-3, 3.83e-3, 6e-3):
        later = gains_at(fading, 3600.0 + lag_s).sum(axis=1)
        assert abs(np.mean(later * now.conj()) - j0(2 * np.pi * 100 * lag_s)) < 0.07


def test_beams_fade_independently_round_unit_power():
    cell = Cell(beams=(0, 1), traffic=0, channel=Channel("TDL-A", 30e-9, 40))
    simulation = Simulation(Scene(3.84e6, cells=(cell,), snr_db=None))
    pbch = [simulation.render(round(s.sample) + 274, 274) for s in simulation.ssbs(0, 400 * 76800)]
    power = np.mean(np.abs(pbch) ** 2, axis=1).reshape(-1, 2) / (240 * RE_POWER)
    np.testing.assert_allclose(power.mean(axis=0), 1, atol=0.15)
    assert power.std() > 0.7
    assert abs(np.corrcoef(power.T)[0, 1]) < 0.15
