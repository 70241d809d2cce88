"""Co-channel cells that send their SSBs in step."""

from dataclasses import replace

import numpy as np
import pytest

from nrwatch import _kernels
from nrwatch.nr.grid import ssb_grid
from nrwatch.nr.pbch import Mib
from nrwatch.receiver import Receiver
from nrwatch.receiver.mixture import _POLYNOMIALS
from nrwatch.sim import RE_POWER, Cell, Channel, Jammer, Scene, Simulation
from nrwatch.training.observe import hinted
from receiver.measuring import errors, extract, levels


def site(count, seed, snr_db=20, reach_s=4.7e-6):
    rng = np.random.default_rng(seed)
    cells = [
        Cell(
            int(pci),
            power_db=rng.uniform(-20, 0),
            delay_s=1e-3 + rng.uniform(-reach_s, reach_s),
            channel=Channel("TDL-" + "ABCD"[pci % 4]),
            traffic=0,
            resource_blocks=20,
        )
        for pci in rng.choice(1008, count, replace=False)
    ]
    cells[0] = replace(cells[0], power_db=0, delay_s=1e-3)
    return Scene(3.84e6, cells=tuple(cells), snr_db=snr_db, seed=seed)


@pytest.mark.parametrize(("count", "snr_db", "seed"), [(6, 20, 11), (6, 30, 12), (8, 25, 13)])
def test_every_neighbour_is_cancelled_down_to_the_noise(count, snr_db, seed):
    scene = site(count, seed, snr_db)
    got = extract(scene, 0.2)[0][1:]
    noise = RE_POWER / 10 ** (snr_db / 10)
    assert set(got[-1].neighbours) == {cell.pci for cell in scene.cells[1:]}
    np.testing.assert_allclose(levels(got), noise, rtol=0.2)
    assert np.all(levels(got) - errors(got) < 1.1 * noise)
    assert np.all(errors(got) < 0.15 * noise + 1e-3 * got[-1].neighbour_power)


def test_a_weak_jammer_is_not_cancelled_with_them():
    scene = replace(site(6, 14), jammers=(Jammer("barrage", 20),))
    assert levels(extract(scene, 0.2)[0][1:]).mean() == pytest.approx(2e-8, rel=0.06)


@pytest.mark.parametrize("sjr_db", [-10, 5, 15])
def test_a_tone_among_them_leaves_the_rest_of_the_residual_alone(sjr_db):
    got = extract(replace(site(6, 16), jammers=(Jammer("tone", sjr_db),)), 0.2)[0][1:]
    np.testing.assert_allclose(levels(got) - [o.tone_power for o in got], 1e-8, rtol=0.2)


def test_the_error_covers_a_pbch_that_does_not_decode():
    cells = (Cell(1, traffic=0, period_ms=5), Cell(5, traffic=0, period_ms=5, power_db=-29))
    got = [o for o in extract(Scene(3.84e6, cells=cells), 0.3)[0] if o.neighbour_power]
    assert got
    assert np.mean(levels(got) - errors(got)) < 1.01e-8
    assert errors(got).max() < 0.3e-8


def test_cells_in_step_do_not_depend_on_the_chunking():
    scene = site(6, 15, reach_s=2e-6)
    samples, results = Simulation(scene).render(0, 250_000), []
    for chunk in (250_000, 3_841):
        receiver = Receiver(hinted(scene))
        parts = (samples[at : at + chunk] for at in range(0, len(samples), chunk))
        results.append([o for part in parts for o in receiver.push(part)] + receiver.flush())
    assert len({o.pci for o in results[0]}) > 1
    for whole, chunked in zip(*results, strict=True):
        np.testing.assert_array_equal(whole.residual, chunked.residual)


@pytest.mark.usefixtures("instruction_set")
def test_a_short_channel_takes_few_parameters():
    sent = ssb_grid(77, 3, 4, Mib())
    gains = 1 + 0.5j * np.exp(-2j * np.pi * np.arange(240) / 384)
    grid = (sent * gains * np.exp(2j * np.arange(4))[:, None]).astype(np.complex64)
    signal, power, parameters = _kernels.fit_neighbour(grid, sent, _POLYNOMIALS, 1e-3)
    np.testing.assert_allclose(signal[1:], grid[1:], atol=0.02)
    assert power == pytest.approx(np.mean(np.abs(gains) ** 2), rel=0.01)
    assert parameters < 12


@pytest.mark.parametrize(
    "scene",
    [
        Scene(3.84e6, jammers=(Jammer("false_pss", -21),)),
        Scene(3.84e6, cells=(Cell(pss_boost_db=3),)),
    ],
)
def test_the_pss_has_no_say_in_the_cells_power(scene):
    for observation in extract(scene, 0.1)[0]:
        assert observation.signal_power == pytest.approx(RE_POWER, rel=0.05)
