"""The monitor's screens. Each paints a snapshot into a rectangle."""

import math
from collections.abc import Sequence

import numpy as np
from PyQt5.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt5.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from nrwatch.blocks.monitor.board import BIN_S, HISTORY_S, Snapshot
from nrwatch.blocks.monitor.style import DIM, LIMIT, LOOKS, RULE, TEXT, TRACE
from nrwatch.detection.events import Incident, OpenIncident, Phase

_LEFT, _CENTRE, _RIGHT = (
    int(side) | int(Qt.AlignmentFlag.AlignVCenter)
    for side in (
        Qt.AlignmentFlag.AlignLeft,
        Qt.AlignmentFlag.AlignHCenter,
        Qt.AlignmentFlag.AlignRight,
    )
)
_ROW = 19  # pixels
_FLOOR_DB, _CEILING_DB = -25, 5
# Lightness rises all the way, so the scale reads in grey too.
_STOPS = np.array([(8, 10, 28), (72, 22, 110), (186, 58, 84), (246, 146, 32), (252, 250, 178)])
_SCALE = [
    QColor(*(round(np.interp(level, np.linspace(0, 255, 5), part)) for part in _STOPS.T)).rgb()
    for level in range(256)
]


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: str = DIM,
    align: int = _LEFT,
    size: int = 12,
    bold: bool = False,
) -> None:
    font = painter.font()
    font.setPixelSize(size)
    font.setBold(bold)
    painter.setFont(font)
    painter.setPen(QColor(colour))
    painter.drawText(box, align, text)


def banner(painter: QPainter, box: QRectF, shot: Snapshot) -> None:
    look = LOOKS[shot.status]
    painter.fillRect(box, QColor(look.fill))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    round_ends = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
    painter.setPen(QPen(QColor(look.ink), 5, Qt.PenStyle.SolidLine, *round_ends))
    corner = QPointF(box.left() + 24, box.center().y() - 21)
    for stroke in look.symbol:
        painter.drawPolyline(QPolygonF([corner + QPointF(x, y) * 42 for x, y in stroke]))
    inner = box.adjusted(90, 0, -18, 0)
    write(painter, inner, look.word, look.ink, size=44, bold=True)
    write(painter, inner.adjusted(0, 0, 0, -26), shot.detail, look.ink, _RIGHT, 17, bold=True)
    clock = f"Stream {shot.time_s:.1f} s" + (f", {shot.speed:.1f} x real time" * bool(shot.speed))
    write(painter, inner.adjusted(0, 26, 0, 0), clock, look.ink, _RIGHT, 13)


def scores(painter: QPainter, box: QRectF, shot: Snapshot) -> None:
    """The axis is linear near zero and logarithmic beyond, as strong jammers score far out."""
    plot = box.adjusted(38, 6, -10, -_ROW)
    start_s = shot.time_s - HISTORY_S
    shown = [(n, math.asinh(score)) for n, score in shot.scores if n * BIN_S >= start_s]
    limit = math.asinh(shot.threshold)
    heights = [limit, *(height for _, height in shown)]
    low, high = min(-3.5, min(heights) - 0.4), max(4.0, max(heights) + 0.4)

    def x(time_s: float) -> float:
        return plot.left() + plot.width() * max(time_s - start_s, 0) / HISTORY_S

    def y(height: float) -> float:
        return plot.bottom() - plot.height() * (height - low) / (high - low)

    for incident in shot.incidents:
        end_s = incident.end_s if isinstance(incident, Incident) else shot.time_s
        if end_s > start_s:
            span = QRectF(x(incident.start_s), plot.top(), 0, plot.height())
            span.setRight(x(end_s))
            painter.fillRect(span, QColor("#3d2119"))
    for score in (-1000, -100, -10, 0, 10, 100, 1000):
        if low < math.asinh(score) < high:
            level = y(math.asinh(score))
            write(painter, QRectF(box.left(), level - 8, 33, 16), str(score), align=_RIGHT)
            painter.setPen(QColor(RULE))
            painter.drawLine(QLineF(plot.left(), level, plot.right(), level))
    for ago_s in range(0, round(HISTORY_S) + 1, 5):
        at = x(shot.time_s - ago_s)
        label = f"-{ago_s} s" if ago_s else "now"
        write(painter, QRectF(at - 25, plot.bottom(), 50, _ROW), label, align=_CENTRE)
        painter.setPen(QColor(RULE))
        painter.drawLine(QLineF(at, plot.top(), at, plot.bottom()))
    if shot.time_s:
        label = f"threshold {shot.threshold:.1f}"
        write(painter, QRectF(plot.left() + 5, y(limit) - 17, 200, 16), label, LIMIT)
        painter.setPen(QPen(QColor(LIMIT), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(plot.left(), y(limit), plot.right(), y(limit)))

    runs: list[list[QPointF]] = []
    previous = -math.inf
    for number, height in shown:
        if (number - previous) * BIN_S > 0.25:  # what was not judged stays blank
            runs.append([])
        runs[-1].append(QPointF(x(number * BIN_S), y(height)))
        previous = number
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(TRACE))
    for run in runs:
        painter.drawPolyline(QPolygonF(run))


