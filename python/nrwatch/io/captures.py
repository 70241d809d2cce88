"""Reading recordings of any format, in pieces of any size and with flat memory."""

import bisect
import itertools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.io.formats import FORMAT_OF_EXTENSION, SampleFormat, parse_format, swap_iq
from nrwatch.io.metadata import (
    META_SUFFIX,
    Annotation,
    Converted,
    Metadata,
    read_metadata,
    sigmf_pair,
)
from nrwatch.io.spool import Spool, SpoolError
from nrwatch.receiver.continuity import Mark
from nrwatch.receiver.stream import Heard, StreamReceiver
from nrwatch.receiver.window import SparseWindow

_MIN_RATE_HZ = 1e3  # anything less was meant in millions
_MAX_HZ = 1e12
_CONTAINERS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".wav": "wav",
    ".npy": "npy",
    ".mat": "mat",
    ".sigmf": "sigmf",
}
_DECODED = 1 << 16  # I and Q values at a time, so that they stay in the cache

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Capture:
    """A recording on disk. It needs no closing, and threads can share it."""

    path: Path  # of the samples, or of the file that they are converted from
    sample_format: SampleFormat
    rate_hz: float
    frequency_hz: float | None
    sample_count: int
    annotations: tuple[Annotation, ...] = ()
    header_bytes: int = 0
    about: tuple[tuple[str, str], ...] = ()  # as in Metadata
    marks: tuple[Mark, ...] = ()  # one for each capture segment
    headers: tuple[tuple[int, int], ...] = ()  # as in Metadata, but with the bytes summed so far
    converted: Converted | None = None
    swapped: bool = False  # whether I and Q are exchanged as they are read

    @property
    def is_plain(self) -> bool:
        """Whether `path` holds the samples in one run, just as they are read."""
        return not (self.headers or self.converted or self.swapped)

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
        if count:
            (self.converted.fetch if self.converted else self._fetch)(start, out[:count])
        if self.swapped:
            swap_iq(out[:count])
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

    def _fetch(self, start: int, out: NDArray[np.complex64]) -> None:
        end = start + len(out)
        low, high = (bisect.bisect(self.headers, (n, math.inf)) for n in (start, end - 1))
        runs = [(start, self.headers[low - 1][1] if low else 0), *self.headers[low:high], (end, 0)]
        with self.path.open("rb") as file:
            for (first, skipped), (last, _) in itertools.pairwise(runs):
                file.seek(self.header_bytes + skipped + first * self.sample_format.sample_bytes)
                self._decode(file, out[first - start : last - start].view(np.float32))

    def _decode(self, file: BufferedReader, floats: NDArray[np.float32]) -> None:
        component = self.sample_format.component
        if component == np.float32:
            self._fill(file, floats)
            return
        stored = np.empty(min(len(floats), _DECODED), component)
        for first in range(0, len(floats), _DECODED):
            piece = floats[first : first + _DECODED]
            self._fill(file, stored[: len(piece)])
            self.sample_format.decode(stored[: len(piece)], piece)

    def _fill(self, file: BufferedReader, values: NDArray[Any]) -> None:
        if file.readinto(values.data) != values.nbytes:
            raise InputError(f"{self.path}: the file got shorter while it was being read")

    def _available(self, start: int, count: int) -> int:
        return max(0, min(count, self.sample_count - start))


class CaptureReader(SparseWindow):
    """A recording for `Receiver.read`. Only the samples that are taken are read from the disk."""

    def __init__(self, capture: Capture) -> None:
        super().__init__(self._read, capture.rate_hz)
        self._capture = capture

    def hear(self, receiver: StreamReceiver) -> Iterator[Sequence[Heard]]:
        """What `receiver` makes of the whole recording, a step at a time. `end` moves with it."""
        start = 0
        for end in self.steps(self._capture.sample_count):
            yield receiver.read(self, self._capture.marks_between(start, end))
            start = end
        yield receiver.finish(self)

    def _read(self, start: int, count: int) -> NDArray[np.complex64]:
        """With zeros before the recording and after it."""
        out, before = np.empty(count, np.complex64), max(-start, 0)
        read = self._capture.read_into(start + before, out[before:])
        out[:before] = out[before + read :] = 0
        return out


