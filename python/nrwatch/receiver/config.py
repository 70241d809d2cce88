"""What to search for."""

import math
from dataclasses import dataclass, replace

from nrwatch.errors import InputError
from nrwatch.nr.numerology import SPACINGS_HZ, SSB_SUBCARRIERS
from nrwatch.nr.raster import raster_points_hz

MAX_RATE_HZ = 1e9
MAX_FREQUENCY_HZ = 7.125e9  # the top of FR1
DEFAULT_PPM = 20.0
_ASSUMED_FREQUENCY_HZ = 6e9  # sizes the CFO search when the real one is unknown


@dataclass(frozen=True)
class Expected:
    """An SSB that is known to be there. Until it is found, a window is cut where it might be."""

    ssb_offset_hz: float
    scs_hz: int
    pci: int
    ssb_index: int
    period_s: float


@dataclass(frozen=True)
class SearchConfig:
    """The stream's rate and centre frequency, and hints. Each hint narrows the blind search."""

    rate_hz: float
    frequency_hz: float | None = None
    scs_hz: int | None = None
    ssb_offset_hz: float | None = None  # of subcarrier 120, from the stream's centre
    max_cfo_hz: float | None = None  # by default, 20 ppm of the centre frequency
    pci: int | None = None  # the one cell to report; the others are still followed
    sweep: bool = False  # try every frequency, on the synchronization raster or off it
    expected: tuple[Expected, ...] = ()
    watch_load: float = 0.01  # about this share of a core looks for new cells once one is found
    blind_load: float = math.inf  # and about this share until then; by default, every sample
    points: tuple[tuple[float, int], ...] | None = None  # only these frequencies and spacings

    def __post_init__(self) -> None:
        if not 0 < self.rate_hz <= MAX_RATE_HZ:
            raise InputError(f"the sample rate must be from 3.6e6 to 1e9 Hz, not {self.rate_hz:g}")
        if self.frequency_hz == 0:  # how recorders and GRC write "unknown"
            object.__setattr__(self, "frequency_hz", None)
        if self.frequency_hz is not None and not 1e6 <= self.frequency_hz <= MAX_FREQUENCY_HZ:
            raise InputError(
                f"the centre frequency must be in hertz, up to 7.125e9, not {self.frequency_hz:g}"
            )
        if self.scs_hz is not None and self.scs_hz not in SPACINGS_HZ:
            raise InputError(f"the spacing must be 15 or 30 kHz, not {self.scs_hz:g} Hz")
        if self.pci is not None and self.pci not in range(1008):
            raise InputError(f"a PCI is a whole number from 0 to 1007, not {self.pci}")
        if self.max_cfo_hz is not None and not 0 <= self.max_cfo_hz <= self.rate_hz / 2:
            raise InputError(f"the CFO limit must be 0 to half the rate, not {self.max_cfo_hz:g}")
        if not self.blind_load > 0:
            raise InputError(f"the search's load must be above 0, not {self.blind_load:g}")
        if not self.watch_load > 0:
            raise InputError(f"the watch's load must be above 0, not {self.watch_load:g}")
        narrowest_hz = self.scs_hz or min(SPACINGS_HZ)
        if self._room_hz(narrowest_hz) < 0:
            raise InputError(
                f"a rate of {self.rate_hz:g} Hz cannot hold an SSB, which is "
                f"{SSB_SUBCARRIERS * narrowest_hz / 1e6:g} MHz wide (rates are in hertz: 15.36e6)"
            )
        if self.points is not None and not self.spacings_hz:
            raise InputError("no SSB of that band fits the stream: check --freq, --rate and --scs")
        if not self.spacings_hz:
            raise InputError(
                f"an SSB {self.ssb_offset_hz:g} Hz from the centre does not fit in a stream "
                f"{self.rate_hz:g} Hz wide"
            )

    def _room_hz(self, scs_hz: int) -> float:
        return (self.rate_hz - SSB_SUBCARRIERS * scs_hz) / 2

    @property
    def spacings_hz(self) -> list[int]:
        """The spacings at which an SSB fits the stream and the hints."""
        offset_hz = abs(self.ssb_offset_hz or 0.0)
        return [
            scs
            for scs in SPACINGS_HZ
            if self.scs_hz in (None, scs)
            and offset_hz <= self._room_hz(scs)
            and (self.points is None or self._points_hz(scs))
        ]

    def retuned(self, frequency_hz: float | None, rate_hz: float) -> "SearchConfig":
        """The same search at another tuning, less the hints that no longer hold."""
        moved_hz = frequency_hz - self.frequency_hz if frequency_hz and self.frequency_hz else 0.0
        if abs(moved_hz) < 1 and rate_hz == self.rate_hz:
            return replace(self, frequency_hz=frequency_hz)
        offset_hz = None if self.ssb_offset_hz is None else self.ssb_offset_hz - moved_hz
        room_hz = (rate_hz - SSB_SUBCARRIERS * (self.scs_hz or min(SPACINGS_HZ))) / 2
        return replace(
            self,
            rate_hz=rate_hz,
            frequency_hz=frequency_hz,
            ssb_offset_hz=offset_hz if abs(offset_hz or 0.0) <= room_hz else None,
            expected=(),
            points=None,
        )

    @property
    def cfo_limit_hz(self) -> float:
        if self.max_cfo_hz is not None:
            return self.max_cfo_hz
        return DEFAULT_PPM * 1e-6 * (self.frequency_hz or _ASSUMED_FREQUENCY_HZ)

    def _points_hz(self, scs_hz: int) -> list[float]:
        if self.ssb_offset_hz is not None:
            return [self.ssb_offset_hz]
        if self.frequency_hz is None:
            return []
        centre, room = self.frequency_hz, self._room_hz(scs_hz)
        if self.points is not None:
            offsets = (point - centre for point, scs in self.points if scs == scs_hz)
            return [offset for offset in offsets if abs(offset) <= room]
        return [point - centre for point in raster_points_hz(centre - room, centre + room)]

    def spans_hz(self, scs_hz: int) -> list[tuple[float, float]]:
        """The disjoint ranges in which subcarrier 120 is looked for, lowest first."""
        limit = self.cfo_limit_hz
        points = self._points_hz(scs_hz)
        if self.ssb_offset_hz is None:
            points += [e.ssb_offset_hz for e in self.expected if e.scs_hz == scs_hz]
            if self.sweep:
                return [(-self._room_hz(scs_hz), self._room_hz(scs_hz))]
            if self.points is None:
                points.append(0.0)  # a cell that only serves as a secondary may be off the raster
        spans: list[tuple[float, float]] = []
        for point in sorted(points):
            low = spans.pop()[0] if spans and point - limit <= spans[-1][1] else point - limit
            spans.append((low, point + limit))
        return spans

    def nominal_offset_hz(self, scs_hz: int, measured_hz: float) -> float:
        """Where an SSB seen at `measured_hz` is meant to be. The rest is its CFO."""
        reach = self.cfo_limit_hz + scs_hz
        points = self._points_hz(scs_hz) + [e.ssb_offset_hz for e in self.expected]
        nearest = min(points, key=lambda p: abs(p - measured_hz), default=math.inf)
        if self.ssb_offset_hz is not None or abs(nearest - measured_hz) <= reach:
            return nearest
        return 0.0 if abs(measured_hz) <= reach else 5e3 * round(measured_hz / 5e3)

    def describe(self) -> str:
        """What is searched, in one line."""
        if self.ssb_offset_hz is not None:
            where = f"{self.ssb_offset_hz / 1e6:+g} MHz from the centre"
        elif self.sweep:
            where = "the whole band"
        elif self.frequency_hz is None:
            where = "the centre only (the centre frequency is unknown)"
        else:
            count = len(self._points_hz(self.spacings_hz[0]))
            where = f"{count} raster points round {self.frequency_hz / 1e6:g} MHz"
            where += " and the centre" if self.points is None else ""
        spacings = " and ".join(str(scs // 1000) for scs in self.spacings_hz)
        cell = "" if self.pci is None else f", PCI {self.pci}"
        return f"{where}, {spacings} kHz, CFO within {self.cfo_limit_hz / 1e3:.3g} kHz{cell}"
