"""Which SSBs a jammer's known spans cover."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np

from nrwatch.errors import InputError
from nrwatch.io.captures import Capture
from nrwatch.nr.numerology import CP_FRACTION, SSB_SUBCARRIERS, SSB_SYMBOLS
from nrwatch.receiver import Observation

JAMMER_LABELS = ("jammed", "jammer", "jamming")
_WHOLE = 0.99  # of the SSB: its start is known only to a few samples


@dataclass(frozen=True)
class Span:
    """When and where a jammer is on. Frequencies are from the stream's centre."""

    start_s: float = -math.inf
    end_s: float = math.inf
    low_hz: float = -math.inf
    high_hz: float = math.inf
    sjr_db: float = math.nan


class Labeller:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._columns = np.array([astuple(span) for span in spans], float).reshape(-1, 5).T

    def label(self, o: Observation) -> tuple[bool | None, float]:
        """Whether the SSB is jammed, and the SJR if it is known.

        None where a jammer covers some of it, but less than a symbol: it suits neither class.
        """
        start_s, end_s, low_hz, high_hz, sjr_db = self._columns
        length_s = SSB_SYMBOLS * (1 + CP_FRACTION) / o.scs_hz
        half_hz = SSB_SUBCARRIERS * o.scs_hz / 2
        shares = (np.minimum(end_s, o.time_s + length_s) - np.maximum(start_s, o.time_s)) / length_s
        hits = (shares > 0) & (low_hz < o.ssb_offset_hz + half_hz)
        hits &= high_hz > o.ssb_offset_hz - half_hz
        if not hits.any():
            return False, math.nan
        if shares[hits].sum() < _WHOLE / SSB_SYMBOLS:
            return None, math.nan
        if shares[hits].min() < _WHOLE:
            return True, math.nan
        return True, -10 * math.log10((10 ** (-sjr_db[hits].clip(-300, 300) / 10)).sum())


def annotated_spans(capture: Capture) -> list[Span]:
    """The jammers in a recording's SigMF annotations."""
    spans, centre_hz = [], capture.frequency_hz or 0.0
    for note in capture.annotations:
        if str(note.get("core:label")).lower() not in JAMMER_LABELS:
            continue
        try:
            start = float(note["core:sample_start"])
            span = Span(
                start / capture.rate_hz,
                (start + float(note.get("core:sample_count", math.inf))) / capture.rate_hz,
                float(note.get("core:freq_lower_edge", -math.inf)) - centre_hz,
                float(note.get("core:freq_upper_edge", math.inf)) - centre_hz,
                float(note.get("nrwatch:sjr_db", math.nan)),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{capture.path}: bad jammer annotation: {error}") from error
        if not (span.start_s <= span.end_s and span.low_hz <= span.high_hz):
            raise InputError(f"{capture.path}: a jammer annotation ends before it starts")
        spans.append(span)
    return spans
