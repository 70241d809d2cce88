"""A run's timeline as shapes, placed in percent of the run so that they fit any width."""

import math
from dataclasses import dataclass
from itertools import groupby

from nrwatch.report.run import Run

Span = tuple[float, float]  # left and width


@dataclass(frozen=True, slots=True)
class Chart:
    spans: dict[str, list[Span]]
    ticks: list[tuple[float, str]]
    score_points: list[tuple[float, float]]  # from the left and from the top
    score_range: tuple[float, float]
    threshold: float | None  # from the top


def chart(run: Run) -> Chart:
    """Jamming and faults are marked in any bin that has some; coverage goes by the most."""
    bins = list(run.timeline.bins(run.end_s))
    scale = 100 / run.end_s

    def spans(marks: list[bool]) -> list[Span]:
        groups = groupby(zip(marks, bins, strict=True), key=lambda each: each[0])
        stretches = ([each for _, each in group] for marked, group in groups if marked)
        return [(each[0][0] * scale, sum(bin_[1] for bin_ in each) * scale) for each in stretches]

    states = ("unwatched", "learning", "watched")
    most = [max(states, key=spent.__getitem__) for _, _, spent in bins]
    lanes = {state: spans([each == state for each in most]) for state in states}
    lanes |= {key: spans([spent[key] > 0 for _, _, spent in bins]) for key in ("jammed", "fault")}
    lanes["unsure"] = spans([spent["unsure"] > length_s / 2 for _, length_s, spent in bins])
    if run.open:
        lanes["jammed"].append((run.open.start_s * scale, (run.end_s - run.open.start_s) * scale))
    scores = run.timeline.scores
    # The threshold is kept in view, or clean air's scatter would fill the lane.
    levels = [*scores.values(), *([] if run.threshold is None else [run.threshold])]
    low = math.floor(min(levels, default=0))
    high = max(math.ceil(max(levels, default=0)), low + 1)
    points = [
        (
            min((index + 0.5) * run.timeline.width_s * scale, 100),
            100 * (high - score) / (high - low),
        )
        for index, score in sorted(scores.items())
    ]
    threshold = None if run.threshold is None else 100 * (high - run.threshold) / (high - low)
    return Chart(lanes, _ticks(run.end_s), points, (low, high), threshold)


def _ticks(end_s: float) -> list[tuple[float, str]]:
    unit_s, unit = (3600, "h") if end_s > 3 * 3600 else (60, "min") if end_s > 300 else (1, "s")
    end = end_s / unit_s
    decade = 10.0 ** math.floor(math.log10(end / 5))
    step = next(decade * each for each in (1, 2, 5, 10) if end <= 5.5 * decade * each)
    values = (step * index for index in range(math.ceil(0.96 * end / step)))
    return [(100 * value / end, f"{value:g} {unit}") for value in values]
