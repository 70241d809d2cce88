"""Random sites, jammers and benign conditions, each a pure function of a NumPy generator."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from numpy.random import Generator

from nrwatch.errors import InputError
from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS
from nrwatch.sim.cell import Cell
from nrwatch.sim.channel import PROFILES, Channel
from nrwatch.sim.common import Spans, amplitude
from nrwatch.sim.jammers import PARTS, Jammer
from nrwatch.sim.scene import Scene
from nrwatch.sim.timeline import Break

_T = TypeVar("_T")
_BEAM_COUNTS = (1, 1, 1, 1, 1, 1, 1, 2, 2, 4)  # more beams cost more to simulate, for the same time
_FREQUENCIES_HZ = {15_000: (632.55e6, 1842.05e6), 30_000: (2524.95e6, 3499.68e6)}


def _pick(rng: Generator, options: Sequence[_T]) -> _T:
    return options[int(rng.integers(len(options)))]


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _channel(rng: Generator) -> Channel:
    profile = _pick(rng, list(PROFILES))
    return Channel(profile, _log_uniform(rng, 20e-9, 400e-9), _log_uniform(rng, 1, 200))


def random_site(rng: Generator, snr_db: float | None = None) -> Scene:
    """One fading cell with one beam, and a flawless radio at a rate just over the SSB's width."""
    scs_hz = _pick(rng, (15_000, 30_000))
    cell = Cell(
        pci=int(rng.integers(1008)),
        scs_hz=scs_hz,
        beams=(int(rng.integers(4)),),
        delay_s=rng.uniform(0, 15e-3),
        first_sfn=int(rng.integers(1024)),
        pss_boost_db=_pick(rng, (0.0, 3.0)),
        traffic=rng.uniform(0, 1),
        channel=_channel(rng),
    )
    drawn_db = rng.uniform(0, 40)  # drawn even if unused, so that a seed is one site at any SNR
    return Scene(
        rate_hz=float(_pick(rng, (256, 288, 320)) * scs_hz),
        frequency_hz=_pick(rng, _FREQUENCIES_HZ[scs_hz]),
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
        between = rng.random(count) * _pick(rng, (0, 1, 1))
        tones = rng.choice(SSB_SUBCARRIERS - 1, count, replace=False) + between
        return replace(jammer, tones=tuple(tones.tolist()))
    if kind == "sweep":
        band = (-rng.uniform(-10, 120), SSB_SUBCARRIERS + rng.uniform(-10, 120))
        return replace(jammer, band=band, period_s=_log_uniform(rng, 20e-6, 10e-3))
    if kind == "pulsed":
        return replace(jammer, duty=rng.uniform(0.1, 0.6), period_s=_log_uniform(rng, 50e-6, 2e-3))
    if kind == "gated":
        return replace(jammer, part=_pick(rng, list(PARTS)))
    if kind == "ofdm":
        return replace(jammer, aligned=_pick(rng, (True, False)), order=_pick(rng, (4, 16, 64)))
    if kind == "false_pss":
        delay_s, cfo_hz = rng.uniform(-1e-6, 2e-6), rng.uniform(-1500, 1500)
        return replace(jammer, n_id_2=int(rng.integers(3)), delay_s=delay_s, cfo_hz=cfo_hz)
    return jammer


def random_benign(
    rng: Generator, duration_s: float, conditions: Iterable[str] | None = None
) -> Scene:
    """A random site with 1 to 4 beams, under the `conditions` named or a random mix of BENIGN."""
    scene = random_site(rng)
    beams = sorted(rng.choice(4, _pick(rng, _BEAM_COUNTS), replace=False).tolist())
    gains_db = rng.permutation([0.0, *rng.uniform(-12, 0, len(beams) - 1)]).tolist()
    scene = _with_cell(scene, beams=tuple(beams), beam_gains_db=tuple(gains_db))
    if conditions is None:
        # A loop hides most of what else would happen, so it is drawn less often.
        conditions = [name for name in BENIGN if rng.random() < (0.08 if name == "repeat" else 0.3)]
    return add_benign(rng, scene, duration_s, conditions)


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
            scene = (_CELL_CONDITIONS | _RADIO_CONDITIONS)[name](rng, scene, duration_s)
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
        (start, start + min(_log_uniform(rng, 0.1, 2), (following - start) / 2))
        for start, following in zip(times, [*times[1:], duration_s], strict=True)
    )


def _fading(low_hz: float, high_hz: float, longest_s: float) -> "_Condition":
    """Rayleigh fading. With short echoes the whole SSB fades at once, and so deeply."""

    def condition(rng: Generator, scene: Scene, duration_s: float) -> Scene:
        profile = _pick(rng, ("TDL-A", "TDL-B", "TDL-C"))
        spread_s, doppler_hz = _log_uniform(rng, 10e-9, longest_s), rng.uniform(low_hz, high_hz)
        return _with_cell(scene, channel=Channel(profile, spread_s, doppler_hz))

    return condition


