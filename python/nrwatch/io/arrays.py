"""Samples from WAV, NumPy and MATLAB files."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.io.columns import SETTLE, check_unnamed, chosen, named_pair
from nrwatch.io.formats import SampleFormat
from nrwatch.io.metadata import Converted, Metadata
from nrwatch.io.spool import Spool, SpoolError

MAX_MAT_VALUES = 1 << 27  # before v7.3, a variable can only be loaded whole
_AUDIO_HZ = 384_000
_BLOCK = 1 << 18
_PROBE = 4096
_MAX_COLUMNS = 64
_SETTING = 16  # a variable with fewer values is a setting, such as the rate
_NUMERIC = {"double", "single", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))}

Rows = Callable[[int, int], NDArray[Any]]  # from a start and a stop to shape (samples, columns)


def read_wav(path: Path, columns: str | None, rate_hz: float | None) -> Metadata:
    import soundfile

    def rows(start: int, stop: int) -> NDArray[Any]:
        with _reading(path, "WAV"):
            return soundfile.read(path, start=start, stop=stop, dtype="float32", always_2d=True)[0]

    with _reading(path, "WAV"):
        about = soundfile.info(path)
        if about.channels == 1:
            raise InputError("one channel is real-valued audio; I/Q needs two")
        if rate_hz is None and about.samplerate <= _AUDIO_HZ:
            raise InputError(
                f"{about.samplerate} Hz is an audio rate; if it holds I/Q, give the true --rate"
            )
        converted = _converted(rows, about.frames, columns)
    return Metadata(path, "cf32", about.samplerate, converted=converted)


def read_npy(path: Path, columns: str | None) -> Metadata:
    def mapped() -> Any:  # afresh for each read, or every page read would stay resident
        return np.lib.format.open_memmap(path, "r")  # which never unpickles

    def rows(start: int, stop: int) -> NDArray[Any]:
        with _reading(path, "NumPy"):
            return _slice(mapped(), start, stop)

    with _reading(path, "NumPy"):
        return Metadata(path, "cf32", converted=_converted(rows, _length(mapped()), columns))


def read_mat(path: Path, columns: str | None, variable: str | None) -> Metadata:
    with _reading(path, "MATLAB"), _variables(path, variable) as arrays:
        count = _length(arrays[0])
        if len(arrays) == 2:
            if any(_length(each) != count or each.size != count for each in arrays):
                raise InputError("I and Q must be vectors of one length")
            columns = "1,2"

        def rows(start: int, stop: int) -> NDArray[Any]:
            return np.hstack([_slice(each, start, stop) for each in arrays])

        spool = Spool(path, _blocks(_converted(rows, count, columns)))
    return Metadata(path, "cf32", converted=Converted(spool.sample_count, spool.fetch))


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except SpoolError:
        raise
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except ImportError:
        raise
    except Exception as error:  # these libraries raise a dozen types on a damaged file
        raise InputError(f"{path}: can't be read as a {kind} file: {error}") from error


@contextmanager
def _variables(path: Path, variable: str | None) -> Iterator[list[Any]]:
    """One array of samples, or those of I and Q."""
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(path)[0] < 2:
        sizes = {name: math.prod(shape) for name, shape, kind in whosmat(path) if kind in _NUMERIC}
        names = _choose(sizes, variable)
        if sum(sizes[name] for name in names) > MAX_MAT_VALUES:
            raise InputError(f"it holds over {MAX_MAT_VALUES} values; save it with -v7.3")
        loaded = loadmat(path, variable_names=names)
        yield [loaded[name] for name in names]
        return

    import h5py

    with h5py.File(path, "r", rdcc_nbytes=1 << 25) as file:
        # HDF5 can point into other files, which MATLAB never does.
        own = {n: file[n] for n in file if isinstance(file.get(n, getlink=True), h5py.HardLink)}
        sizes = {
            name: each.size
            for name, each in own.items()
            if isinstance(each, h5py.Dataset)
            and not (each.external or each.is_virtual)
            and np.bytes_(each.attrs.get("MATLAB_class", "double")).decode() in _NUMERIC
        }
        yield [own[name] for name in _choose(sizes, variable)]


def _choose(sizes: dict[str, int], variable: str | None) -> list[str]:
    listed = ", ".join(sizes) or "none"
    if variable:
        names = [name.strip() for name in variable.split(",")]
        if len(names) > 2 or not set(names) <= set(sizes):
            raise InputError(f"--variable takes one or two of its numeric variables: {listed:.200}")
        return names
    long = [name for name, size in sizes.items() if size >= _SETTING] or list(sizes)
    if len(long) == 1:
        return long
    if pair := named_pair(long):
        return [long[at] for at in pair]
    raise InputError(f"choose the samples with --variable; numeric variables: {listed:.200}")


def _length(array: Any) -> int:
    if array.ndim not in (1, 2) or (array.ndim == 2 and min(array.shape) > _MAX_COLUMNS):
        raise InputError(f"an array of shape {array.shape} is not one stream of samples")
    return max(array.shape) if array.size else 0


def _slice(array: Any, start: int, stop: int) -> NDArray[Any]:
    """Time runs along the longer axis."""
    if array.ndim == 1:
        part = array[start:stop][:, None]
    else:
        part = array[start:stop] if array.shape[0] >= array.shape[1] else array[:, start:stop].T
    if part.dtype.names == ("real", "imag"):  # MATLAB's complex type in HDF5
        part = part.astype([("real", "f8"), ("imag", "f8")], order="C").view(np.complex128)
    if part.dtype.kind not in "iufc":
        raise InputError(f"it holds {part.dtype}, not numbers")
    return part


def _converted(rows: Rows, count: int, columns: str | None) -> Converted:
    if not count:
        raise InputError("the file is empty: it holds no whole sample")
    probe = rows(count // 2, min(count // 2 + _PROBE, count))
    width, is_complex = probe.shape[1], probe.dtype.kind == "c"
    needed = 1 if is_complex else 2
    if width < needed:
        raise InputError("it is real-valued; complex samples, or I and Q side by side, are needed")
    places = chosen(columns, [""] * width) if columns else tuple(range(width))
    if len(places) != needed:
        hint = "choose one, as in --columns 1" if is_complex else SETTLE
        raise InputError(f"it has {width} {'complex' if is_complex else 'real'} columns; {hint}")
    if not (columns or is_complex):
        check_unnamed(probe)

    def fetch(start: int, out: NDArray[np.complex64]) -> None:
        for first in range(0, len(out), _BLOCK):
            piece = out[first : first + _BLOCK]
            values = rows(start + first, start + first + len(piece))[:, places]
            if len(values) < len(piece):
                raise InputError("the file got shorter while it was being read")
            floats = piece.view(np.float32).reshape(-1, 2)
            with np.errstate(over="ignore"):
                if is_complex:
                    piece[:] = values[:, 0]
                elif values.itemsize <= 2:
                    SampleFormat(values.dtype).decode(values, floats)
                else:  # wider integers are NumPy's default, and say nothing of a full scale
                    floats[:] = values

    return Converted(count, fetch)


def _blocks(converted: Converted) -> Iterator[NDArray[np.complex64]]:
    for start in range(0, converted.sample_count, _BLOCK):
        block = np.empty(min(_BLOCK, converted.sample_count - start), np.complex64)
        converted.fetch(start, block)
        yield block
