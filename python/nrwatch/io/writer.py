"""Writing SigMF recordings, with truth annotations under the `nrwatch` extension."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nrwatch.io.atomic import atomic_write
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


def write_sigmf(
    path: str | os.PathLike[str],
    chunks: Iterable[NDArray[np.complex64]],
    rate_hz: float,
    frequency_hz: float | None = None,
    annotations: Iterable[Annotation] = (),
    description: str = "",
    segments: Iterable[dict[str, object]] = ({"core:sample_start": 0},),
) -> Path:
    """Stream `chunks` into a cf32 SigMF pair, and return the path of its metadata.

    `path` is either file or their stem. A pair already there stays until both new files are whole.
    `segments` are SigMF's captures, one for each unbroken run of samples.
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
            "captures": [{**tuning, **segment} for segment in segments],
            "annotations": sorted(annotations, key=lambda each: each["core:sample_start"]),
        }
    )
    recording.validate()
    with atomic_write(meta_path, "w") as meta, atomic_write(data_path) as data:
        recording.dump(meta)
        meta.flush()  # so that a full disk shows before the old samples are replaced
        for chunk in chunks:
            data.write(np.ascontiguousarray(chunk, "<c8").data)
    return meta_path
