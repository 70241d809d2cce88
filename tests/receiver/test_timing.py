import numpy as np
import pytest

from nrwatch.receiver import SampleWindow, SchmidlCox, Sighting, two_halves_metric
from nrwatch.sim import Cell, Scene, Simulation


def test_the_printed_metric_is_equations_17_to_19():
    y = np.random.default_rng(0).standard_normal(200, np.float32).view(np.complex64)
    m, p = two_halves_metric(y, 16)
    assert len(m) == 69
    for t in range(69):
        plain_p = sum(y[t + n].conjugate() * y[t + n + 16] for n in range(16))
        plain_r = sum(abs(y[t + n + 16]) ** 2 for n in range(16))
        assert p[t] == pytest.approx(plain_p, rel=1e-4)
        assert m[t] == pytest.approx(abs(plain_p) ** 2 / plain_r**2, rel=1e-4)


@pytest.mark.parametrize("spike", [0, 0.01])
def test_the_prefix_form_mends_a_rough_sighting(spike):
    simulation = Simulation(Scene(15.36e6, cells=(Cell(cfo_hz=3000),), snr_db=25))
    (truth,) = simulation.ssbs(0, 15360)
    rough = Sighting(truth.sample + 20, 0.0, 0.0, 15000, 1, 0, True, 40.0, 5000.0, 0.02)
    window = SampleWindow(15.36e6)
    with window.holding(simulation.render(0, 15360) + np.float32(spike)):
        refined = SchmidlCox(15.36e6).refine(window, rough)
    assert refined.sample == pytest.approx(truth.sample, abs=4)
    assert refined.cfo_hz == pytest.approx(3000, abs=300)
