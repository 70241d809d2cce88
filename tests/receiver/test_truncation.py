"""A base station that sends only part of an SSB."""

from dataclasses import replace

import numpy as np
import pytest

from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Cell, Channel, Frontend, Jammer, Scene, Simulation, add_awgn
from receiver.measuring import errors, extract, levels

SCENE = Scene(3.84e6, cells=(Cell(period_ms=5),), snr_db=None)
PERIOD, PSS, SYMBOL = 19_200, 550, 274  # samples


def underflow(samples, ends):
    """From the third on, each SSB stops at one of `ends`, in symbols. The noise is 20 dB down."""
    for period, end in enumerate(ends, 2):
        samples[period * PERIOD + PSS + round(end * SYMBOL) :][:3840] = 0
    add_awgn(samples, 0, 20, SCENE.reference, (1,))
    return samples


def test_it_is_told_and_the_error_covers_what_is_left():
    ends = np.linspace(0.5, 3.7, 17)
    got = extract(SCENE, 0.11, lambda x: underflow(x, ends))[0]
    assert [o.truncated for o in got] == [False] * 2 + [True] * 17 + [False] * 3
    assert np.all(levels(got) - errors(got) < 1.15e-8)


def test_a_pss_alone_brings_no_second_pci():
    samples = underflow(Simulation(SCENE).render(0, 40 * PERIOD), [1.05] * 38)
    # Faint pilots of another cell with the same PSS, as chance would now and then supply.
    other = replace(SCENE, cells=(Cell(4, period_ms=5, power_db=-32, traffic=0),))
    samples += Simulation(other).render(0, len(samples))
    got = Receiver(SearchConfig(3.84e6, watch_load=1)).push(samples)
    assert {o.pci for o in got} == {1}
    assert len(got) >= 39


STEPS = tuple((n * 5e-3 + (2 + n * 0.37 % 4) / 14e3, 20 * (-1) ** n) for n in range(20))


@pytest.mark.parametrize(
    "changes",
    [
        *({"jammers": (Jammer("gated", -30, part=part),)} for part in ("pss", "sss", "pbch")),
        *({"jammers": (Jammer(kind, -25),)} for kind in ("pulsed", "sweep", "false_pss")),
        {"jammers": (Jammer("false_pss", -10),), "cells": (Cell(off_air=((0.03, 0.0401),)),)},
        {"cells": (Cell(period_ms=5, channel=Channel("TDL-C", 1e-6, 500)),)},
        {"frontend": Frontend(gain_steps=STEPS)},
        {"frontend": Frontend(bits=8, gain_db=-12)},
    ],
)
def test_nothing_else_passes_for_it(changes):
    assert not any(o.truncated for o in extract(replace(SCENE, snr_db=30, **changes), 0.1)[0])
