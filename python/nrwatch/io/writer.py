"""Writing SigMF recordings, with truth annotations under the `nrwatch` extension."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.io.atomic import atomic_pair
from nrwatch.io.events import utc_text
from nrwatch.io.metadata import Annotation, sigmf_pair

EXTENSION = {"name": "nrwatch", "version": "1.0.0", "optional": True}


def annotation(label: str, start: int, count: int, **details: object) -> Annotation:
    """A SigMF annotation of `count` samples. Details that are not None become nrwatch: fields."""
    return {
        "core:sample_start": start,
        "core:sample_count": count,
        "core:label": label,
        **{f"nrwatch:{key}": value for key, value in details.items() if value is not None},
    }


def segment(
    start: int, frequency_hz: float | None, utc_s: float, gap: str | None
) -> dict[str, Any]:
    """A SigMF capture segment. `gap` says why it does not follow on from the one before."""
    fields = {"core:frequency": frequency_hz, "core:datetime": utc_text(utc_s), "nrwatch:gap": gap}
    return {"core:sample_start": start} | {key: value for key, value in fields.items() if value}


def write_sigmf(
    path: str | os.PathLike[str],
    chunks: Iterable[NDArray[np.complex64]],
    rate_hz: float,
    frequency_hz: float | None = None,
    annotations: Iterable[Annotation] = (),
    description: str = "",
    segments: Iterable[dict[str, object]] = ({"core:sample_start": 0},),
    live: bool = False,
) -> Path:
    """Stream `chunks` into a cf32 SigMF pair, and return the path of its metadata.

    `path` is either file or their stem. A pair already there stays until both new files are whole.
    `segments` are SigMF's captures, one for each unbroken run of samples. They are read last, so
    `chunks` may add to them.

    If `live` samples are never finished, they stay in STEM.unfinished.cf32.
    """
    from sigmf import SigMFFile

    meta_path, data_path = sigmf_pair(path)
    tuning = {} if frequency_hz is None else {"core:frequency": frequency_hz}
    recording = SigMFFile(
        metadata={
            "global": {
                "core:datatype": "cf32_le",
                "core:sample_rate": rate_hz,
                "core:recorder": "gr-nrwatch",
                "core:description": description,
                "core:extensions": [EXTENSION],
            },
            "captures": [],
            "annotations": sorted(annotations, key=lambda each: each["core:sample_start"]),
        }
    )
    recording.validate()
    salvage = Path(os.path.realpath(data_path)).with_suffix(".unfinished.cf32") if live else None
    with atomic_pair(meta_path, data_path, salvage) as (meta, data):
        for chunk in chunks:
            data.write(np.ascontiguousarray(chunk, "<c8").data)
        for each in segments:
            fields: dict[str, Any] = {**tuning, **each}
            recording.add_capture(fields["core:sample_start"], fields)
        recording.validate()
        recording.dump(meta)
    return meta_path
