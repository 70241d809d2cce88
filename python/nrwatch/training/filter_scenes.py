"""The scenes that the filter learns from: short, varied, and with events close together."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from nrwatch.sim import KINDS, Cell, Channel, Jammer, Recording, Scene, Simulation
from nrwatch.sim.conditions import RADIO_CONDITIONS, add_benign, log_uniform, pick, random_channel
from nrwatch.sim.draws import random_benign, random_conditions, random_jammer, widened
from nrwatch.sim.floor import floor_db

_STREAM = 2  # of random numbers; evaluation uses those from 100 up
# The conditions that are hardest to tell from jamming. A scene has up to two, beside its mix.
_HARD = (
    *("gain_steps", "gain_steps", "gain_ramps", "gain_ramps", "agc", "agc", "shadowing", "lte"),
    *("lte", "busy_neighbours", "busy_neighbours", "neighbour_traffic", "data_beams", "many_cells"),
    *("uplink", "phones", "retunes", "spurs", "drops", "off_air", "new_neighbour", "machinery"),
    *("deep_fading", "peak_limit", "clipping", "underflows"),
)
# Flat noise and look-alikes are the hardest to tell from benign air, so they come more often.
_KINDS = (*KINDS, "barrage", "barrage", "barrage", "ofdm", "pulsed", "gated")
_SHAPED = (*[*KINDS][1:], "tone", "tone", "tone", "gated", "gated", "partial_band")
_LINES = ("spurs", "spurs", "dc_spike", "deep_fading", "many_cells")
_NARROW = ("tone", "multi_tone", "false_pss")
_PERIODS_MS = (*[20] * 14, 5, 10, 10, 40, 80, 160)
_DISTORTING = (
    *("peak_limit", "peak_limit", "hidden_clipping", "hidden_clipping", "clipping", "underflows"),
    *("underflows", "dead_input", "fast_fading", "agc", "busy_neighbours", "many_cells"),
)
_NO_CELL_DB = -80.0
_STRONG_SPUR_DB = 19.0  # over one element of the cell, which is an SJR of +5 dB
CALIBRATION_S = 0.8  # of clean air, at the start of a scene with such a spur


class _Group(NamedTuple):
    """Scenes of like length. Shorter ones give more sites for the same work."""

    first: int  # scene's number
    durations_s: tuple[float, float]
    hard: tuple[str, ...]
    hard_counts: tuple[int, ...]
    jammed_share: float
    at_once_share: float  # of those: a jammer is on from the first sample
    turned_down_share: float
    kinds: tuple[str, ...] = _KINDS
    sjrs_db: tuple[float, float] | None = None  # None: from the weakest that the site can show
    moves_gain: bool = False


_GROUPS = (
    _Group(0, (3, 14), _HARD, (0, 1, 1, 2), 0.72, 0.2, 0.12),
    _Group(400, (1.8, 5), _HARD, (0, 1, 1, 2), 0.72, 0.3, 0.2),
    _Group(1400, (1.4, 2.6), _HARD + _DISTORTING, (0, 1, 1, 1, 2, 2), 0.6, 0.2, 0.15),
    # The first moments, where a jammer's shape is all that tells it from the radio's spurs.
    _Group(4800, (0.5, 0.9), _LINES, (0, 0, 1, 2), 0.8, 0.9, 0.0, _SHAPED, (-12, 10)),
    # A gain that moves fast, against flat noise.
    _Group(5250, (1.8, 3), _HARD, (0, 0, 0, 1), 0.5, 0.0, 0.2, ("barrage",), moves_gain=True),
)


def draw_scene(number: int) -> tuple[Scene, float]:
    """A scene and its duration in seconds, which depend on its number alone."""
    rng, rare = (np.random.default_rng([_STREAM, number, *more]) for more in ((), (1,)))
    group = max(group for group in _GROUPS if group.first <= number)
    duration_s = log_uniform(rng, *group.durations_s)
    usual_share = pick(rng, (0.0, 0.3, 0.6, 1.0, 1.0))
    names = [name for name in random_conditions(rng) if rng.random() < usual_share]
    names += [pick(rng, group.hard) for _ in range(pick(rng, group.hard_counts))]
    scene = _site(rng, "iq_image" in names)
    if rare.random() < 0.025:  # as a digital loop or a simulator gives
        scene = replace(scene, snr_db=rare.uniform(45, 100))
    if rng.random() < 0.04:
        scene = _looped(rng, scene, [name for name in names if name not in RADIO_CONDITIONS])
        names = [name for name in names if name in RADIO_CONDITIONS]
    scene = add_benign(rng, scene, duration_s, names)
    if group.moves_gain:
        scene = _with_moving_gain(rng, scene, duration_s)
    if scene.recording is None and rng.random() < 0.04:
        lte = (cell for cell in scene.cells if cell.lte)
        scene = replace(scene, cells=(replace(scene.cells[0], power_db=_NO_CELL_DB), *lte))
    elif scene.recording is None and rare.random() < 0.03 and scene.cells[0].period_ms <= 20:
        scene = _with_strong_spur(rare, scene)
    jammers = _background(rng, scene)
    if rng.random() < group.jammed_share:
        at_once = rng.random() < group.at_once_share
        start_s = 0.0 if at_once else rng.uniform(0.1, 0.6 * duration_s if group.first else 3.5)
        start_s += CALIBRATION_S * has_strong_spur(scene)
        jammers += _jammers(rng, scene, group, start_s, duration_s)
    scene = replace(scene, jammers=tuple(jammers))
    if rng.random() < group.turned_down_share:
        scene = _turn_gain_down(rng, scene)
    return scene, duration_s


def has_strong_spur(scene: Scene) -> bool:
    """Whether it has a spur that is benign only to a filter that was calibrated on it."""
    return any(hz and db > _STRONG_SPUR_DB for hz, db in scene.frontend.spurs)


def _with_strong_spur(rng: Generator, scene: Scene) -> Scene:
    cell = scene.cells[0]
    place_hz = cell.ssb_offset_hz + rng.uniform(-120, 120) * cell.scs_hz
    spurs = *scene.frontend.spurs, (place_hz, _STRONG_SPUR_DB + rng.uniform(0, 20))
    return replace(scene, frontend=replace(scene.frontend, spurs=spurs))


def _with_moving_gain(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """One step or quick ramp, most often upwards and under a steady cell."""
    start_s, length_s = (
        rng.uniform(0.1, 0.6) * duration_s,
        pick(rng, (1e-3, *rng.uniform(0.2, 1.2, 2))),
    )
    ramp = start_s, start_s + length_s, rng.uniform(3, 18) * pick(rng, (1, 1, 1, -1))
    ours, *others = scene.cells
    ours = replace(ours, channel=pick(rng, (_gentle(rng), ours.channel)))
    radio = replace(scene.frontend, gain_ramps=(ramp,))
    return replace(scene, cells=(ours, *others), frontend=radio)


def _gentle(rng: Generator) -> Channel:
    return Channel("TDL-D", log_uniform(rng, 20e-9, 300e-9), log_uniform(rng, 0.3, 20))


def _site(rng: Generator, wide: bool) -> Scene:
    scene = random_benign(rng, 1.0, ())
    if scene.cells[0].scs_hz == 30_000:  # which costs twice as much to simulate
        scene = random_benign(rng, 1.0, ())
    cell = scene.cells[0]
    cell = replace(
        cell,
        channel=pick(rng, (None, _gentle(rng), *[cell.channel] * 6)),
        period_ms=pick(rng, _PERIODS_MS),
        traffic=pick(rng, (0.0, 1.0, cell.traffic, cell.traffic)),
        traffic_hold_s=pick(rng, (None, None, log_uniform(rng, 0.02, 3))),
    )
    snr_db = pick(rng, (rng.uniform(-5, 45), rng.uniform(0, 40), rng.uniform(10, 30)))
    scene = replace(scene, cells=(cell,), snr_db=snr_db)
    return widened(rng, scene) if wide or rng.random() < 0.04 else scene


def _looped(rng: Generator, scene: Scene, conditions: list[str]) -> Scene:
    """A few milliseconds of a site on repeat under fresh noise, as labs play their recordings."""
    cell = replace(scene.cells[0], delay_s=rng.uniform(1e-4, 1e-3), period_ms=20)
    site = replace(scene, cells=(cell,), snr_db=rng.uniform(5, 35), clock_ppm=0.0)
    site = add_benign(rng, site, 10.0, conditions)
    count = round(pick(rng, (rng.uniform(4e-3, 19e-3), 10e-3, 20e-3)) * site.rate_hz)
    simulation = Simulation(site)
    samples, ssbs = simulation.render(0, count), tuple(simulation.ssbs(0, count))
    channel = pick(rng, (None, None, random_channel(rng)))
    recording = Recording(samples, site.reference.re_power, cell.scs_hz, None, ssbs, channel)
    # Its cells say only where to search, and how much the recording holds beside the first.
    noise = Cell(power_db=-(site.snr_db or 0), traffic=1.0, delay_s=5e-3, scs_hz=cell.scs_hz)
    return replace(site, cells=(*site.cells, noise), snr_db=scene.snr_db, recording=recording)


def _background(rng: Generator, scene: Scene) -> list[Jammer]:
    """What real air has and the simulated cells lack: far cells' SSBs, and uneven noise."""
    above_db = (scene.snr_db or 0) + rng.uniform(-4, 6)
    options = (
        Jammer("gated", rng.uniform(9, 30), channel=pick(rng, (None, random_channel(rng)))),
        Jammer("ofdm", rng.uniform(10, 30), aligned=pick(rng, (True, False))),
        random_jammer(rng, "partial_band", max(above_db, 12)),
    )
    return [each for each in options if rng.random() < 0.05 and _can_aim(scene, each)]