def residual(painter: QPainter, box: QRectF, shot: Snapshot) -> None:
    """Of the first beam within 3 dB of the strongest, so that equal beams do not take turns."""
    beams = [beam for beam in shot.beams if beam.state_at(shot.time_s) != "lost"]
    strongest = max((beam.signal_power for beam in beams), default=0.0)
    if shot.status == "no input" or not strongest > 0:
        write(painter, box, "No SSB to show", align=_CENTRE)
        return
    beam = next(beam for beam in beams if beam.signal_power >= strongest / 2)
    plot = box.adjusted(44, 6, -54, -_ROW)
    decibels = 10 * np.log10(np.maximum(beam.residual_power / beam.signal_power, 1e-9))
    _image(painter, plot, np.interp(decibels, (_FLOOR_DB, _CEILING_DB), (0, 255)))
    for symbol, name in enumerate(("PSS", "PBCH", "SSS", "PBCH")):
        row = QRectF(box.left(), plot.top() + symbol * plot.height() / 4, 39, plot.height() / 4)
        write(painter, row, name, align=_RIGHT)
    for carrier in (0, 56, 120, 182, 239):
        at = plot.left() + plot.width() * (carrier + 0.5) / 240
        write(painter, QRectF(at - 25, plot.bottom(), 50, _ROW), str(carrier), align=_CENTRE)
    key = QRectF(plot.right() + 10, plot.top(), 10, plot.height())
    _image(painter, key, np.arange(255, -1, -1)[:, None])
    for level_db in (0, -10, -20):
        at = key.top() + key.height() * (_CEILING_DB - level_db) / (_CEILING_DB - _FLOOR_DB)
        write(painter, QRectF(key.right() + 5, at - 8, 30, 16), str(level_db))


def beams(painter: QPainter, box: QRectF, shot: Snapshot) -> None:
    rows = []
    for beam in shot.beams:
        o, state = beam.latest.observation, beam.state_at(shot.time_s)
        live = shot.status != "no input"
        measured = (f"{o.snr_db:.0f}", f"{round(o.cfo_hz, -1):+.0f}", "ok" if o.mib else "failed")
        rows.append(
            (
                str(o.pci),
                str(o.ssb_index),
                f"{o.ssb_offset_hz / 1e6:+.2f}",
                *(measured if live and state != "lost" else "---"),
                state.upper() if live else "-",
            )
        )
    heads = ("PCI", "Beam", "MHz", "SNR dB", "CFO Hz", "PBCH", "State")
    _table(painter, box, heads, rows, "No cell")


def incidents(painter: QPainter, box: QRectF, shot: Snapshot) -> None:
    """The newest comes first. One with several phases has a row for each below its own."""
    rows = []
    for age, each in enumerate(reversed(shot.incidents)):
        pcis = " ".join(str(cell.pci) for cell in each.cells) or "none"
        rows.append(_jammer_row(each, str(shot.incident_count - age), pcis, each.severity))
        if isinstance(each, Incident) and len(each.phases) > 1:
            rows += [_jammer_row(phase, "", "", "phase") for phase in each.phases]
    heads = ("No.", "Start s", "For s", "SJR dB", "PCI", "Severity", "Kind")
    _table(painter, box, heads, rows, "None")


def _jammer_row(
    each: OpenIncident | Incident | Phase, number: str, *middle: str
) -> tuple[str, ...]:
    length = "OPEN" if isinstance(each, OpenIncident) else f"{each.end_s - each.start_s:.2f}"
    if isinstance(each, Incident) and each.cut_short:
        length = f">{length}"
    sjr = f"{each.sjr_db:+.1f}" if math.isfinite(each.sjr_db) else "-"
    return number, f"{each.start_s:.2f}", length, sjr, *middle, each.kind.replace("_", " ")


def _image(painter: QPainter, box: QRectF, levels: np.ndarray) -> None:
    height, width = levels.shape
    pixels = levels.astype(np.uint8).tobytes()  # QImage only borrows them
    image = QImage(pixels, width, height, width, QImage.Format.Format_Indexed8)
    image.setColorTable(_SCALE)
    painter.drawImage(box, image)


def _table(
    painter: QPainter, box: QRectF, heads: Sequence[str], rows: Sequence[Sequence[str]], empty: str
) -> None:
    """Columns are set right, but for the last, which is wider and holds words."""
    room = int(box.height() // _ROW) - 1
    if len(rows) > room:
        rows = [*rows[: room - 1], [""] * (len(heads) - 1) + [f"{len(rows) - room + 1} more"]]
    width = box.width() / (len(heads) + 0.5)
    for line, row in enumerate([heads, *rows]):
        colour = TEXT if line else DIM
        cell = QRectF(box.left() - 14, box.top() + line * _ROW, width, _ROW)
        for text in row[:-1]:
            write(painter, cell, text, colour, _RIGHT)
            cell.translate(width, 0)
        write(painter, cell.adjusted(20, 0, width, 0), row[-1], colour, bold=bool(line))
    painter.setPen(QColor(RULE))
    painter.drawLine(QLineF(box.left(), box.top() + _ROW, box.right(), box.top() + _ROW))
    if not rows:
        write(painter, box.adjusted(0, _ROW, 0, 0), empty, align=_CENTRE)
