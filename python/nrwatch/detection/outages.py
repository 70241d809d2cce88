"""Stretches in which a cell could not be seen, though nothing was jamming it."""

from dataclasses import dataclass

from nrwatch.detection.events import Event, Outage, Verdict

_SHORTEST_S = 0.2  # anything shorter is a fade
_DEAD = 1e-3  # of the usual noise: a radio that hears this little is not listening


@dataclass(slots=True)
class _Cell:
    seen_s: float
    period_s: float
    noise_power: float
    lost: int = 0
    dead: int = 0


class Outages:
    """A cell is out while every one of its beams is lost."""

    def __init__(self) -> None:
        self._cells: dict[tuple[float, int], _Cell] = {}

    def add(self, verdict: Verdict) -> list[Event]:
        o = verdict.observation
        key = (o.ssb_offset_hz, o.pci)
        cell = self._cells.get(key)
        if verdict.verdict == "lost":
            if cell:
                cell.lost += 1
                cell.dead += o.noise_power <= _DEAD * cell.noise_power
                cell.period_s = o.period_s
            return []
        jammed = cell is not None and verdict.verdict == "jammed"
        noise_power = cell.noise_power if cell and jammed else o.noise_power
        self._cells[key] = _Cell(o.time_s, o.period_s, noise_power)
        return _close(cell, o.pci, o.time_s - o.period_s / 2) if cell else []

    def flush(self, end_s: float) -> list[Event]:
        cells, self._cells = self._cells, {}
        return [event for (_, pci), cell in cells.items() for event in _close(cell, pci, end_s)]


def _close(cell: _Cell, pci: int, end_s: float) -> list[Event]:
    start_s = cell.seen_s + cell.period_s / 2
    if cell.lost < 2 or end_s - start_s < _SHORTEST_S:
        return []
    return [Outage(start_s, end_s, "input" if 2 * cell.dead > cell.lost else "cell", pci)]
