"""Beams that change their period or go away, and cells that are followed but not reported."""

from dataclasses import replace

import pytest

from nrwatch.receiver import Acquisition, Expected, Extractor, SchmidlCox
from nrwatch.receiver.window import SparseWindow
from nrwatch.sim import Cell, Jammer, Scene, Simulation
from nrwatch.training.observe import hinted

RATE_HZ = 3.84e6


def sightings(scene, duration_s, **hints):
    acquisition = Acquisition(replace(hinted(scene), **hints))
    source = SparseWindow(Simulation(scene).render, RATE_HZ)
    steps = source.steps(round(duration_s * RATE_HZ))
    return [sighting for _ in steps for sighting in acquisition.advance(source)]


def times_s(seen):
    return [round(each.sample / RATE_HZ, 2) for each in seen]


def skipping(period_ms, start_s, end_s):
    """The spans that leave one 20 ms SSB in each `period_ms`."""
    numbers = range(round(start_s * 50), round(end_s * 50))
    return tuple((n / 50 - 1e-3, n / 50 + 1e-3) for n in numbers if n % (period_ms // 20))


@pytest.mark.parametrize("period_ms", [40, 80, 160])
def test_a_period_that_grows_is_learnt_and_so_is_its_return(period_ms):
    scene = Scene(RATE_HZ, cells=(Cell(off_air=skipping(period_ms, 0.32, 1.28)),))
    seen = sightings(scene, 1.5)
    assert max(times_s(s for s in seen if not s.found)) < 0.32 + 3 * period_ms / 1e3
    assert sum(s.found for s in seen) == len(Simulation(scene).ssbs(0, round(1.49 * RATE_HZ)))
    assert [s.period_s for s in seen if 1.0 < s.sample / RATE_HZ < 1.29][-1] == period_ms / 1e3
    assert seen[-1].period_s == 0.02


def test_a_jammer_on_every_other_ssb_is_no_longer_period():
    seen = sightings(Scene(RATE_HZ, jammers=(Jammer("barrage", -20, skipping(40, 0.2, 1)),)), 1)
    assert len(seen) == 50
    assert sum(not s.found for s in seen) == 20


def two_cells(off_air=((0.3, 9.0),), **changes):
    cells = Cell(1, traffic=0, off_air=off_air), Cell(5, traffic=0, delay_s=2e-3)
    return Scene(RATE_HZ, cells=cells, **changes)


def test_a_beam_that_has_gone_is_dropped():
    assert 3.2 < max(times_s(s for s in sightings(two_cells(), 3.6) if s.pci == 1)) < 3.4


@pytest.mark.parametrize(
    ("scene", "hints"),
    [
        (replace(two_cells(), cells=two_cells().cells[:1]), {}),
        (two_cells(), {"pci": 1}),
        (two_cells((), jammers=(Jammer("gated", -20, ((0.3, 9.0),)),)), {}),
    ],
    ids=["the last", "the last reported", "masked"],
)
def test_other_missing_beams_are_kept(scene, hints):
    last = [s for s in sightings(scene, 3.6, **hints) if s.pci == 1][-1]
    assert not last.found
    assert last.sample > 3.5 * RATE_HZ


def test_a_pci_chooses_what_is_reported():
    scene = two_cells(())
    seen = sightings(scene, 0.1, pci=5)
    assert {(s.pci, s.reported) for s in seen} == {(1, False), (5, True)}
    source = SparseWindow(Simulation(scene).render, RATE_HZ)
    for sighting in seen:
        observation = Extractor(RATE_HZ).extract(
            source, SchmidlCox(RATE_HZ).refine(source, sighting)
        )
        assert observation.reported == observation.blanked().reported == sighting.reported


def test_other_cells_do_not_stand_for_the_wanted_one():
    expected = (Expected(0.0, 15_000, 1, 0, 0.02),)
    seen = sightings(two_cells(((0.0, 0.5),)), 0.7, pci=1, expected=expected)
    wanted = [s for s in seen if s.reported]
    assert sum(not s.found for s in wanted) >= 20
    assert times_s(s for s in wanted if s.found)[0] == 0.5
