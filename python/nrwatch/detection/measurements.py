"""All that the filter is told of one SSB, as numbers. docs/filter.md lists them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import Reading
from nrwatch.detection.residual import near_dc, shares_pss
from nrwatch.detection.scorers import Shape
from nrwatch.receiver.channel import middle
from nrwatch.receiver.types import CarrierLevels, Observation

Doubles = NDArray[np.float64]
Beam = tuple[int, int] | None  # PCI and SSB index, or None for a probe

# The powers rise with the radio's gain, and the rest do not.
POWERS = (
    *("signal", "level", "quiet", "prefix", "floor"),
    *("unexplained", "total", "plateaus", "lines", "dc"),
)
TRACKED = (*POWERS, "sinr", "snr", "shaped", "traffic")
_LINE = 3.0  # times the median subcarrier: what is above this counts as a line
_LEAST_LIKELIHOOD = 1e-4


class Measurement(NamedTuple):
    beam: Beam
    time_s: float
    frequency: float  # of the SSB in the stream, in subcarriers
    tracked: Doubles  # `TRACKED`: natural logarithms, which are compared with their past
    traits: Doubles  # of about unit size, and taken as they are
    log_odds: float | None  # of jamming, from a scorer that needs no backing


def beam_of(o: Observation) -> Beam:
    return (o.pci, o.ssb_index) if o.reported else None


def measure(reading: Reading, shape: Shape) -> Measurement:
    """Of a reading that has a comparison."""
    o, c = reading.observation, reading.comparison
    assert c
    level, others = c.residual.level * c.expected, o.cochannel
    k = o.carrier or CarrierLevels(level, level, level + o.signal_power, 0.0, level, level)
    columns, at_dc = c.raw.mean(axis=0), near_dc(o)
    usual = middle(columns)
    lines = np.maximum(columns - _LINE * usual, 0)
    blocks = c.residual.grid.reshape(-1, 12).sum(axis=1)
    signal, least = o.signal_power + level / 100, level / 1e4
    powers = (
        *(signal, level, float(np.partition(blocks, 8)[8]) / 8 * level, o.prefix_power or level),
        *(k.floor_power, max(k.unexplained_power, k.floor_power / 4), k.total_power),
        k.unaligned_power + k.floor_power / 4,
        *(
            (float(part.sum()) + 8 * usual) / 8 * c.expected
            for part in (lines[~at_dc], lines[at_dc])
        ),
    )
    logs = np.log(np.maximum(powers, least))
    parts = (
        *(k.mean_interference_power, k.outside_power, o.noise_power, o.doubt_power, o.tone_power),
        *(o.neighbour_power, others.power, others.unaligned_power, others.overlap_power),
        *(o.false_pss_power, k.unaligned_power, max(-k.unexplained_power, 0)),
    )
    shapes = np.log(shape.likelihoods + _LEAST_LIKELIHOOD) / 5 + 1
    traffic, flat, shaped = shapes[0], shapes[2], shapes[3:].max()
    flags = (
        *(o.found, o.mib is not None, o.truncated, o.reported, o.carrier is not None),
        *(shares_pss(o), math.log1p(len(o.neighbours)), math.log1p(300 * o.clipped) / 2),
    )
    ratios = np.log1p(np.array(parts) * (10 / level)) / 4
    return Measurement(
        beam_of(o),
        o.time_s,
        (o.ssb_offset_hz + o.cfo_hz) / o.scs_hz,
        np.concatenate([logs, logs[0] - logs[[1, 4]], (shaped - flat, traffic - flat)]),
        np.concatenate([shapes, np.arcsinh(logs - logs[1]), ratios, flags]),
        shape.log_odds,
    )
