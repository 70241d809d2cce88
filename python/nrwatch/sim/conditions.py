"""Benign conditions by name. Each adds to a scene, with settings from a NumPy generator."""

import cmath
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

from numpy.random import Generator

from nrwatch.errors import InputError
from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS
from nrwatch.sim.cell import Cell
from nrwatch.sim.channel import PROFILES, Channel
from nrwatch.sim.common import Spans, amplitude
from nrwatch.sim.frontend import Agc
from nrwatch.sim.machinery import Machinery
from nrwatch.sim.scene import Scene
from nrwatch.sim.timeline import Break

MAX_CELLS = 8  # conditions add no more

_T = TypeVar("_T")
_GAIN_RANGE_DB = 20.0  # each way from the first gain
# What a neighbour does not take from the first cell.
_NOT_SHARED = (
    *("off_air", "underflows", "traffic_steps", "period_steps", "lost_beams", "traffic_hold_s"),
    *("data_beams_db", "evm", "downlink"),
)


def pick(rng: Generator, options: Sequence[_T]) -> _T:
    return options[int(rng.integers(len(options)))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_channel(rng: Generator) -> Channel:
    profile = pick(rng, list(PROFILES))
    return Channel(profile, log_uniform(rng, 20e-9, 400e-9), log_uniform(rng, 1, 200))


def add_benign(rng: Generator, scene: Scene, duration_s: float, conditions: Iterable[str]) -> Scene:
    """`scene` under the conditions named, with random settings, and events within `duration_s`."""
    names = set(conditions)
    for name in sorted(names - set(BENIGN)):
        raise InputError(f"unknown condition {name!r}; the conditions are {', '.join(BENIGN)}")
    for name in sorted(names & set(_CELL_CONDITIONS)):
        if scene.recording is not None or not scene.cells:
            raise InputError(f"the condition {name} needs a simulated cell")
    for name in BENIGN:
        if name in names:
            scene = (_CELL_CONDITIONS | RADIO_CONDITIONS)[name](rng, scene, duration_s)
    return scene


def _with_cell(scene: Scene, **changes: Any) -> Scene:
    return replace(scene, cells=(replace(scene.cells[0], **changes), *scene.cells[1:]))


def _with_radio(scene: Scene, **changes: Any) -> Scene:
    return replace(scene, frontend=replace(scene.frontend, **changes))


def _times(rng: Generator, duration_s: float, every_s: float) -> list[float]:
    """At least one moment, and about one in `every_s`."""
    count = 1 + rng.poisson(duration_s / every_s)
    return sorted(rng.uniform(0.1 * duration_s, 0.95 * duration_s, count).tolist())


def _spells(rng: Generator, duration_s: float) -> Spans:
    """Disjoint spans of 0.1 to 2 s, or less in a short scene."""
    times = _times(rng, duration_s, 30)
    return tuple(
        (start, start + min(log_uniform(rng, 0.1, 2), (following - start) / 2))
        for start, following in zip(times, [*times[1:], duration_s], strict=True)
    )


def _fading(low_hz: float, high_hz: float, longest_s: float) -> "_Condition":
    """Rayleigh fading. With short echoes the whole SSB fades at once, and so deeply."""

    def condition(rng: Generator, scene: Scene, duration_s: float) -> Scene:
        profile = pick(rng, ("TDL-A", "TDL-B", "TDL-C"))
        spread_s, doppler_hz = log_uniform(rng, 10e-9, longest_s), rng.uniform(low_hz, high_hz)
        return _with_cell(scene, channel=Channel(profile, spread_s, doppler_hz))

    return condition


def _add_neighbour(rng: Generator, scene: Scene, late_s: float = 0.0, **changes: Any) -> Scene:
    """Another cell on the carrier, in step with the first but for `late_s`."""
    if len(scene.cells) >= MAX_CELLS:
        return scene
    ours, taken = scene.cells[0], {cell.pci for cell in scene.cells}
    n_id_2 = int(rng.integers(3))
    cell = replace(
        ours,
        pci=pick(rng, [pci for pci in range(n_id_2, 1008, 3) if pci not in taken]),
        beam_gains_db=tuple(rng.uniform(-6, 0, len(ours.beams)).tolist())
        if ours.beams[1:]
        else None,
        power_db=ours.power_db - rng.uniform(0, 20),
        delay_s=ours.delay_s + rng.uniform(-0.3, 1.2) * CP_FRACTION / ours.scs_hz,
        cfo_hz=ours.cfo_hz + rng.uniform(-0.1e-6, 0.1e-6) * (scene.frequency_hz or 1e9),
        first_sfn=pick(rng, (ours.first_sfn, int(rng.integers(1024)))),
        pss_boost_db=pick(rng, (0.0, 3.0)),
        traffic=rng.uniform(0, 1),
        channel=random_channel(rng),
        control=ours.control or ours.downlink is not None,
        phones=min(ours.phones, 1),
        **{name: getattr(Cell(), name) for name in _NOT_SHARED},
    )
    cell = replace(cell, delay_s=cell.delay_s + late_s, **changes)
    return replace(scene, cells=(*scene.cells, cell))


def _neighbours(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    for _ in range(pick(rng, (1, 1, 2))):
        scene = _add_neighbour(rng, scene)
    return scene


def _new_neighbour(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    return _add_neighbour(rng, scene, off_air=((0.0, rng.uniform(0.3, 0.8) * duration_s),))


def _neighbour_traffic(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Its SSBs come 5, 10 or 15 ms after ours, so its data falls on them."""
    known = len(scene.cells)
    cells = _add_neighbour(rng, scene, traffic_hold_s=log_uniform(rng, 0.02, 3)).cells
    moved = (replace(c, delay_s=c.delay_s + pick(rng, (5e-3, 10e-3, 15e-3))) for c in cells[known:])
    return replace(scene, cells=(*scene.cells, *moved))


def _busy_neighbours(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """One or two at any timing, as in an FDD band, whose load changes."""
    for _ in range(pick(rng, (1, 1, 2))):
        scene = _add_neighbour(
            rng,
            scene,
            rng.uniform(0, 20e-3),
            power_db=scene.cells[0].power_db - rng.uniform(3, 15),
            traffic=rng.uniform(0.3, 1),
            traffic_hold_s=log_uniform(rng, 0.02, 3),
        )
    return scene


def add_cells(rng: Generator, scene: Scene, total: int) -> Scene:
    """`scene` with `total` cells: with their SSBs on ours, in step at other times, or at any."""
    timing = pick(rng, ("aligned", "in step", "any", "mixed"))
    for _ in range(total - len(scene.cells)):
        options = {"aligned": 0.0, "in step": 5e-3 * rng.integers(4), "any": rng.uniform(0, 20e-3)}
        late_s = options[pick(rng, list(options)) if timing == "mixed" else timing]
        scene = _add_neighbour(
            rng,
            scene,
            late_s,
            power_db=scene.cells[0].power_db - rng.uniform(3, 20),
            traffic_hold_s=pick(rng, (None, log_uniform(rng, 0.02, 3))),
        )
    return scene


def _data_beams(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Each neighbour sends data on beams up to 12 dB over its SSB. One is added if need be."""
    if not scene.cells[1:]:
        scene = _neighbour_traffic(rng, scene, duration_s)
    ours, *others = scene.cells
    for number, cell in enumerate(others):
        gains_db = (rng.uniform(6, 12), *rng.uniform(-6, 12, rng.integers(1, 4)).tolist())
        others[number] = replace(cell, data_beams_db=gains_db)
    return replace(scene, cells=(ours, *others))


def _lte(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """An FDD cell on the same carrier, in step or not, whose load changes."""
    ours = scene.cells[0]
    in_step_s = 1e-3 * rng.integers(10) + rng.uniform(-1e-6, 4e-6)
    cell = Cell(
        pci=int(rng.integers(504)),
        lte=True,
        ssb_offset_hz=ours.ssb_offset_hz,
        # Relative to our power per hertz.
        power_db=ours.power_db - rng.uniform(3, 20) - 10 * math.log10(ours.scs_hz / 15_000),
        delay_s=ours.delay_s + pick(rng, (in_step_s, rng.uniform(0, 10e-3))),
        cfo_hz=ours.cfo_hz + rng.uniform(-0.1e-6, 0.1e-6) * (scene.frequency_hz or 1e9),
        traffic=rng.uniform(0, 1),
        traffic_hold_s=log_uniform(rng, 0.1, 5),
        resource_blocks=100,
        channel=random_channel(rng),
    )
    return replace(scene, cells=(*scene.cells, cell)[:MAX_CELLS])


def idle_then_busy(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """The first cell is nearly idle, then goes between that and full load."""
    times = _times(rng, duration_s, 8)
    steps = tuple((time_s, (1.0, 0.05)[n % 2]) for n, time_s in enumerate(times))
    return _with_cell(scene, traffic=0.05, traffic_steps=steps)


def _peak_limit(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    return _with_cell(idle_then_busy(rng, scene, duration_s), evm=rng.uniform(0.02, 0.06))


def _iq_image(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """The radio is tuned beside the SSB, as far as its rate allows, and mirrors traffic onto it."""
    cell = scene.cells[0]
    room = max(0.45 * scene.rate_hz / cell.scs_hz - SSB_SUBCARRIERS / 2, 0)
    offset_hz = pick(rng, (-1, 1)) * round(rng.uniform(0.4, 1) * room) * float(cell.scs_hz)
    moved_hz = offset_hz - cell.ssb_offset_hz
    scene = replace(
        scene,
        frequency_hz=scene.frequency_hz and scene.frequency_hz - moved_hz,
        cells=tuple(replace(c, ssb_offset_hz=c.ssb_offset_hz + moved_hz) for c in scene.cells),
    )
    error = cmath.rect(2 * amplitude(-rng.uniform(25, 40)), rng.uniform(0, 2 * math.pi))
    gain_db, phase_deg = 20 * math.log10(1 + error.real), math.degrees(error.imag)
    scene = _with_radio(scene, iq_gain_db=gain_db, iq_phase_deg=phase_deg)
    return idle_then_busy(rng, scene, duration_s)


def _shadowing(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Each cell has its own."""
    depth_db, time_s = rng.uniform(3, 8), log_uniform(rng, 1, 10)
    cells = []
    for cell in scene.cells:
        channel = cell.channel or Channel("TDL-D", doppler_hz=1)
        shadowed = replace(channel, shadowing_db=depth_db, shadowing_s=time_s)
        cells.append(replace(cell, channel=shadowed))
    return replace(scene, cells=tuple(cells))


def _longer_period(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    period_ms = min(scene.cells[0].period_ms * pick(rng, (2, 4, 8)), 160)
    return _with_cell(scene, period_steps=((rng.uniform(0.3, 0.8) * duration_s, period_ms),))


def _lost_beam(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """One of several beams is switched off. A cell with one beam is given another to lose."""
    cell = scene.cells[0]
    beams, gains_db = cell.beams, cell.gains_db
    if not beams[1:]:
        beams, gains_db = (*beams, beams[0] ^ 1), (*gains_db, gains_db[0] - rng.uniform(0, 12))
    lost = ((rng.uniform(0.3, 0.8) * duration_s, pick(rng, beams[1:])),)
    return _with_cell(scene, beams=beams, beam_gains_db=gains_db, lost_beams=lost)


def _gain_steps(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    steps, total_db = [], 0.0
    for time_s in _times(rng, duration_s, 5):
        change_db = rng.uniform(3, 20) * pick(rng, (-1, 1))
        change_db *= -1 if abs(total_db + change_db) > _GAIN_RANGE_DB else 1
        steps.append((time_s, change_db))
        total_db += change_db
    return _with_radio(scene, gain_steps=tuple(steps))


def _gain_ramps(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Of 3 to 15 dB, at 1 to 15 dB a second. The next one cuts a slow one short."""
    ramps, total_db, times = [], 0.0, _times(rng, duration_s, 5)
    for start_s, following_s in zip(times, [*times[1:], math.inf], strict=True):
        speed_db_s = log_uniform(rng, 1, 15) * pick(rng, (-1, 1))
        length_s = min(rng.uniform(3, 15) / abs(speed_db_s), following_s - start_s)
        change_db = speed_db_s * length_s
        change_db *= -1 if abs(total_db + change_db) > 0.75 * _GAIN_RANGE_DB else 1
        ramps.append((start_s, start_s + length_s, change_db))
        total_db += change_db
    return _with_radio(scene, gain_ramps=tuple(ramps))


def _agc(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """It holds the level that an unfaded SSB has at the radio's first gain."""
    level_db = scene.frontend.gain_db - _gain_for_db(scene, 0.0)
    agc = Agc(level_db, log_uniform(rng, 5e-3, 0.5), pick(rng, (0.1, 1.0, 3.0)))
    return _with_radio(scene, agc=agc)


def _hidden_clipping(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """A DC offset, there from the start or from later on, uses up most of the converter's range."""
    offset = rng.uniform(0.5, 0.8) * pick(rng, (1, -1, 1j, -1j, 1 + 1j, -1 + 1j))
    start_s = pick(rng, (0.0, 1.0, 1.0)) * rng.uniform(0.2, 0.8) * duration_s
    gain_db = _gain_for_db(scene, rng.uniform(-18, -11))
    spans = ((start_s, math.inf),)
    return _with_radio(scene, clip=True, gain_db=gain_db, dc_offset=offset, dc_spans=spans)


def _machinery(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Timed to 50 or 60 Hz mains or not. It runs throughout, or is switched on and off."""
    mains = pick(rng, (True, False))
    mains_hz = pick(rng, (100, 120)) + rng.uniform(-0.1, 0.1)
    switches = [*_times(rng, duration_s, 8), math.inf]
    machinery = Machinery(
        level_db=rng.uniform(0, 30),
        burst_s=log_uniform(rng, 0.5e-6, 10e-6),
        rate_hz=mains_hz if mains else log_uniform(rng, 10, 500),
        mains=mains,
        spans=pick(rng, (((0.0, math.inf),), tuple(pairwise(switches))[::2])),
    )
    return replace(scene, machinery=machinery)


def _dc_spike(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    return _with_radio(scene, spurs=(*scene.frontend.spurs, (0.0, rng.uniform(0, 25))))


def _spurs(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """One to four, on the SSB."""
    ssbs = scene.recording.ssbs if scene.recording else scene.cells
    centre_hz = ssbs[0].ssb_offset_hz if ssbs else 0.0
    half_hz = SSB_SUBCARRIERS / 2 * scene.reference.scs_hz
    spurs = [
        (centre_hz + rng.uniform(-half_hz, half_hz), rng.uniform(-15, 15))
        for _ in range(rng.integers(1, 5))
    ]
    return _with_radio(scene, spurs=(*scene.frontend.spurs, *spurs))


def _gain_for_db(scene: Scene, level_db: float) -> float:
    """The gain that puts I and Q, during an unfaded SSB, `level_db` from full scale."""
    reference = scene.antenna_reference
    noise = 0.0 if scene.snr_db is None else amplitude(-scene.snr_db) ** 2
    power = reference.re_power * (SSB_SUBCARRIERS + noise * scene.rate_hz / reference.scs_hz)
    return level_db - 10 * math.log10(power / 2)


def _drops(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    drops = [Break(t, log_uniform(rng, 2e-6, 0.1)) for t in _times(rng, duration_s, 5)]
    return replace(scene, breaks=(*scene.breaks, *drops))


def _retunes(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Away and back: to another channel, or by so little that the SSB stays in the band."""
    breaks = list(scene.breaks)
    for span in _spells(rng, duration_s):
        away_hz = pick(rng, (2 * scene.rate_hz, rng.uniform(-6, 6) * scene.reference.scs_hz))
        for time_s, shift_hz in zip(span, (away_hz, 0.0), strict=True):
            breaks.append(Break(time_s, log_uniform(rng, 1e-4, 20e-3), shift_hz))
    return replace(scene, breaks=tuple(breaks))


_Condition = Callable[[Generator, Scene, float], Scene]
# Conditions apply in this order, so that neighbours share the first cell's uplink pattern.
_CELL_CONDITIONS: dict[str, _Condition] = {
    "deep_fading": _fading(0.5, 10, 30e-9),
    "fast_fading": _fading(200, 500, 400e-9),
    "uplink": lambda rng, scene, _: _with_cell(scene, uplink_db=rng.uniform(0, 30)),
    "phones": lambda rng, scene, _: _with_cell(
        scene, uplink_db=rng.uniform(0, 25), phones=int(rng.integers(2, 6))
    ),
    "control": lambda rng, scene, _: _with_cell(scene, control=True),
    "windowing": lambda rng, scene, _: _with_cell(
        scene, window_s=rng.uniform(0.1, 0.4) * CP_FRACTION / scene.cells[0].scs_hz
    ),
    "peak_limit": _peak_limit,
    "iq_image": _iq_image,
    "neighbours": _neighbours,
    "new_neighbour": _new_neighbour,
    "neighbour_traffic": _neighbour_traffic,
    "busy_neighbours": _busy_neighbours,
    "many_cells": lambda rng, scene, _: add_cells(rng, scene, int(rng.integers(4, MAX_CELLS + 1))),
    "data_beams": _data_beams,
    "lte": _lte,
    "shadowing": _shadowing,
    "off_air": lambda rng, scene, length_s: _with_cell(scene, off_air=_spells(rng, length_s)),
    "underflows": lambda rng, scene, length_s: _with_cell(scene, underflows=_spells(rng, length_s)),
    "longer_period": _longer_period,
    "lost_beam": _lost_beam,
}
RADIO_CONDITIONS: dict[str, _Condition] = {
    "gain_steps": _gain_steps,
    "gain_ramps": _gain_ramps,
    "noise_drift": lambda rng, scene, _: _with_radio(
        scene, drift_db=1.0, drift_period_s=rng.uniform(4, 20)
    ),
    "dc_spike": _dc_spike,
    "spurs": _spurs,
    "iq_imbalance": lambda rng, scene, _: _with_radio(
        scene, iq_gain_db=rng.uniform(-0.8, 0.8), iq_phase_deg=rng.uniform(-4, 4)
    ),
    "phase_noise": lambda rng, scene, _: _with_radio(
        scene, phase_noise_deg=rng.uniform(0.5, 3), loop_bandwidth_hz=log_uniform(rng, 5e3, 100e3)
    ),
    "eight_bit": lambda rng, scene, _: _with_radio(
        scene, bits=8, gain_db=_gain_for_db(scene, rng.uniform(-32, -14))
    ),
    "clipping": lambda rng, scene, _: _with_radio(
        scene, clip=True, gain_db=_gain_for_db(scene, rng.uniform(-8, 0))
    ),
    "hidden_clipping": _hidden_clipping,
    "agc": _agc,
    "machinery": _machinery,
    "drops": _drops,
    "retunes": _retunes,
    "repeat": lambda rng, scene, _: replace(scene, repeat_s=log_uniform(rng, 0.021, 0.5)),
    "dead_input": lambda rng, scene, length_s: _with_radio(scene, dead=_spells(rng, length_s)),
}
BENIGN = (*_CELL_CONDITIONS, *RADIO_CONDITIONS)