def _add_neighbour(rng: Generator, scene: Scene, **changes: Any) -> Scene:
    """Another cell on the carrier, in step with the first unless `changes` say otherwise."""
    ours, taken = scene.cells[0], {cell.pci for cell in scene.cells}
    n_id_2 = int(rng.integers(3))
    cell = replace(
        ours,
        pci=_pick(rng, [pci for pci in range(n_id_2, 1008, 3) if pci not in taken]),
        beam_gains_db=tuple(rng.uniform(-6, 0, len(ours.beams)).tolist())
        if ours.beams[1:]
        else None,
        power_db=ours.power_db - rng.uniform(0, 20),
        delay_s=ours.delay_s + rng.uniform(-0.3, 1.2) * CP_FRACTION / ours.scs_hz,
        cfo_hz=ours.cfo_hz + rng.uniform(-0.1e-6, 0.1e-6) * (scene.frequency_hz or 1e9),
        first_sfn=_pick(rng, (ours.first_sfn, int(rng.integers(1024)))),
        pss_boost_db=_pick(rng, (0.0, 3.0)),
        traffic=rng.uniform(0, 1),
        channel=_channel(rng),
        off_air=(),
    )
    return replace(scene, cells=(*scene.cells, replace(cell, **changes)))


def _neighbours(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    for _ in range(_pick(rng, (1, 1, 2))):
        scene = _add_neighbour(rng, scene)
    return scene


def _new_neighbour(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    return _add_neighbour(rng, scene, off_air=((0.0, rng.uniform(0.3, 0.8) * duration_s),))


def _neighbour_traffic(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Its SSBs come 5, 10 or 15 ms after ours, so its data falls on them."""
    scene = _add_neighbour(rng, scene, traffic_hold_s=_log_uniform(rng, 0.02, 3))
    *others, cell = scene.cells
    moved = replace(cell, delay_s=cell.delay_s + _pick(rng, (5e-3, 10e-3, 15e-3)))
    return replace(scene, cells=(*others, moved))


def _gain_steps(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    steps, total_db = [], 0.0
    for time_s in _times(rng, duration_s, 5):
        change_db = rng.uniform(10, 20) * _pick(rng, (-1, 1))
        change_db *= -1 if abs(total_db + change_db) > 20 else 1
        steps.append((time_s, change_db))
        total_db += change_db
    return _with_radio(scene, gain_steps=tuple(steps))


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
    drops = [Break(t, _log_uniform(rng, 2e-6, 0.1)) for t in _times(rng, duration_s, 5)]
    return replace(scene, breaks=(*scene.breaks, *drops))


def _retunes(rng: Generator, scene: Scene, duration_s: float) -> Scene:
    """Away and back: to another channel, or by so little that the SSB stays in the band."""
    breaks = list(scene.breaks)
    for span in _spells(rng, duration_s):
        away_hz = _pick(rng, (2 * scene.rate_hz, rng.uniform(-6, 6) * scene.reference.scs_hz))
        for time_s, shift_hz in zip(span, (away_hz, 0.0), strict=True):
            breaks.append(Break(time_s, _log_uniform(rng, 1e-4, 20e-3), shift_hz))
    return replace(scene, breaks=tuple(breaks))


_Condition = Callable[[Generator, Scene, float], Scene]
# Conditions apply in this order, so that neighbours share the first cell's uplink pattern.
_CELL_CONDITIONS: dict[str, _Condition] = {
    "deep_fading": _fading(0.5, 10, 30e-9),
    "fast_fading": _fading(200, 500, 400e-9),
    "uplink": lambda rng, scene, _: _with_cell(scene, uplink_db=rng.uniform(0, 30)),
    "neighbours": _neighbours,
    "new_neighbour": _new_neighbour,
    "neighbour_traffic": _neighbour_traffic,
    "off_air": lambda rng, scene, length_s: _with_cell(scene, off_air=_spells(rng, length_s)),
}
_RADIO_CONDITIONS: dict[str, _Condition] = {
    "gain_steps": _gain_steps,
    "noise_drift": lambda rng, scene, _: _with_radio(
        scene, drift_db=1.0, drift_period_s=rng.uniform(4, 20)
    ),
    "dc_spike": _dc_spike,
    "spurs": _spurs,
    "iq_imbalance": lambda rng, scene, _: _with_radio(
        scene, iq_gain_db=rng.uniform(-0.8, 0.8), iq_phase_deg=rng.uniform(-4, 4)
    ),
    "phase_noise": lambda rng, scene, _: _with_radio(
        scene, phase_noise_deg=rng.uniform(0.5, 3), loop_bandwidth_hz=_log_uniform(rng, 5e3, 100e3)
    ),
    "eight_bit": lambda rng, scene, _: _with_radio(
        scene, bits=8, gain_db=_gain_for_db(scene, rng.uniform(-32, -14))
    ),
    "clipping": lambda rng, scene, _: _with_radio(
        scene, clip=True, gain_db=_gain_for_db(scene, rng.uniform(-8, 0))
    ),
    "drops": _drops,
    "retunes": _retunes,
    "repeat": lambda rng, scene, _: replace(scene, repeat_s=_log_uniform(rng, 0.021, 0.5)),
    "dead_input": lambda rng, scene, length_s: _with_radio(scene, dead=_spells(rng, length_s)),
}
BENIGN = (*_CELL_CONDITIONS, *_RADIO_CONDITIONS)
