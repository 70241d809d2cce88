"""How much noise and interference a scene has with no jammer, worked out from its settings."""

import math

import numpy as np

from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS
from nrwatch.sim.cell import Cell
from nrwatch.sim.scene import Scene

_SAME_SSB_S = 20e-6  # a neighbour this close in time has its SSBs on ours
_LTE_IDLE_LOAD = 0.15  # reference signals and control


def floor_db(scene: Scene, start_s: float, end_s: float) -> float:
    """The mean power per RE of the SSB's band, in dB above the level that SJR refers to.

    It is the noise, the neighbours' traffic at its busiest, and the distortion of transmitter,
    channel and radio. The radio's gain is its lowest from `start_s` to `end_s`.
    """
    return 10 * math.log10(sum(floor_parts(scene, start_s, end_s).values()))


def floor_parts(scene: Scene, start_s: float, end_s: float) -> dict[str, float]:
    """The terms of `floor_db`, as ratios of power."""
    ours, radio, reference = scene.cells[0], scene.frontend, scene.reference
    own = _power(ours.power_db + max(ours.gains_db))
    neighbours = sum(_traffic(cell, ours) for cell in scene.cells[1:])
    skew = _power(radio.iq_gain_db / 2) * np.exp(1j * math.radians(radio.iq_phase_deg))
    times_s = np.linspace(start_s, end_s, 50).tolist()
    gain = _power(min(map(radio.gain_db_at, times_s)) - radio.gain_db)
    half_hz = SSB_SUBCARRIERS / 2 * ours.scs_hz
    spurs = sum(_power(db) for hz, db in radio.spurs if abs(hz - ours.ssb_offset_hz) <= half_hz)
    rounding = 4.0 ** (1 - radio.bits) / 6 * ours.scs_hz / scene.rate_hz if radio.bits else 0.0
    bursts = scene.machinery
    return {
        "noise": 0.0 if scene.snr_db is None else _power(radio.drift_db / 2 - scene.snr_db),
        "neighbours": neighbours,
        "underlay": _power(scene.underlay.level_db) if scene.underlay else 0.0,
        "machinery": bursts.mean_power if bursts else 0.0,
        "peak limiting": own * ours.evm**2,
        "channel": own * _spill(ours),
        "image": (own + neighbours) * float(abs((1 - skew) / (1 + skew)) ** 2),
        "phase noise": (own + neighbours) * math.radians(radio.phase_noise_deg) ** 2,
        "spurs": spurs / SSB_SUBCARRIERS / gain,
        "rounding": rounding / reference.re_power / gain,
    }


def _power(level_db: float) -> float:
    return float(10 ** (level_db / 10))


def _traffic(cell: Cell, ours: Cell) -> float:
    """A neighbour's mean power in one of our REs, when it is at its busiest."""
    loads = (cell.traffic, *(load for _, load in cell.traffic_steps))
    load = 1.0 if cell.traffic_hold_s else max(*loads, _LTE_IDLE_LOAD * cell.lte)
    traffic = load * np.mean([_power(db) for db in cell.data_beams_db or cell.gains_db])
    if not cell.lte and abs(cell.delay_s - ours.delay_s) < _SAME_SSB_S:
        # Its traffic avoids its own SSBs, so it puts no more than those on ours.
        traffic = min(traffic, np.mean([_power(db) for db in cell.gains_db]))
    return float(traffic) * _power(cell.power_db) * ours.scs_hz / cell.scs_hz


def _spill(cell: Cell) -> float:
    """The share of a cell's power that Doppler spread and late echoes put on other REs."""
    if cell.channel is None:
        return 0.0
    late = (cell.channel.delays_s * cell.scs_hz - CP_FRACTION).clip(0)
    doppler = (math.pi * cell.channel.doppler_hz / cell.scs_hz) ** 2 / 6
    return doppler + float(2 * late @ cell.channel.powers)
