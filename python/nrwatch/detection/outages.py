"""Stretches in which the sensor could not see, or not well, though nothing was jamming it."""

from dataclasses import dataclass, replace

from nrwatch.detection.events import Clipping, Event, Outage, Verdict

_SHORTEST_S = 0.2  # anything shorter is a fade
_DEAD = 1e-3  # of the usual noise: a radio that hears this little is not listening
_SOLID = 10  # SSBs decoded, before a cell's absence means anything
_CLIPPING_HOLD_S = 1.0


@dataclass(slots=True)
class _Cell:
    seen_s: float
    period_s: float
    noise_power: float
    decoded: int
    lost: int = 0
    dead: int = 0


class Outages:
    """A cell is out while every one of its beams is lost, and the sensor until it finds a cell."""

    def __init__(self) -> None:
        self._cells: dict[int, _Cell] = {}
        self._started = False
        self._since_s = 0.0  # when the search for a first cell began
        self.heard = False  # whether the input has been anything but constant
        self._clipping: Clipping | None = None
        self._clipped = 0

    def add(self, verdict: Verdict) -> list[Event]:
        o = verdict.observation
        self.heard |= o.noise_power > 0
        events = self._watch_clipping(o.time_s, o.clipped)
        cell = self._cells.get(o.pci)
        if verdict.verdict == "lost":
            if cell:
                cell.lost += 1
                cell.dead += o.noise_power <= _DEAD * cell.noise_power
                cell.period_s = o.period_s
            return events
        events += self._start(o.time_s)
        noise_power = cell.noise_power if cell and verdict.verdict == "jammed" else o.noise_power
        decoded = (cell.decoded if cell else 0) + (o.mib is not None)
        self._cells[o.pci] = _Cell(o.time_s, o.period_s, noise_power, decoded)
        return events + (_close(cell, o.pci, o.time_s - o.period_s / 2) if cell else [])

    def flush(self, end_s: float) -> list[Event]:
        cells, self._cells = self._cells, {}
        events = self._start(end_s) + self._watch_clipping(float("inf"), 0.0)
        return events + [event for pci, cell in cells.items() for event in _close(cell, pci, end_s)]

    def restart(self, time_s: float) -> list[Event]:
        """The radio has been tuned elsewhere, and has no cell until it finds one there."""
        events = self.flush(time_s)
        self._started, self._since_s = False, time_s
        return events

    def _start(self, time_s: float) -> list[Event]:
        started, self._started = self._started, True
        if started or time_s - self._since_s < _SHORTEST_S:
            return []
        return [Outage(self._since_s, time_s, "cell" if self.heard else "input")]

    def _watch_clipping(self, time_s: float, share: float) -> list[Event]:
        events: list[Event] = []
        if self._clipping and time_s > self._clipping.end_s + _CLIPPING_HOLD_S:
            events = [self._clipping] if self._clipped >= 3 else []
            self._clipping, self._clipped = None, 0
        if share:
            so_far = self._clipping or Clipping(time_s, time_s, share)
            self._clipping = replace(so_far, end_s=time_s, share=max(share, so_far.share))
            self._clipped += 1
        return events


def _close(cell: _Cell, pci: int, end_s: float) -> list[Event]:
    start_s = cell.seen_s + cell.period_s / 2
    dead = 2 * cell.dead > cell.lost
    if cell.lost < 2 or cell.decoded < (1 if dead else _SOLID) or end_s - start_s < _SHORTEST_S:
        return []
    return [Outage(start_s, end_s, "input" if dead else "cell", pci)]
