"""Clipping, before and behind the radio's DC removal."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from nrwatch import _kernels
from nrwatch.sim import Cell, Frontend, Jammer, Scene
from receiver.measuring import errors, extract, levels

SCENE = Scene(3.84e6, cells=(Cell(period_ms=5),), snr_db=35)
DEVIATION = 0.0102  # of I or Q during the SSB


def remove_dc(samples, step):
    return samples - lfilter([step], [1, step - 1], samples)


@pytest.mark.parametrize("step", [0, 1e-4, 1e-3])
@pytest.mark.parametrize(
    ("i", "q"), [((-9, 1.3), (-9, 9)), ((-9, 9), (-1.6, 9)), ((-1.5, 1.5), (-1.5, 1.5))]
)
def test_the_error_bounds_the_distortion_closely(i, q, step):
    def overdrive(x):
        x = x / DEVIATION
        return remove_dc(x.real.clip(*i) + 1j * x.imag.clip(*q), step) * DEVIATION

    got = extract(SCENE, 0.06, overdrive)[0][1:]
    distortion = levels(got) - levels(extract(SCENE, 0.06, lambda x: remove_dc(x, step))[0][1:])
    assert all(o.clipped > 0 for o in got)
    assert np.all(errors(got) > distortion)
    assert np.median(errors(got) / distortion) < 2.6


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"snr_db": None},
        *({"frontend": Frontend(bits=8, gain_db=gain_db)} for gain_db in (-6, 6, 18)),
        *({"jammers": (Jammer(kind, -30),)} for kind in ("tone", "sweep", "pulsed")),
        {"jammers": (Jammer("tone", -30),), "frontend": Frontend(bits=8)},
        {"jammers": (Jammer("sweep", -60),), "snr_db": None},
    ],
)
@pytest.mark.parametrize("step", [0, 1e-4])
def test_nothing_else_passes_for_clipping(changes, step):
    got = extract(replace(SCENE, **changes), 0.1, lambda x: remove_dc(x, step))[0]
    assert not any(o.clipped for o in got)


@pytest.mark.parametrize("count", [0, 7, 8, 1003])
def test_the_kernel_counts_as_a_plain_reference_does(count):
    values = np.random.default_rng(count).integers(-20, 20, (count, 2)).astype(np.float32)
    rails = [sign * part for part in values[: count // 8 * 8].T for sign in (1, -1) if len(part)]
    expected = tuple(
        max((int(np.sum(x >= x.max() - reach * np.ptp(x))) for x in rails), default=0)
        for reach in (0, 0.125)
    )
    assert _kernels.crowd_at_rails(values.view(np.complex64).ravel(), 0, 0.125) == expected
