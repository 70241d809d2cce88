"""The whole carrier's levels, against what the simulator was told to make."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch import _kernels
from nrwatch.sim import Cell, Channel, Jammer, Scene
from nrwatch.training.observe import observe

CELL = Cell(pci=11, channel=Channel("TDL-D", 100e-9, 5))
SITE = Scene(3.84e6, 632.55e6, (CELL,), snr_db=20, clock_ppm=3, seed=71)


def levels_db(scene, *names):
    """The median of each level, over the cell's power."""
    ssbs = [o for o in observe(scene, 0.4) if o.pci == CELL.pci and o.carrier]
    signal = np.median([o.signal_power for o in ssbs])
    medians = [np.median([getattr(o.carrier, name) for o in ssbs]) for name in names]
    return 10 * np.log10(np.maximum(np.array(medians) / signal, 1e-12))


@given(st.integers(4, 40), st.integers(50, 300), st.integers(0, 2**32 - 1))
def test_a_signal_that_repeats_after_the_lag_has_equal_spectra(size, lag, seed):
    once = np.random.default_rng(seed).standard_normal(2 * lag, np.float32).view(np.complex64)
    spectra, starts = _kernels.LaggedSpectra(size, lag), np.array([0, 7])
    samples = np.tile(once, 3)
    pairs = spectra.pairs(samples, starts, 2.0, 0j)
    np.testing.assert_allclose(pairs[:, 0], pairs[:, 1], atol=1e-4)
    powers = (np.abs(pairs[:, 0, 1:4]) ** 2).mean(axis=1)
    np.testing.assert_allclose(spectra.products(samples, starts, 2.0, 0j, 1, 3), powers, rtol=1e-4)


@pytest.mark.parametrize("changes", [{"traffic": 0}, {"traffic": 1}, {"traffic": 1, "evm": 0.05}])
def test_the_floor_is_the_noise_at_any_load(changes):
    scene = replace(SITE, cells=(replace(CELL, **changes),))
    floor_db, unaligned_db = levels_db(scene, "floor_power", "unaligned_power")
    assert floor_db == pytest.approx(-20, abs=1.2)
    assert unaligned_db < -30


def test_a_barrage_shows_under_full_load():
    scene = replace(SITE, cells=(replace(CELL, traffic=1),), jammers=(Jammer("barrage", 10),))
    assert levels_db(scene, "floor_power", "unexplained_power") == pytest.approx(-9.6, abs=1.2)


@pytest.mark.parametrize("lte", [False, True])
def test_a_busy_cell_out_of_step_is_a_plateau_as_high_as_its_power(lte):
    other = Cell(pci=200, power_db=-5, delay_s=6.03e-3, traffic=1, lte=lte)
    scene = replace(SITE, cells=(CELL, other))
    unaligned_db, unexplained_db = levels_db(scene, "unaligned_power", "unexplained_power")
    assert unaligned_db == pytest.approx(-5, abs=1.5)
    assert unexplained_db < -11
