"""The I/Q around an incident's start, and how it is written as SigMF."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from nrwatch.io.atomic import atomic_write
from nrwatch.io.events import Record, utc_text
from nrwatch.io.metadata import Annotation
from nrwatch.io.utc import read_utc
from nrwatch.io.writer import annotation, write_sigmf
from nrwatch.outputs.locker import MARK
from nrwatch.receiver.types import Samples

_MAX_SEGMENTS = 100  # which keeps the metadata inside its share of the quota
_MAX_PHASES = 50  # likewise


@dataclass(slots=True, eq=False)
class Clip:
    """Samples `first` to `last` of the stream. The incident starts at `onset`.

    That is before `first` if the alarm came so late that the start was no longer in memory.
    """

    path: Path
    alarm: Record
    first: int
    onset: int
    last: int
    rate_hz: float
    frequency_hz: float | None
    gaps: list[Record] = field(default_factory=list)  # inside it, or since the onset
    incident: Record | None = None  # once it has closed


def write_clip(clip: Clip, chunks: Iterable[Samples], sensor: str) -> None:
    first: Record = {"core:sample_start": 0}
    lost_s = [gap["lost"] for gap in clip.gaps if gap["sample"] <= max(clip.onset, clip.first)]
    if (utc := clip.alarm.get("start_utc")) and None not in lost_s:
        onset = read_utc(utc)
        lead = clip.onset - clip.first
        before_s = lead / clip.rate_hz + math.copysign(sum(lost_s), lead)
        first["core:datetime"] = utc_text(onset.timestamp() - before_s)
    # SigMF marks a break in the samples with a new capture segment.
    later = [
        {"core:sample_start": sample - clip.first} | ({"core:datetime": utc} if utc else {})
        for sample, utc in {g["sample"]: g.get("utc") for g in clip.gaps[:_MAX_SEGMENTS]}.items()
        if sample > clip.first
    ]
    part = "The start" if clip.onset >= clip.first else "The oldest samples still held at the alarm"
    write_sigmf(
        clip.path,
        chunks,
        clip.rate_hz,
        clip.frequency_hz,
        [_annotation(clip)],
        f"{part} of incident {clip.alarm['number']}, kept by the sensor {sensor}",
        segments=[first, *later],
    )


def update_annotation(clip: Clip) -> None:
    """Put what is known of the whole incident in the place of what its alarm said."""
    document = json.loads(clip.path.read_bytes())
    others = [note for note in document["annotations"] if f"nrwatch:{MARK}" not in note]
    notes = sorted([*others, _annotation(clip)], key=lambda note: note["core:sample_start"])
    with atomic_write(clip.path, "w") as file:
        json.dump(document | {"annotations": notes}, file, indent=4)


def _annotation(clip: Clip) -> Annotation:
    record = clip.incident or clip.alarm
    start, end = max(clip.onset, clip.first), clip.last
    if clip.incident:
        end = min(end, clip.onset + round((record["end"] - record["start"]) * clip.rate_hz))
    told = ("number", "kind", "sjr_db", "cells", "severity", "cut_short", "start_utc", "end_utc")
    details = {name: record.get(name) for name in told} | {MARK: clip.path.stem}
    details |= {"stream_start": record["start"], "stream_end": record.get("end")}
    details["phases"] = record.get("phases", [])[:_MAX_PHASES] or None
    return annotation("jamming", start - clip.first, max(end - start, 0), **details)