def _can_aim(scene: Scene, jammer: Jammer) -> bool:
    return not jammer.locks or scene.recording is None or bool(scene.recording.ssbs)


def _jammers(
    rng: Generator, scene: Scene, group: _Group, start_s: float, duration_s: float
) -> list[Jammer]:
    """One after another. Some follow with no pause, as one jammer that changes its kind."""
    jammers, slowness = [], 1 + scene.cells[0].period_ms / 80
    while start_s < duration_s - 0.3:
        length_s = pick(rng, (log_uniform(rng, 0.06, 8), rng.uniform(0.3, 1.5))) * slowness
        span = (start_s, start_s + length_s + (0.5 if start_s == 0 else 0))
        kind = pick(rng, group.kinds)
        sjr_db = rng.uniform(*group.sjrs_db) if group.sjrs_db else _sjr_db(rng, scene, kind, span)
        jammer = random_jammer(rng, kind, sjr_db, (span,))
        if rng.random() < 0.15:
            jammer = replace(jammer, channel=random_channel(rng))
        if rng.random() < 0.15 and length_s > 0.7:
            rise_db, rise_s = rng.uniform(5, 30), rng.uniform(0.3, 0.8) * length_s
            jammer = replace(jammer, approach_db=rise_db, approach_s=rise_s)
        if kind == "false_pss" and rng.random() < 0.2:
            jammer = replace(jammer, delay_s=rng.uniform(1e-3, 19e-3), sjr_db=rng.uniform(-15, 8))
        jammers += [jammer] * _can_aim(scene, jammer)
        start_s = span[1] + pick(rng, (0.0, *[rng.uniform(0.5, 2.5)] * 8, rng.uniform(2, 6)))
    return jammers


