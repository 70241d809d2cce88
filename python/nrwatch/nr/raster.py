"""The global synchronization raster: where an SSB may sit (TS 38.104 5.4.3.1)."""

from bisect import bisect_left, bisect_right

from nrwatch.errors import InputError

# The two rows of table 5.4.3.1-1 that cover FR1. The second runs on to 24.25 GHz.
_GSCNS = range(2, 22256)
_GSCN_AT_3_GHZ = 7499


def gscn_to_hz(gscn: int) -> float:
    """The frequency of SSB subcarrier 120 for a global synchronization channel number."""
    if gscn not in _GSCNS:
        raise InputError(f"GSCN {gscn} is outside {_GSCNS[0]} to {_GSCNS[-1]}")
    if gscn >= _GSCN_AT_3_GHZ:
        return 3000e6 + (gscn - _GSCN_AT_3_GHZ) * 1.44e6
    n, step = divmod(gscn + 1, 3)
    return n * 1200e3 + (2 * step + 1) * 50e3


def raster_points_hz(low_hz: float, high_hz: float) -> list[float]:
    """Every raster frequency from low_hz to high_hz, both included, in rising order."""
    first = bisect_left(_GSCNS, low_hz, key=gscn_to_hz)
    end = bisect_right(_GSCNS, high_hz, key=gscn_to_hz)
    return [gscn_to_hz(gscn) for gscn in _GSCNS[first:end]]


def arfcn_to_hz(arfcn: int) -> float:
    """The frequency of an NR-ARFCN below 24.25 GHz (table 5.4.2.1-1)."""
    if not 0 < arfcn <= 2_016_666:
        raise InputError(f"NR-ARFCN {arfcn} is outside 1 to 2016666")
    return arfcn * 5e3 if arfcn < 600_000 else 3000e6 + (arfcn - 600_000) * 15e3
