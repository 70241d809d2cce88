"""Random sites, jammers and mixes of conditions, each a pure function of a NumPy generator."""

import math
from collections.abc import Iterable
from dataclasses import replace

from numpy.random import Generator

from nrwatch.nr.numerology import SSB_SUBCARRIERS
from nrwatch.sim.cell import Cell
from nrwatch.sim.common import Spans
from nrwatch.sim.conditions import BENIGN as BENIGN
from nrwatch.sim.conditions import add_benign as add_benign
from nrwatch.sim.conditions import log_uniform, pick, random_channel
from nrwatch.sim.jammers import PARTS, Jammer
from nrwatch.sim.scene import Scene

_BEAM_COUNTS = (1, 1, 1, 1, 1, 1, 1, 2, 2, 4)  # more beams cost more to simulate, for the same time
_FREQUENCIES_HZ = {15_000: (632.55e6, 1842.05e6), 30_000: (2524.95e6, 3499.68e6)}
_WIDE_SUBCARRIERS = (384, 384, 512)  # sample rates that leave room for an SSB off the centre
# How often each condition is in a random mix. Several of them add cells, or hide all else.
_USUAL_CHANCE = 0.2
_CHANCES = {
    "control": 0.5,
    **dict.fromkeys(("neighbours", "busy_neighbours", "windowing"), 0.15),
    **dict.fromkeys(("new_neighbour", "neighbour_traffic", "data_beams", "lte"), 0.08),
    **dict.fromkeys(("iq_image", "uplink", "phones", "lost_beam", "longer_period"), 0.1),
    **dict.fromkeys(("off_air", "underflows", "retunes", "dead_input"), 0.1),
    **dict.fromkeys(("clipping", "hidden_clipping"), 0.1),
    **dict.fromkeys(("many_cells", "repeat"), 0.04),
}


def random_site(rng: Generator, snr_db: float | None = None) -> Scene:
    """One fading cell with one beam, and a flawless radio at a rate just over the SSB's width."""
    scs_hz = pick(rng, (15_000, 30_000))
    cell = Cell(
        pci=int(rng.integers(1008)),
        scs_hz=scs_hz,
        beams=(int(rng.integers(4)),),
        delay_s=rng.uniform(0, 15e-3),
        first_sfn=int(rng.integers(1024)),
        pss_boost_db=pick(rng, (0.0, 3.0)),
        traffic=rng.uniform(0, 1),
        channel=random_channel(rng),
    )
    drawn_db = rng.uniform(0, 40)  # drawn even if unused, so that a seed is one site at any SNR
    return Scene(
        rate_hz=float(pick(rng, (256, 288, 320)) * scs_hz),
        frequency_hz=pick(rng, _FREQUENCIES_HZ[scs_hz]),
        cells=(cell,),
        snr_db=drawn_db if snr_db is None else snr_db,
        clock_ppm=rng.uniform(-5, 5),
        seed=int(rng.integers(2**63)),
    )


def random_jammer(
    rng: Generator, kind: str, sjr_db: float, spans: Spans = ((0.0, math.inf),)
) -> Jammer:
    """A jammer with random settings. A false PSS falls on the real one."""
    jammer = Jammer(kind, sjr_db, tuple(spans))
    if kind == "partial_band":
        width = rng.uniform(0.1, 0.8) * SSB_SUBCARRIERS
        low = rng.uniform(0, SSB_SUBCARRIERS - width)
        return replace(jammer, band=(low, low + width))
    if kind in ("tone", "multi_tone"):
        count = 1 if kind == "tone" else int(rng.integers(2, 9))
        between = rng.random(count) * pick(rng, (0, 1, 1))
        tones = rng.choice(SSB_SUBCARRIERS - 1, count, replace=False) + between
        return replace(jammer, tones=tuple(tones.tolist()))
    if kind == "sweep":
        band = (-rng.uniform(-10, 120), SSB_SUBCARRIERS + rng.uniform(-10, 120))
        return replace(jammer, band=band, period_s=log_uniform(rng, 20e-6, 10e-3))
    if kind == "pulsed":
        return replace(jammer, duty=rng.uniform(0.1, 0.6), period_s=log_uniform(rng, 50e-6, 2e-3))
    if kind == "gated":
        return replace(jammer, part=pick(rng, list(PARTS)))
    if kind == "ofdm":
        return replace(jammer, aligned=pick(rng, (True, False)), order=pick(rng, (4, 16, 64)))
    if kind == "false_pss":
        delay_s, cfo_hz = rng.uniform(-1e-6, 2e-6), rng.uniform(-1500, 1500)
        return replace(jammer, n_id_2=int(rng.integers(3)), delay_s=delay_s, cfo_hz=cfo_hz)
    return jammer


def random_benign(
    rng: Generator, duration_s: float, conditions: Iterable[str] | None = None
) -> Scene:
    """A random site with 1 to 4 beams, under the `conditions` named or a random mix of BENIGN."""
    scene = random_site(rng)
    beams = sorted(rng.choice(4, pick(rng, _BEAM_COUNTS), replace=False).tolist())
    gains_db = rng.permutation([0.0, *rng.uniform(-12, 0, len(beams) - 1)]).tolist()
    cell = replace(scene.cells[0], beams=tuple(beams), beam_gains_db=tuple(gains_db))
    names = random_conditions(rng) if conditions is None else list(conditions)
    scene = replace(scene, cells=(cell,))
    return add_benign(rng, widened(rng, scene) if "iq_image" in names else scene, duration_s, names)


def random_conditions(rng: Generator) -> list[str]:
    """A mix of about six of BENIGN."""
    return [name for name in BENIGN if rng.random() < _CHANCES.get(name, _USUAL_CHANCE)]


def widened(rng: Generator, scene: Scene) -> Scene:
    """`scene` at a rate of 1.6 to 2.1 times its SSB's width."""
    return replace(scene, rate_hz=float(pick(rng, _WIDE_SUBCARRIERS) * scene.cells[0].scs_hz))
