"""The detector with a front panel."""

import time
from typing import Any

from nrwatch.blocks.detector import CaeDetector
from nrwatch.blocks.monitor.board import Board
from nrwatch.blocks.monitor.panel import Panel
from nrwatch.detection.events import Event


class JammingMonitor(CaeDetector):
    """A `CaeDetector`, with the same parameters and ports, that shows its findings in `widget`.

    Records hold no residual grid, so the monitor judges the SSBs itself rather than listen to a
    detector. Make it in Qt's thread, once there is a QApplication. It is `live` by default, so that
    no verdict is held back while the site is learnt.
    """

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**{"live": True} | parameters)
        self.board = Board()
        self.widget = Panel(self.board)

    def _report(self, events: list[Event]) -> None:
        self.board.add(events)
        threshold = self._detector.threshold()
        self.board.advance(self._now_s, self._progress.alive, threshold, time.monotonic())
        super()._report(events)

    def _close(self) -> None:
        self.board.end()
        super()._close()