def _sjr_db(rng: Generator, scene: Scene, kind: str, span: tuple[float, float]) -> float:
    """Many are near the weakest that the site can show, and the rest are anywhere."""
    radio = scene.frontend
    steady = not (scene.cells[1:] or radio.gain_steps or radio.gain_ramps or radio.agc)
    weakest_db = -floor_db(scene, *span) + (5.5 if steady or kind in _NARROW else -2)
    lowest_db = pick(rng, (weakest_db - 3, weakest_db - 12, -12, -42))
    return float(rng.uniform(min(lowest_db, weakest_db - 3), weakest_db))


def _turn_gain_down(rng: Generator, scene: Scene) -> Scene:
    """As a person or a slow control does: down after a strong jammer starts, and up after it."""
    steps = list(scene.frontend.gain_steps)
    for jammer in scene.jammers:
        (start_s, end_s), change_db = jammer.spans[0], rng.uniform(3, 25)
        if end_s < math.inf and -jammer.sjr_db > floor_db(scene, start_s, end_s) + 2:
            down_s = start_s + rng.uniform(0, min(end_s - start_s, pick(rng, (0.1, 0.5, 2))))
            steps += [(down_s, -change_db), (end_s + rng.uniform(0, 0.5), change_db)]
    return replace(scene, frontend=replace(scene.frontend, gain_steps=tuple(sorted(steps))))
