"""One scene of an evaluation, and the sites that its parts draw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from numpy.random import Generator

from nrwatch.sim import Scene
from nrwatch.sim.draws import random_benign, widened

GAP_S = 1.2  # between jammers: longer than an incident is ever held open

# Every sample is made and read, so most sites take the lowest rates that hold their SSB.
_WIDE_SHARE = 0.05  # beside those with an I/Q image
_KEPT_AT_30_KHZ = 0.35  # which leaves a quarter of the sites at that spacing


class Trial(NamedTuple):
    scene: Scene
    duration_s: float
    conditions: tuple[str, ...] = ()  # names in `nrwatch.sim.BENIGN`, and of real recordings
    site: str = ""  # the row of results that it counts in


def draw_site(rng: Generator, conditions: Sequence[str], snr_db: float | None = None) -> Scene:
    """A fading cell with 1 to 4 beams, at a rate that suits `conditions`, which are yet to add."""
    site = random_benign(rng, 1.0, ())
    while site.cells[0].scs_hz == 30_000 and rng.random() > _KEPT_AT_30_KHZ:
        site = random_benign(rng, 1.0, ())
    if rng.random() < _WIDE_SHARE or "iq_image" in conditions:
        site = widened(rng, site)
    return site if snr_db is None else replace(site, snr_db=snr_db)
