"""Incidents as SigMF annotations, in a second recording that shares the first one's samples."""

import json
import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nrwatch import __version__
from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write
from nrwatch.io.captures import Capture
from nrwatch.io.events import Record, jammer_text
from nrwatch.io.metadata import DATA_SUFFIX, Annotation, sigmf_pair
from nrwatch.io.writer import EXTENSION, annotation

_SOURCE = "nrwatch:annotated_from"  # marks the metadata files that may be written over
_GENERATOR = "gr-nrwatch detect"
_TOLD = ("number", "kind", "sjr_db", "cells", "pbch_ok", "severity", "phases", "cut_short")
_LAYOUT = ("core:dataset", "core:trailing_bytes", "core:metadata_only", "core:version")

_log = logging.getLogger(__name__)


def incident_annotation(
    incident: Record, rate_hz: float, frequency_hz: float | None, first_sample: int = 0
) -> Annotation:
    """With no centre frequency, the edges are from the centre, as SigMF has it for baseband."""
    start, end = (round(incident[edge] * rate_hz) for edge in ("start", "end"))
    details = {key: incident.get(key) for key in _TOLD}
    words = jammer_text(incident), details["severity"], details["cut_short"] and "cut short"
    edges = {"core:freq_lower_edge": incident["low"], "core:freq_upper_edge": incident["high"]}
    return {
        **annotation("jamming", first_sample + start, max(end - start, 1), **details),
        **{key: (frequency_hz or 0.0) + hz for key, hz in edges.items() if hz is not None},
        "core:comment": ", ".join(filter(None, words)),
        "core:generator": _GENERATOR,
    }


def check_destination(capture: Capture, out_path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The metadata and data paths to write. Raises InputError if that would cost a recording."""
    if not capture.is_plain:
        raise InputError(f"{capture.path}: only plain, unswapped SigMF or raw I/Q can be annotated")
    meta_path, data_path = sigmf_pair(out_path)
    if capture.header_bytes or _trailing_bytes(capture):
        data_path = data_path.with_suffix(".dat")  # SigMF keeps its own suffix for bare samples
    if not meta_path.parent.is_dir():
        raise InputError(f"cannot write {meta_path}: its folder does not exist")
    if data_path.name == capture.path.name and data_path.parent.samefile(capture.path.parent):
        raise InputError(f"{out_path} is the recording itself: give the annotated one a new name")
    if os.path.lexists(data_path) and not (data_path.exists() and data_path.samefile(capture.path)):
        raise InputError(f"{data_path} holds another recording: choose a new name")
    if meta_path.exists() and not (
        meta_path.is_file() and _SOURCE.encode() in meta_path.read_bytes()
    ):
        raise InputError(f"{meta_path} describes another recording: choose a new name")
    return meta_path, data_path


def write_annotated(
    capture: Capture, incident_records: Iterable[Record], out_path: str | os.PathLike[str]
) -> Path:
    """Write new metadata beside a link to the samples, and return the metadata's path.

    `out_path` is either file of the new pair, or their stem.
    """
    from sigmf import SigMFFile

    meta_path, data_path = check_destination(capture, out_path)
    about, captures, notes = _inherited(capture)
    about |= {
        "core:datatype": _datatype(capture),
        "core:sample_rate": capture.rate_hz,
        "core:extensions": [
            *(each for each in about.get("core:extensions", []) if each["name"] != "nrwatch"),
            EXTENSION,
        ],
        _SOURCE: capture.path.name,
        "nrwatch:annotated_by": __version__,
    }
    first_sample = about.get("core:offset", 0)
    captures = captures or [{"core:sample_start": first_sample}]
    if capture.frequency_hz is not None:
        captures[0]["core:frequency"] = capture.frequency_hz
    if data_path.suffix != DATA_SUFFIX:
        about |= {"core:dataset": data_path.name, "core:trailing_bytes": _trailing_bytes(capture)}
        captures[0]["core:header_bytes"] = capture.header_bytes
    notes += [
        incident_annotation(record, capture.rate_hz, capture.frequency_hz, first_sample)
        for record in incident_records
    ]
    for section in (captures, notes):
        section.sort(key=lambda each: each["core:sample_start"])
    recording = SigMFFile(metadata={"global": about, "captures": captures, "annotations": notes})
    recording.validate()
    with atomic_write(meta_path, "w") as file:
        recording.dump(file)
        _link(capture.path, data_path)
    return meta_path


def _inherited(capture: Capture) -> tuple[dict[str, Any], list[dict[str, Any]], list[Annotation]]:
    """The original's global fields, captures and annotations, less any that break the schema."""
    from jsonschema import Draft202012Validator
    from sigmf.schema import get_schema

    schemas = get_schema()["properties"]

    def fits(section: str, value: object) -> bool:
        errors = Draft202012Validator(schemas[section]).iter_errors(value)
        # A global field is tried alone, without the ones that must stand beside it.
        error = next((each for each in errors if each.path), None)
        if error:
            _log.warning("left out of the annotated recording's %s: %s", section, error.message)
        return error is None

    meta_path = sigmf_pair(capture.path)[0]
    is_pair = capture.path.suffix == DATA_SUFFIX and meta_path.is_file()
    original = json.loads(meta_path.read_bytes()) if is_pair else {}
    about = {
        key: value
        for key, value in original.get("global", {}).items()
        if key not in _LAYOUT and fits("global", {key: value})
    }
    captures = [each for each in original.get("captures") or [] if fits("captures", [each])]
    notes = [
        each
        for each in capture.annotations
        if each.get("core:generator") != _GENERATOR and fits("annotations", [each])
    ]
    return about, captures, notes


def _datatype(capture: Capture) -> str:
    component = capture.sample_format.component
    order = {"<": "_le", ">": "_be", "|": ""}[component.str[0]]
    return f"c{component.kind}{8 * component.itemsize}{order}"


def _trailing_bytes(capture: Capture) -> int:
    samples = capture.sample_count * capture.sample_format.sample_bytes
    return capture.path.stat().st_size - capture.header_bytes - samples


def _link(samples: Path, link: Path) -> None:
    if link.exists():
        return
    try:
        link.hardlink_to(samples.resolve())  # it outlives a move of the original
    except OSError:  # another file system, or another user's file
        link.symlink_to(samples.resolve())
