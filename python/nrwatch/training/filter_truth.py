"""What the filter should say of each moment of a simulated scene."""

import math

import numpy as np

from nrwatch.detection.measurements import Doubles
from nrwatch.sim import Jammer, Scene, Simulation
from nrwatch.sim.floor import floor_db

# Above these SJRs, in dB, a jammer that was on from the start is like a part of the site: noise,
# spurs, a filter's slope, far cells' SSBs or their traffic. Only its end gives it away.
_LIKE_THE_SITE_DB = {
    **{"barrage": -math.inf, "tone": 5.0, "multi_tone": 5.0},
    **{"partial_band": 11.9, "gated": 8.0, "ofdm": 3.0},
}
_LIKE_OTHER_SYSTEMS = ("barrage", "partial_band", "ofdm")  # while no cell has been found
_FAINT_DB = -5.6  # over the site's floor: no answer is wrong while a jammer is below it
_HARMLESS_DB = -28.0  # over the cell: nor below this, where its own distortion can lie


def evident_from(scene: Scene, times_s: Doubles, found_s: float, stored: bool) -> Doubles:
    """For each time, when it should be known that a jammer was on then. NaN where either will do.

    That is never for clean air, and at once for most jammers. Watching begins at the first time,
    a cell is first found at `found_s`, and `stored` says whether the filter starts with baselines.
    """
    known_s, begin_s = np.full(len(times_s), math.inf), times_s[0]
    background = sum(10 ** (-j.sjr_db / 10) for j in scene.jammers if j.spans[0][1] == math.inf)
    for jammer in scene.jammers:
        start_s, end_s = jammer.spans[0]
        from_s = np.full(len(times_s), -math.inf)
        if (
            start_s <= begin_s < end_s
            and _like_the_site(jammer)
            and (end_s == math.inf or not stored)
        ):
            from_s[:] = max(end_s, found_s) if end_s > found_s - 0.2 else math.inf
        elif jammer.kind in _LIKE_OTHER_SYSTEMS:
            from_s[times_s < found_s] = found_s if end_s > found_s - 0.2 else math.inf
        if end_s < math.inf:
            short_db = jammer.approach_db * np.clip(
                1 - (times_s - start_s) / jammer.approach_s, 0, 1
            )
            floor = 10 ** (floor_db(scene, start_s, end_s) / 10) + background
            least_db = max(10 * math.log10(floor) + _FAINT_DB, _HARMLESS_DB)
            faint = -jammer.sjr_db - short_db < least_db
            from_s[faint & (from_s < times_s)] = math.nan
        on = (start_s <= times_s) & (times_s < end_s)
        known_s[on] = np.minimum(known_s, from_s)[on]
    stop = round(times_s.max() * scene.rate_hz) + 1
    for silence in Simulation(scene).outages(0, stop) if scene.breaks else ():
        if silence.cause == "retuned":
            away = (silence.start_s <= times_s) & (times_s < silence.end_s)
            known_s[away & (known_s < math.inf)] = math.nan
    return known_s


def _like_the_site(jammer: Jammer) -> bool:
    whole = jammer.kind != "gated" or jammer.part == "ssb"
    return whole and jammer.sjr_db > _LIKE_THE_SITE_DB.get(jammer.kind, math.inf)