def open_capture(
    path: str | os.PathLike[str],
    rate_hz: float | None = None,
    frequency_hz: float | None = None,
    sample_format: str | None = None,
    *,
    columns: str | None = None,
    variable: str | None = None,
    swapped: bool = False,
) -> Capture:
    """Open a SigMF pair (either file, or their stem) or archive, or a raw, WAV, NumPy, MATLAB or
    CSV file.

    The arguments supply what the file doesn't say, and override what it does. `sample_format` is
    a raw type, or "csv", "wav", "npy", "mat" or "sigmf" in place of the extension. `columns` and
    `variable` are as on the command line.
    """
    if rate_hz is not None:
        _checked_rate(path, rate_hz)
    container = _CONTAINERS.get(f".{sample_format}" if sample_format else Path(path).suffix.lower())
    if Path(path).suffix == ".sigmf":
        container = "sigmf"
    if sample_format in _CONTAINERS.values():
        sample_format = None
    if columns and container in (None, "sigmf"):
        raise InputError(f"{path}: --columns is for CSV, WAV, NumPy and MATLAB files")
    if variable and container not in ("mat", "sigmf"):
        raise InputError(f"{path}: --variable is for MATLAB files and SigMF archives")
    try:
        if container:
            metadata = _unpack(Path(path), container, rate_hz, columns, variable)
        else:
            metadata = _describe(Path(path))
        size = _size(metadata.data_path) - metadata.header_bytes - metadata.trailing_bytes
    except SpoolError:
        raise
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error

    datatype = sample_format or metadata.datatype
    if datatype is None:
        raise InputError(f"{path}: unknown sample format; give it with --format, such as cf32")
    stored_as = parse_format(datatype, None if sample_format else metadata.bits)
    rate_hz = _checked_rate(path, metadata.rate_hz if rate_hz is None else rate_hz)
    frequency_hz = metadata.frequency_hz if frequency_hz is None else frequency_hz
    if frequency_hz is not None and not 0 <= frequency_hz < _MAX_HZ:
        raise InputError(f"{path}: the centre frequency can't be {frequency_hz} Hz")

    headers, skipped = [], 0
    for sample, length in metadata.headers:
        before = sample * stored_as.sample_bytes
        if before + skipped + length > size:  # the file was cut short of this capture
            size = min(size, before + skipped)
            break
        headers.append((sample, skipped := skipped + length))
    count, spare = divmod(size - skipped, stored_as.sample_bytes)
    if metadata.converted:
        count, spare = metadata.converted.sample_count, 0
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
        headers=tuple(headers),
        converted=metadata.converted,
        swapped=swapped,
    )


def _checked_rate(path: str | os.PathLike[str], rate_hz: float | None) -> float:
    if rate_hz is None:
        raise InputError(f"{path}: the file doesn't give its sample rate; give it with --rate")
    if not _MIN_RATE_HZ <= rate_hz < _MAX_HZ:
        hint = f"; did you mean --rate {rate_hz:g}M?" if 0 < rate_hz < _MIN_RATE_HZ else ""
        raise InputError(f"{path}: the sample rate can't be {rate_hz} Hz{hint}")
    return rate_hz


def _corrected(mark: Mark, metadata: Metadata, frequency_hz: float | None) -> Mark:
    """A frequency given in place of the first segment's moves the others with it."""
    if not (mark.frequency_hz and metadata.frequency_hz and frequency_hz):
        return replace(mark, frequency_hz=None)
    return replace(mark, frequency_hz=mark.frequency_hz - metadata.frequency_hz + frequency_hz)


def _unpack(
    path: Path, container: str, rate_hz: float | None, columns: str | None, variable: str | None
) -> Metadata:
    from nrwatch.io import archives, arrays, text

    _size(path)
    if container == "sigmf":
        return archives.read_archive(path, variable)
    if container == "wav":
        return arrays.read_wav(path, columns, rate_hz)
    _checked_rate(path, rate_hz)  # before a conversion that may take minutes
    if container == "npy":
        return arrays.read_npy(path, columns)
    if container == "mat":
        return arrays.read_mat(path, columns, variable)
    spool = Spool(path, text.read_text(path, columns))
    return Metadata(path, "cf32", converted=Converted(spool.sample_count, spool.fetch))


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
