"""Samples that can't be read in place, converted once into a temporary file."""

import contextlib
import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError


class Spool:
    """cf32 in a file with no name, which therefore goes away however the process ends."""

    def __init__(self, source: Path, blocks: Iterable[NDArray[np.complex64]]) -> None:
        self.sample_count = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._close = weakref.finalize(self, self._file.close)
        try:
            for block in blocks:
                self._append(source, block)
        except BaseException:
            with contextlib.suppress(OSError):  # closing tries a failed write again
                self._close()
            raise

    def _append(self, source: Path, block: NDArray[np.complex64]) -> None:
        try:
            self._file.write(block.data)
            self._file.flush()
        except OSError as error:
            raise SpoolError(
                f"cannot convert {source} in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room for 8 bytes a sample"
            ) from error
        self.sample_count += len(block)

    def fetch(self, start: int, out: NDArray[np.complex64]) -> None:
        left, at = out.view(np.uint8).data, 8 * start
        while left.nbytes:  # one call reads 2 GiB at most
            if not (count := os.preadv(self._file.fileno(), [left], at)):
                raise InputError("read past the end of a converted recording")
            left, at = left[count:], at + count


class SpoolError(OSError):
    """The temporary file can't be written, which is no fault of the input."""
