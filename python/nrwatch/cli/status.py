"""One line on standard error that says how live input is doing."""

import math
import sys
import time
from collections.abc import Sequence

from nrwatch.io.events import Record
from nrwatch.receiver.meter import Level

_EVERY_S = 0.25
_LOCK_S = 1.0  # without an SSB found or a sample come, before the state changes


class StatusLine:
    """Redrawn in place on a terminal. Elsewhere, written when the lock or the clipping changes."""

    def __init__(self, unlocked: str = "searching") -> None:
        self._unlocked = unlocked
        self._terminal = sys.stderr.isatty()
        self._found_s: dict[int, float] = {}  # by PCI
        self._samples = 0
        self._moved_s = self._shown_s = time.monotonic()
        self._written: tuple[str, bool] | None = None

    def add(self, records: Sequence[Record]) -> None:
        now_s = time.monotonic()
        self._found_s.update((r["pci"], now_s) for r in records if r.get("found"))

    def show(self, samples: int, level: Level | None, gaps: int) -> None:
        now_s = time.monotonic()
        if samples != self._samples:
            self._samples, self._moved_s = samples, now_s
        if now_s - self._shown_s < _EVERY_S:
            return
        self._shown_s = now_s
        pcis = sorted(pci for pci, seen_s in self._found_s.items() if now_s - seen_s < _LOCK_S)
        state = f"locked on PCI {','.join(map(str, pcis))}" if pcis else self._unlocked
        if now_s - self._moved_s > _LOCK_S:
            state, level = "NO INPUT", None
        power = f"{level.power_dbfs:.1f} dBFS" if level and level.power_dbfs > -math.inf else "none"
        clipped = level.clipped if level else 0.0
        line = f"{state} | level {power} | clipping {clipped:.1%} | drops {gaps}"
        if self._terminal:
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        elif self._written != (state, clipped > 0):
            self._written = state, clipped > 0
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
