"""Real signals for simulated scenes, from the folders that environment variables name.

NRWATCH_BASE_STATION holds the OCUDU base station's downlink. NRWATCH_UNDERLAYS holds SigMF
recordings with no NR cell and no jammer, and `no-nr-lte` in NRWATCH_CAPTURES is one more.
"""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from nrwatch.io.captures import open_capture
from nrwatch.nr.grid import SYNC
from nrwatch.nr.numerology import SSB_SUBCARRIERS
from nrwatch.sim import Cell, Downlink, Underlay
from nrwatch.sim.common import Samples
from nrwatch.sim.downlink import demodulate
from nrwatch.sim.recording import fit_to_band

_FRAME_SAMPLE = 200  # where a frame begins in the base station's files
_LOOP_S = 0.04
_SSS_SYMBOL = 4
_UNDERLAY_S = 0.5  # of a longer recording, only this much is played
# For each subcarrier spacing: the files' name, the PCI, and the SSB's offset in Hz.
_STATIONS = {15_000: ("fdd", 77, -2.85e6), 30_000: ("tdd", 301, 180e3)}


@dataclass(frozen=True)
class BaseStation:
    """One recorded carrier, with one beam and an SSB every 10 ms."""

    name: str
    pci: int
    downlink: Downlink

    def sending(self, cell: Cell) -> Cell:
        """`cell`, with this base station's identity and downlink."""
        return replace(
            cell,
            pci=self.pci,
            beams=(0,),
            beam_gains_db=None,
            period_ms=10,
            pss_boost_db=0.0,
            downlink=self.downlink,
        )


def captures_folder() -> Path:
    return Path(os.environ.get("NRWATCH_CAPTURES", "../shared/captures")).resolve()


def station_files(scs_hz: int) -> tuple[Path, ...]:
    """The idle and the busy recording at this spacing, or nothing if either is absent."""
    folder = Path(os.environ.get("NRWATCH_BASE_STATION", "../shared/base-station")).resolve()
    paths = tuple(folder / f"{_STATIONS[scs_hz][0]}-{load}.sigmf-meta" for load in ("idle", "busy"))
    return paths if all(path.exists() for path in paths) else ()


def underlay_files() -> list[Path]:
    folder = os.environ.get("NRWATCH_UNDERLAYS")
    others = sorted(Path(folder).resolve().glob("*.sigmf-meta")) if folder else []
    return [*captures_folder().glob("no-nr-lte.sigmf-meta"), *others]


def file_names() -> list[str]:
    """Those that are there, as the scenes depend on them."""
    stations = [path for scs_hz in _STATIONS for path in station_files(scs_hz)]
    return [path.stem for path in (*stations, *underlay_files())]


def base_station(scs_hz: int) -> BaseStation | None:
    """The one with this spacing, or None if its files are absent."""
    paths = station_files(scs_hz)
    return _read_station(paths, scs_hz) if paths else None


@lru_cache(maxsize=2)
def _read_station(paths: tuple[Path, ...], scs_hz: int) -> BaseStation:
    name, pci, offset_hz = _STATIONS[scs_hz]
    loops = []
    for capture in map(open_capture, paths):
        samples = np.roll(capture.read(0, round(_LOOP_S * capture.rate_hz)), -_FRAME_SAMPLE)
        loops.append(demodulate(samples, capture.rate_hz, capture.frequency_hz or 0.0, scs_hz))
    grids = np.array(loops)
    centre = grids.shape[-1] // 2 + round(offset_hz / scs_hz)
    sss = grids[0, 0, _SSS_SYMBOL, centre - SSB_SUBCARRIERS // 2 :][SYNC]
    return BaseStation(name, pci, Downlink(grids / np.abs(sss).mean(), centre))


def underlay(path: Path, rate_hz: float, level_db: float) -> Underlay:
    """A recording for a scene at `rate_hz`, `level_db` per RE above the cell."""
    return Underlay(_read_underlay(path, rate_hz), level_db)


@lru_cache(maxsize=2)
def _read_underlay(path: Path, rate_hz: float) -> Samples:
    capture = open_capture(path)
    samples = capture.read(0, round(_UNDERLAY_S * capture.rate_hz))
    return fit_to_band(samples, capture.rate_hz, rate_hz)
