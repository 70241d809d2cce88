"""Colours, and the word and symbol that stand beside each so that none has to be told apart."""

from dataclasses import dataclass

from nrwatch.blocks.monitor.board import Status

CASE = "#1b2027"
SCREEN = "#0d1117"
RULE = "#303944"
DIM = "#9aa7b5"
TEXT = "#e6edf3"
TRACE = "#56b4e9"
LIMIT = "#f0c24b"

Stroke = tuple[tuple[float, float], ...]  # a line through points of the unit square


@dataclass(frozen=True, slots=True)
class Look:
    word: str
    fill: str
    ink: str
    symbol: tuple[Stroke, ...]  # drawn, as no font is sure to have it


_HOURGLASS = (((0.2, 0), (0.8, 0), (0.2, 1), (0.8, 1), (0.2, 0)),)
_TICK = (((0.05, 0.55), (0.38, 0.88), (0.95, 0.15)),)
_QUERY = (
    ((0.22, 0.22), (0.36, 0.02), (0.66, 0.02), (0.8, 0.24), (0.5, 0.52), (0.5, 0.68)),
    ((0.5, 0.96), (0.5, 0.97)),
)
_WARNING = (
    ((0.5, -0.05), (1.08, 1), (-0.08, 1), (0.5, -0.05)),
    ((0.5, 0.38), (0.5, 0.62)),
    ((0.5, 0.8), (0.5, 0.81)),
)
_CROSS = (((0.1, 0.1), (0.9, 0.9)), ((0.9, 0.1), (0.1, 0.9)))
_BREAK = (((0, 0.5), (0.3, 0.5)), ((0.7, 0.5), (1, 0.5)), ((0.62, 0.1), (0.38, 0.9)))

LOOKS: dict[Status, Look] = {
    "learning": Look("LEARNING", "#1d4f7c", TEXT, _HOURGLASS),
    "clear": Look("CLEAR", "#0f5c45", TEXT, _TICK),
    "unsure": Look("UNSURE", "#6b4a9e", TEXT, _QUERY),
    "jammed": Look("JAMMED", "#ff6a3d", SCREEN, _WARNING),
    "lost": Look("CELL LOST", LIMIT, SCREEN, _CROSS),
    "no input": Look("NO INPUT", "#4a525c", TEXT, _BREAK),
}

# For a flowgraph's window, so that GNU Radio's own plots and controls match the monitor.
WINDOW_STYLE = f"""
QWidget {{ background: {CASE}; color: {TEXT}; font-size: 13px; }}
QToolBar {{ border: none; }}
QComboBox, QDoubleSpinBox, QLineEdit {{ background: {RULE}; padding: 3px; }}
QCheckBox {{ font-weight: bold; }}
QCheckBox::indicator {{ width: 18px; height: 18px; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {DIM}; width: 16px; height: 16px; }}
DisplayPlot {{
    qproperty-palette_color: {SCREEN}; qproperty-zoomer_color: {TEXT};
    qproperty-line_color1: {TRACE}; qproperty-axes_label_font_size: 9;
}}
QwtPlotCanvas {{ background: {SCREEN}; border: 1px solid {RULE}; }}
QwtScaleWidget {{ color: {DIM}; font-size: 10px; }}
"""
