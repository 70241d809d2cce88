"""Reading recordings, SigMF or raw, in pieces of any size and with flat memory."""

import bisect
import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.io.formats import FORMAT_OF_EXTENSION, SampleFormat, parse_format
from nrwatch.io.metadata import META_SUFFIX, Annotation, Metadata, read_metadata, sigmf_pair
from nrwatch.receiver.continuity import Mark

_MAX_HZ = 1e12
_DECODED = 1 << 16  # I and Q values at a time, so that they stay in the cache
_STEP_S = 0.1

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Capture:
    """A recording on disk. It holds no open file: it needs no closing, and threads can share it."""

    path: Path  # of the samples
    sample_format: SampleFormat
    rate_hz: float
    frequency_hz: float | None
    sample_count: int
    annotations: tuple[Annotation, ...] = ()
    header_bytes: int = 0
    about: tuple[tuple[str, str], ...] = ()  # as in Metadata
    marks: tuple[Mark, ...] = ()  # one for each capture segment

    def marks_between(self, start: int, end: int) -> tuple[Mark, ...]:
        low, high = (
            bisect.bisect_left(self.marks, n, key=lambda m: m.sample) for n in (start, end)
        )
        return self.marks[low:high]

    def read_into(self, start: int, out: NDArray[np.complex64]) -> int:
        """Fill `out` from sample `start` on. Returns the number read, fewer only at the end."""
        if start < 0 or out.dtype != np.complex64:
            raise ValueError("need a start of 0 or more, and a complex64 array")
        count = self._available(start, len(out))
        floats = out[:count].view(np.float32)
        component = self.sample_format.component
        with self.path.open("rb") as file:
            file.seek(self.header_bytes + start * self.sample_format.sample_bytes)
            if component == np.float32:
                self._fill(file, floats)
                return count
            stored = np.empty(min(len(floats), _DECODED), component)
            for first in range(0, len(floats), _DECODED):
                piece = floats[first : first + _DECODED]
                self._fill(file, stored[: len(piece)])
                self.sample_format.decode(stored[: len(piece)], piece)
        return count

    def read(self, start: int, count: int) -> NDArray[np.complex64]:
        """`count` samples from `start` on, or as many as are left."""
        out = np.empty(self._available(start, count), np.complex64)
        self.read_into(start, out)
        return out

    def chunks(self, size: int = 1 << 20) -> Iterator[NDArray[np.complex64]]:
        """The whole recording, in fresh arrays of `size` samples; the last may be shorter."""
        for start in range(0, self.sample_count, size):
            yield self.read(start, size)

    def _fill(self, file: BufferedReader, values: NDArray[Any]) -> None:
        if file.readinto(values.data) != values.nbytes:
            raise InputError(f"{self.path}: the file got shorter while it was being read")

    def _available(self, start: int, count: int) -> int:
        return max(0, min(count, self.sample_count - start))


class CaptureReader:
    """A recording for `Receiver.read`. Only the samples that are taken are read from the disk."""

    def __init__(self, capture: Capture) -> None:
        self.end = 0
        self._capture = capture

    def steps(self) -> Iterator[int]:
        """Move `end` through the recording, 0.1 s at a time, and yield it."""
        count, step = self._capture.sample_count, math.ceil(_STEP_S * self._capture.rate_hz)
        while self.end < count:
            self.end = min(self.end + step, count)
            yield self.end

    def take(self, start: int, count: int) -> NDArray[np.complex64]:
        """`count` samples from `start`, with zeros before the recording and after it."""
        out, before = np.empty(count, np.complex64), max(-start, 0)
        read = self._capture.read_into(start + before, out[before:])
        out[:before] = out[before + read :] = 0
        return out


def open_capture(
    path: str | os.PathLike[str],
    rate_hz: float | None = None,
    frequency_hz: float | None = None,
    sample_format: str | None = None,
) -> Capture:
    """Open a SigMF recording (either file, or their stem) or a raw file of interleaved I and Q.

    The arguments supply what the file doesn't say, and override what it does.
    """
    try:
        metadata = _describe(Path(path))
        size = _size(metadata.data_path) - metadata.header_bytes - metadata.trailing_bytes
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error

    datatype = sample_format or metadata.datatype
    if datatype is None:
        raise InputError(f"{path}: unknown sample format; give it with --format, such as cf32")
    stored_as = parse_format(datatype)
    rate_hz = metadata.rate_hz if rate_hz is None else rate_hz
    if rate_hz is None:
        raise InputError(f"{path}: the file doesn't give its sample rate; give it with --rate")
    if not 0 < rate_hz < _MAX_HZ:
        raise InputError(f"{path}: the sample rate can't be {rate_hz} Hz")
    frequency_hz = metadata.frequency_hz if frequency_hz is None else frequency_hz
    if frequency_hz is not None and not 0 <= frequency_hz < _MAX_HZ:
        raise InputError(f"{path}: the centre frequency can't be {frequency_hz} Hz")

    count, spare = divmod(size, stored_as.sample_bytes)
    if count <= 0:
        raise InputError(f"{metadata.data_path}: the file is empty: it holds no whole sample")
    if spare:
        _log.warning("%s is cut mid-sample; reading its %d whole samples", path, count)
    return Capture(
        path=metadata.data_path,
        sample_format=stored_as,
        rate_hz=float(rate_hz),
        # Recorders that don't know the frequency write 0.
        frequency_hz=float(frequency_hz) if frequency_hz else None,
        sample_count=count,
        annotations=metadata.annotations,
        header_bytes=metadata.header_bytes,
        marks=tuple(_corrected(mark, metadata, frequency_hz) for mark in metadata.marks),
        about=metadata.about,
    )


def _corrected(mark: Mark, metadata: Metadata, frequency_hz: float | None) -> Mark:
    """A frequency given in place of the first segment's moves the others with it."""
    if not (mark.frequency_hz and metadata.frequency_hz and frequency_hz):
        return replace(mark, frequency_hz=None)
    return replace(mark, frequency_hz=mark.frequency_hz - metadata.frequency_hz + frequency_hz)


def _describe(path: Path) -> Metadata:
    meta_path, data_path = sigmf_pair(path)
    names_pair = path == data_path or not path.is_file()
    if path.suffix == META_SUFFIX or (names_pair and meta_path.exists()):
        _size(meta_path)
        return read_metadata(meta_path)
    return Metadata(path, FORMAT_OF_EXTENSION.get(path.suffix.lower()))


def _size(path: Path) -> int:
    """The size in bytes of a file that we can read and seek in."""
    if path.is_dir():
        raise InputError(f"{path}: is a directory, not a recording")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not a regular file")
    with path.open("rb") as file:
        return file.seek(0, os.SEEK_END)
