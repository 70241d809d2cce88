"""Detection against SJR, and ROC curves: a panel for each kind of jammer."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nrwatch.io.atomic import atomic_write

Record = dict[str, Any]
_COLUMNS, _DPI = 3, 80


def draw_curves(summary: Record, folder: Path) -> None:
    """Write detection.png and roc.png, from what `evaluation.curves.summarize` made."""
    scenes = f"single SSBs at simulated fading sites, SNR {summary['snr_db']:g} dB"
    title = f"{summary['false_alarms']:.0%} false alarms: {scenes} (bands: 95% intervals)"
    _draw(summary, _against_sjr, title, "SJR (dB)", folder / "detection.png")
    title = f"SJR {summary['sjr_db']:+g} dB: {scenes}"
    _draw(summary, _roc, title, "False alarms (%)", folder / "roc.png")


def _draw(
    summary: Record,
    panel: Callable[[Axes, Record, str], None],
    title: str,
    across: str,
    path: Path,
) -> None:
    kinds = summary["kinds"]
    columns, rows = min(len(kinds), _COLUMNS), math.ceil(len(kinds) / _COLUMNS)
    figure = Figure((11, 1 + 2.4 * rows), layout="constrained")
    for index, kind in enumerate(kinds, 1):
        axes = figure.add_subplot(rows, columns, index, title=kind, ylim=(-2, 102))
        axes.grid(alpha=0.3)
        panel(axes, summary, kind)
    figure.suptitle(title)
    figure.supxlabel(across)
    figure.supylabel("Jammed SSBs caught (%)")
    legend = figure.legend(figure.axes[0].lines, summary["detectors"], loc="center left")
    legend.set_bbox_to_anchor((1, 0.5))
    for text in legend.get_texts():
        text.set_parse_math(False)  # a file's name may hold dollar signs
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=_DPI, bbox_inches="tight")


def _style(index: int) -> Record:
    """The first detector is drawn on top. The colours repeat after ten."""
    return {"color": f"C{index}", "zorder": 2 if index else 3, "ls": "-" if index < 10 else "--"}


def _against_sjr(axes: Axes, summary: Record, kind: str) -> None:
    for index, detector in enumerate(summary["detectors"].values()):
        points = detector["detection"][kind]
        sjrs_db = [point["sjr_db"] for point in points]
        share, low, high = ([100 * p[key] for p in points] for key in ("share", "low", "high"))
        axes.plot(sjrs_db, share, marker=".", **_style(index))
        axes.fill_between(sjrs_db, low, high, color=f"C{index}", alpha=0.15, linewidth=0)
    axes.vlines(summary["sjr_db"], 0, 100, "black", "dotted", linewidth=0.8)


def _roc(axes: Axes, summary: Record, kind: str) -> None:
    for index, detector in enumerate(summary["detectors"].values()):
        roc = detector["roc"][kind]
        axes.plot(*100 * np.array([roc["false_alarms"], roc["detection"]]), **_style(index))
    axes.vlines(100 * summary["false_alarms"], 0, 100, "black", "dotted", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.1, 100))
    axes.xaxis.set_major_formatter("{x:g}")
