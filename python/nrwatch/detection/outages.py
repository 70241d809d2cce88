"""Stretches in which the sensor could not see, or not well, though nothing was jamming it."""

from dataclasses import dataclass, replace

from nrwatch.detection.events import Clipping, Event, Outage, Verdict
from nrwatch.receiver.types import Observation

_SHORTEST_S = 0.2  # anything shorter is a fade
_DEAD = 1e-3  # of the usual noise: a radio that hears this little is not listening
_SOLID = 10  # SSBs decoded, before a cell's absence means anything
_RECOVERY = 12  # periods in a row with a whole SSB, after which a faulty cell is well again
_FAULTY_SHARE = 0.25  # of the periods; fading seldom takes so many
_CLEAR_SINR = 4.0  # a neighbour above this, on average, does not fade out of sight for long
_CLIPPING_HOLD_S = 1.0


@dataclass(slots=True)
class _Cell:
    power: float  # of its best beam, and of the noise and interference, both smoothed
    noise_power: float
    seen_s: float  # when it last sent a whole SSB
    period_s: float = 0.0
    decoded: int = 0
    start_s: float | None = None  # of the trouble that it is in, and of the last lost SSB
    last_s: float = 0.0
    lost: int = 0  # periods since `start_s`, and those with a dead input
    dead: int = 0
    old_period_s: float = 0.0  # at `start_s`: SSBs that a longer period leaves out are not lost


class Outages:
    """A cell is out while its SSBs are lost or cut short, and the sensor until it finds a cell."""

    def __init__(self) -> None:
        self._cells: dict[tuple[float, int], _Cell] = {}
        self._started = False
        self._since_s = 0.0  # when the search for a first cell began
        self.heard = False  # whether the input has been anything but constant
        self._clipping: Clipping | None = None
        self._clipped = 0

    def add(self, verdict: Verdict) -> list[Event]:
        o = verdict.observation
        self.heard |= o.noise_power > 0
        events = self._watch_clipping(o.time_s, o.clipped)
        key = o.ssb_offset_hz, o.pci
        if verdict.verdict == "lost":
            if cell := self._cells.get(key):
                _note_lost(cell, o)
            return events
        cell = self._cells.setdefault(key, _Cell(o.signal_power, o.noise_power, o.time_s))
        cell.seen_s, cell.period_s = o.time_s, o.period_s or 0.02
        if verdict.verdict != "jammed":
            cell.decoded += o.mib is not None
            cell.power += (o.signal_power - cell.power) / (5 if o.signal_power > cell.power else 50)
            cell.noise_power += (o.noise_power - cell.noise_power) / 5
        if cell.start_s is not None and o.time_s - cell.last_s > _RECOVERY * cell.period_s:
            events += self._close(key, o.time_s)
        return self._start(o.time_s) + events

    def jammed_since(self, start_s: float) -> None:
        """The SSBs lost from this time on were buried by a jammer."""
        for cell in self._cells.values():
            cell.last_s = min(cell.last_s, start_s)

    def flush(self, end_s: float) -> list[Event]:
        events = self._start(end_s) + self._watch_clipping(float("inf"), 0.0)
        events += [event for key in self._cells for event in self._close(key, end_s)]
        self._cells = {}
        return events

    def _close(self, key: tuple[float, int], now_s: float) -> list[Event]:
        cell = self._cells[key]
        start_s, cell.start_s = cell.start_s, None
        if start_s is None or cell.period_s > 1.5 * cell.old_period_s:
            return []
        end_s = now_s if cell.last_s > cell.seen_s else cell.last_s + cell.period_s / 2
        dead = 2 * cell.dead > cell.lost
        strongest = max(each.power for place, each in self._cells.items() if place[0] == key[0])
        visible = cell.power >= min(strongest, _CLEAR_SINR * cell.noise_power)
        faulty = cell.lost >= max(_FAULTY_SHARE * (cell.last_s - start_s) / cell.period_s, 2)
        solid = cell.decoded >= (1 if dead else _SOLID)
        if not (visible and faulty and solid) or end_s - start_s < _SHORTEST_S:
            return []
        return [Outage(start_s, end_s, "input" if dead else "cell", key[1])]

    def restart(self, time_s: float) -> None:
        """After `flush`: the radio is tuned elsewhere, and has no cell until it finds one there."""
        self._started, self._since_s = False, time_s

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


def _note_lost(cell: _Cell, o: Observation) -> None:
    """One beam's SSB. It counts once a period, and not while another beam is well."""
    period_s = cell.period_s = o.period_s or 0.02
    if o.time_s - cell.last_s > period_s / 2 and (
        o.truncated or o.time_s - cell.seen_s > period_s * 0.99
    ):
        if cell.start_s is None:
            cell.old_period_s = period_s
            cell.start_s, cell.lost, cell.dead = o.time_s - period_s / 2, 0, 0
        cell.last_s = o.time_s
        cell.lost += 1
        cell.dead += o.noise_power <= _DEAD * cell.noise_power
