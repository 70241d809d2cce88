"""What a SigMF metadata file says about its samples."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nrwatch.errors import InputError
from nrwatch.io.utc import read_utc
from nrwatch.receiver.continuity import Mark

META_SUFFIX = ".sigmf-meta"
DATA_SUFFIX = ".sigmf-data"
MAX_METADATA_BYTES = 256 << 20
_ABOUT = {"description": "core:description", "author": "core:author", "hardware": "core:hw"}

Annotation = dict[str, Any]  # with SigMF's keys, such as "core:sample_start" and "core:label"


@dataclass(frozen=True, slots=True)
class Converted:
    """Samples that are not stored as plain interleaved I and Q."""

    sample_count: int
    fetch: Callable[[int, Any], None]  # fills a complex64 array from the given sample on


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
    headers: tuple[tuple[int, int], ...] = ()  # later captures': the sample after each, its bytes
    bits: int | None = None  # as in SampleFormat
    converted: Converted | None = None


def sigmf_pair(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The metadata and data paths of a recording named by either of them, or by their stem."""
    name = os.fspath(path)
    stem = name[: -len(META_SUFFIX)] if name.endswith((META_SUFFIX, DATA_SUFFIX)) else name
    return Path(stem + META_SUFFIX), Path(stem + DATA_SUFFIX)


def read_metadata(path: Path) -> Metadata:
    check_size(path, path.stat().st_size)
    return parse_metadata(path, path.read_bytes())


def check_size(path: Path, metadata_bytes: int) -> None:
    if metadata_bytes > MAX_METADATA_BYTES:
        raise InputError(f"{path}: metadata is larger than {MAX_METADATA_BYTES >> 20} MiB")


def parse_metadata(path: Path, content: bytes) -> Metadata:
    """Read a .sigmf-meta file's content leniently: only the fields that we use must be in order."""
    try:
        return _interpret(path, json.loads(content))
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
    rates_hz = {_field(capture, "sdrangel:sample_rate", int, float) for capture in captures}
    if len(rates_hz) > 1:
        raise ValueError("its captures differ in sample rate; save each as its own recording")
    dataset, datatype = _field(about, "core:dataset", str), _field(about, "core:datatype", str)
    # SDRangel writes the global rate once, and each capture's own when it ends.
    rate_hz = rates_hz.pop() or _field(about, "core:sample_rate", int, float)
    starts = _starts(captures, _field(about, "core:offset", int) or 0)
    segments = sorted(zip(starts, captures, strict=True), key=lambda segment: segment[0])
    headers = [(at, _field(capture, "core:header_bytes", int) or 0) for at, capture in segments]
    if dataset and "\0" in dataset:
        raise ValueError(f"core:dataset can't be {dataset!r:.40}")
    return Metadata(
        data_path=path.with_name(dataset) if dataset else sigmf_pair(path)[1],
        datatype=datatype,
        rate_hz=rate_hz,
        frequency_hz=_field(segments[0][1], "core:frequency", int, float),
        annotations=tuple(dict(annotation) for annotation in recording.get_annotations()),
        header_bytes=headers[0][1],
        trailing_bytes=_field(about, "core:trailing_bytes", int) or 0,
        marks=tuple(_marks(segments, rate_hz)),
        about=tuple((name, str(about[key])) for name, key in _ABOUT.items() if about.get(key)),
        headers=tuple(header for header in headers[1:] if header[1]),
        bits=24 if datatype == "ci32_le" and about.get("sdrangel:rx_bits") == 24 else None,
    )


def _starts(captures: list[dict[str, Any]], offset: int) -> list[int]:
    """Each capture's first sample in the file. SDRangel may give only their lengths."""
    starts: list[int] = []
    following: int | None = 0
    for capture in captures:
        start = _field(capture, "core:sample_start", int)
        if start is None and (start := following) is None:
            raise ValueError("a capture after the first has no core:sample_start")
        starts.append(start)
        length = _field(capture, "core:length", int)
        following = None if length is None else start + length
    # Indices include core:offset, though some writers forget it.
    return [start - offset for start in starts] if min(starts) >= offset else starts


def _marks(segments: list[tuple[int, dict[str, Any]]], rate_hz: float | None) -> Iterator[Mark]:
    lead = None  # of the radio's own count of samples over the file's
    for start, capture in segments:
        cause, lost_s = capture.get("nrwatch:gap"), None
        index = _field(capture, "core:global_index", int)
        if index is None and lead is None:
            index = capture.get("core:sample_start") or start  # SigMF's default
        if index is not None:
            if lead is not None and (lost := index - start - lead):
                cause = cause or "overflow"
                lost_s = lost / rate_hz if rate_hz and lost > 0 else None
            lead = index - start
        yield Mark(
            sample=start,
            clock_s=_utc_s(capture.get("core:datetime")),
            frequency_hz=_field(capture, "core:frequency", int, float) or None,
            cause=cause if cause in ("overflow", "dropped") else None,
            lost_s=lost_s,
        )


def _utc_s(text: Any) -> float | None:
    """None for a time that is missing or garbled: the samples are of use without it."""
    try:
        return read_utc(text).timestamp()
    except (TypeError, ValueError):
        return None


def _field(section: dict[str, Any], key: str, *types: type) -> Any:
    value = section.get(key)
    if value is not None and (
        type(value) not in types or (int in types and not 0 <= value < 2**63)
    ):
        raise ValueError(f"{key} can't be {value!r:.40}")
    return value
