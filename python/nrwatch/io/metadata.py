"""What a SigMF metadata file says about its samples."""

import json
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nrwatch.errors import InputError
from nrwatch.receiver.continuity import Mark

META_SUFFIX = ".sigmf-meta"
DATA_SUFFIX = ".sigmf-data"
MAX_METADATA_BYTES = 256 << 20
_ABOUT = {"description": "core:description", "author": "core:author", "hardware": "core:hw"}

Annotation = dict[str, Any]  # with SigMF's keys, such as "core:sample_start" and "core:label"


@dataclass(frozen=True, slots=True)
class Metadata:
    """What is known of a file of samples. None where it doesn't say."""

    data_path: Path
    datatype: str | None
    rate_hz: float | None = None
    frequency_hz: float | None = None
    annotations: tuple[Annotation, ...] = ()
    header_bytes: int = 0
    trailing_bytes: int = 0
    marks: tuple[Mark, ...] = ()  # one for each capture segment
    about: tuple[tuple[str, str], ...] = ()  # its description, author and hardware


def sigmf_pair(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The metadata and data paths of a recording named by either of them, or by their stem."""
    name = os.fspath(path)
    stem = name[: -len(META_SUFFIX)] if name.endswith((META_SUFFIX, DATA_SUFFIX)) else name
    return Path(stem + META_SUFFIX), Path(stem + DATA_SUFFIX)


def read_metadata(path: Path) -> Metadata:
    """Read a .sigmf-meta file leniently: only the fields that we use must be in order."""
    if path.stat().st_size > MAX_METADATA_BYTES:
        raise InputError(f"{path}: metadata is larger than {MAX_METADATA_BYTES >> 20} MiB")
    try:
        return _interpret(path, json.loads(path.read_bytes()))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: bad SigMF metadata: {error}") from error


def _interpret(path: Path, document: Any) -> Metadata:
    from sigmf import SigMFFile

    if not isinstance(document, dict) or not isinstance(document.get("global"), dict):
        raise ValueError('it has no "global" object')
    recording = SigMFFile(metadata=document)
    about, captures = recording.get_global_info(), recording.get_captures() or [{}]
    if about.get("core:num_channels", 1) != 1:
        raise ValueError("only recordings of one channel can be read")
    if any(capture.get("core:header_bytes") for capture in captures[1:]):
        raise ValueError("headers between captures can't be read")
    dataset = _field(about, "core:dataset", str)
    return Metadata(
        data_path=path.with_name(dataset) if dataset else sigmf_pair(path)[1],
        datatype=_field(about, "core:datatype", str),
        rate_hz=_field(about, "core:sample_rate", int, float),
        frequency_hz=_field(captures[0], "core:frequency", int, float),
        annotations=tuple(dict(annotation) for annotation in recording.get_annotations()),
        header_bytes=_field(captures[0], "core:header_bytes", int) or 0,
        trailing_bytes=_field(about, "core:trailing_bytes", int) or 0,
        marks=tuple(sorted(map(_mark, captures), key=lambda mark: mark.sample)),
        about=tuple((name, str(about[key])) for name, key in _ABOUT.items() if about.get(key)),
    )


def _mark(capture: dict[str, Any]) -> Mark:
    cause = capture.get("nrwatch:gap")
    return Mark(
        sample=_field(capture, "core:sample_start", int) or 0,
        clock_s=_utc_s(capture.get("core:datetime")),
        frequency_hz=_field(capture, "core:frequency", int, float) or None,
        cause=cause if cause in ("overflow", "dropped") else None,
    )


def _utc_s(text: Any) -> float | None:
    """None for a time that is missing or garbled: the samples are of use without it."""
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _field(section: dict[str, Any], key: str, *types: type) -> Any:
    value = section.get(key)
    if value is not None and (type(value) not in types or (int in types and value < 0)):
        raise ValueError(f"{key} can't be {value!r:.40}")
    return value
