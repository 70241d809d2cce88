"""The input's level and clipping, and what they suggest when no cell is found."""

import math
from dataclasses import dataclass

import numpy as np

from nrwatch import _kernels
from nrwatch.nr.numerology import SSB_SUBCARRIERS
from nrwatch.receiver.config import SearchConfig
from nrwatch.receiver.health import CLIPPED, is_alive
from nrwatch.receiver.types import Samples

_INSPECTED = 4096  # samples
_FEW_STEPS = 16  # of the converter: a signal that uses fewer is lost in its rounding
_FAINT_DBFS = -70.0


@dataclass(frozen=True, slots=True)
class Level:
    """A spot reading of the input. It is for the status line, and becomes no record."""

    power_dbfs: float  # -inf for an input that is constant
    clipped: float  # the share of I and Q values at full scale
    faint: bool


def measure(samples: Samples) -> Level:
    some = np.nan_to_num(samples[-_INSPECTED:], posinf=0, neginf=0)
    power = float(np.var(some.astype(np.complex128))) if is_alive(samples) else 0.0
    if power == 0:
        return Level(-math.inf, 0.0, True)
    power_dbfs = 10 * math.log10(power)
    coarse = len(np.unique(some.real)) < _FEW_STEPS and power_dbfs < -20
    share = (_kernels.count_extremes(some) - 2) / (2 * len(some))
    clipped = share if share >= CLIPPED and not coarse else 0.0
    return Level(power_dbfs, clipped, coarse or power_dbfs < _FAINT_DBFS)


def likely_cause(level: Level | None, search: SearchConfig) -> str:
    """Why `search` may have found nothing. `level` is None if no sample came."""
    if level is None:
        return "no samples came. Check the device, or the sender and its Pass Tags (--untagged)"
    if level.power_dbfs == -math.inf:
        return "the input is dead: its samples are constant"
    if level.clipped > 0.05:
        return f"{level.clipped:.0%} of the samples are clipped. Lower the gain"
    if level.faint:
        return f"the level is too low, at {level.power_dbfs:.0f} dBFS. Check gain and antenna"
    if search.frequency_hz is None and search.ssb_offset_hz is None and not search.sweep:
        return "the centre frequency is unknown. Give --freq, --ssb-offset or --sweep"
    # Cells above 2.3 GHz are mostly TDD, with SSBs at 30 kHz.
    usual_hz = 30_000 if (search.frequency_hz or 0) > 2.3e9 else 15_000
    width_hz = SSB_SUBCARRIERS * (search.scs_hz or usual_hz)
    if search.rate_hz < 1.1 * width_hz:
        return f"the band is too narrow for an SSB of {width_hz / 1e6:g} MHz. Raise the rate"
    advice = "" if search.points else ". Try scan --band"
    return f"the input looks healthy, so no SSB is in reach here, or it is jammed{advice}"
