"""The monitor's widget. It repaints on a timer, so its cost does not depend on the stream."""

import time

from PyQt5.QtCore import QRectF, QTimer
from PyQt5.QtGui import QColor, QPainter, QPaintEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget

from nrwatch.blocks.monitor import screens
from nrwatch.blocks.monitor.board import Board
from nrwatch.blocks.monitor.style import CASE, LOOKS, SCREEN, TEXT

_REPAINT_MS = 100
_BANNER, _GAP, _HEADING = 76, 6, 24  # pixels
_SCREENS = (
    ("SCORE", screens.scores),
    ("SSB RESIDUAL by subcarrier, dB from the SSB", screens.residual),
    ("CELLS AND BEAMS", screens.beams),
    ("INCIDENTS", screens.incidents),
)


class Panel(QWidget):
    """The state also leads the window's title, for a task bar or a screen reader."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board
        self._shot = board.snapshot(time.monotonic())
        self._prefix = ""
        self.setAccessibleName("Jamming Monitor")
        self.setMinimumSize(860, 380)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        timer = QTimer(self)
        timer.timeout.connect(self.refresh)
        timer.start(_REPAINT_MS)

    def refresh(self) -> None:
        self._shot = self._board.snapshot(time.monotonic())
        prefix = f"{LOOKS[self._shot.status].word} - "
        if prefix != self._prefix and (window := self.window()):
            window.setWindowTitle(prefix + window.windowTitle().removeprefix(self._prefix))
            self._prefix = prefix
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(CASE))
            screens.banner(painter, QRectF(0, 0, self.width(), _BANNER), self._shot)
            width, room = (self.width() - _GAP) / 2, self.height() - _BANNER - 2 * _GAP
            plots = round(0.57 * room)
            rows = (_BANNER + _GAP, plots), (_BANNER + 2 * _GAP + plots, room - plots)
            for index, (heading, paint) in enumerate(_SCREENS):
                top, height = rows[index // 2]
                box = QRectF(index % 2 * (width + _GAP), top, width, height)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
                painter.setClipRect(box)
                painter.fillRect(box, QColor(SCREEN))
                title = QRectF(box.left() + 10, top + 2, width, _HEADING)
                screens.write(painter, title, heading, TEXT, bold=True)
                paint(painter, box.adjusted(8, _HEADING, -8, -2), self._shot)
