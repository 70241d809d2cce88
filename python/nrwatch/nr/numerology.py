"""Sizes and timing of an FR1 SS/PBCH block (TS 38.211 5.3.1 and 7.4.3, TS 38.213 4.1)."""

import math

from nrwatch.errors import InputError

SSB_SUBCARRIERS = 240
SSB_SYMBOLS = 4
CP_FRACTION = 144 / 2048
USUAL_PERIOD_S = 0.02  # of SSBs: what a phone assumes while it searches (TS 38.213, 4.1)
HALF_FRAME_S = 5e-3
SPACINGS_HZ = (15000, 30000)
PERIODS_MS = (5, 10, 20, 40, 80, 160)

# The first prefix of every half millisecond is longer by this much, at every spacing.
_LONG_CP_EXTRA_S = 16 / 30.72e6
# Per case: the first symbols of one group of candidates, and the symbols between groups.
_PATTERNS = {"A": ((2, 8), 14), "B": ((4, 8, 16, 20), 28), "C": ((2, 8), 14)}
# Downlinks above 1.88 GHz that no unpaired band shares: n2, n25 and n70, then n1, n65 and n66.
_PAIRED_ONLY_HZ = ((1930e6, 2010e6), (2110e6, 2200e6))


def first_symbols(case: str, l_max: int) -> tuple[int, ...]:
    """The PSS symbol of each SSB index, counted from a half-frame's start (TS 38.213 4.1).

    Case A is 15 kHz; B and C are 30 kHz.
    """
    if case not in _PATTERNS or l_max not in (4, 8):
        raise InputError(f"FR1 has SSB cases A, B, C with L_max 4 or 8, not {case} with {l_max}")
    group, stride = _PATTERNS[case]
    return tuple(first + stride * n for n in range(l_max // len(group)) for first in group)


def symbol_start_s(scs_hz: float, symbol: int) -> float:
    """When a symbol's cyclic prefix starts, from a half-frame's start (TS 38.211 5.3.1)."""
    long_prefixes = math.ceil(symbol / round(7 * scs_hz / 15000))
    return symbol * (1 + CP_FRACTION) / scs_hz + long_prefixes * _LONG_CP_EXTRA_S


def default_l_max(scs_hz: float, frequency_hz: float | None, case: str | None = None) -> int:
    """The likeliest number of SSB candidates in a half-frame (TS 38.213 4.1).

    It is a guess because the answer depends on the band's duplex mode, and bands overlap.
    """
    if frequency_hz is None:
        return 4 if scs_hz == 15000 else 8
    # Up to 3 GHz only unpaired case C has eight, from 1.88 GHz on. At 30 kHz the paired bands
    # there are case B. Where both kinds overlap (n30 in n40, n7 in n41), unpaired is likelier.
    paired = any(low <= frequency_hz <= high for low, high in _PAIRED_ONLY_HZ)
    unpaired_case_c = scs_hz != 15000 and not paired and case != "B"
    return 8 if frequency_hz > 3e9 or (unpaired_case_c and frequency_hz >= 1.88e9) else 4
