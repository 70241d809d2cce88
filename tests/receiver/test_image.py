"""The radio's I/Q image."""

from dataclasses import replace

import numpy as np
import pytest

from nrwatch.sim import Cell, Frontend, Jammer, Scene
from receiver.measuring import errors, extract, levels

IMAGE = 0.03 - 0.02j
CONDITIONS = {
    "plain": {},
    "spurs": {"frontend": Frontend(spurs=((0.0, 35), (-7e5, 25)))},
    "tone": {"jammers": (Jammer("tone", -20),)},
    "barrage": {"jammers": (Jammer("barrage", -3, ((0.03, 1.0),)),)},
    "gated": {"jammers": (Jammer("gated", 0, ((0.03, 1.0),), part="pss"),)},
}


def scene_at(offset_hz, **changes):
    cell = Cell(ssb_offset_hz=offset_hz, period_ms=5, traffic=0.3)
    return replace(Scene(7.68e6, cells=(cell,), snr_db=30), **changes)


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("offset_hz", [0.0, -9e5])
def test_the_image_is_removed_from_the_first_ssbs(offset_hz, condition):
    scene = scene_at(offset_hz, **CONDITIONS[condition])
    perfect, idle = extract(scene, 0.08)
    got, extractor = extract(scene, 0.08, lambda x: x + IMAGE * x.conj())
    assert idle.image == 0
    assert extractor.image == pytest.approx(IMAGE, abs=2e-3)
    np.testing.assert_allclose(levels(got), levels(perfect), rtol=0.08)


@pytest.mark.parametrize("offset_hz", [0.0, -9e5])
def test_noise_free_input_comes_to_no_harm(offset_hz):
    got, extractor = extract(scene_at(offset_hz, snr_db=None), 0.08)
    assert abs(extractor.image) < 1e-4
    assert min(o.snr_db for o in got) > 50
    assert np.all(errors(got) < 0.1 * levels(got))


def test_a_changing_image_is_followed():
    got, extractor = extract(
        scene_at(0.0), 0.4, lambda x: x + np.linspace(0.03, 0.04, len(x)) * x.conj()
    )
    assert extractor.image == pytest.approx(0.04, abs=4e-3)
    assert levels(got).max() < 1.15e-9
