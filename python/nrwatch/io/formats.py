"""Sample formats: their names, their usual extensions, and their scaling to +-1."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError

_EXTENSIONS = {
    "cf32": (".cf32", ".fc32", ".cfile"),
    "ci16": (".ci16", ".cs16", ".sc16"),
    "ci8": (".ci8", ".cs8", ".sc8"),
    "cu8": (".cu8",),
}
FORMAT_OF_EXTENSION = {suffix: name for name, all_ in _EXTENSIONS.items() for suffix in all_}

_DATATYPE = re.compile(r"([cr])(f32|f64|i32|i16|i8|u32|u16|u8)(_le|_be)?")


@dataclass(frozen=True, slots=True)
class SampleFormat:
    """Interleaved I and Q, each of type `component`."""

    component: np.dtype[Any]

    @property
    def sample_bytes(self) -> int:
        return 2 * self.component.itemsize

    def decode(self, components: NDArray[Any], out: NDArray[np.float32]) -> None:
        """Convert stored I and Q values to floats, with an integer's full scale at +-1."""
        out[:] = components
        full_scale = 2.0 ** (8 * self.component.itemsize - 1)
        if self.component.kind == "u":
            out -= full_scale - 0.5  # mid-range, as RTL-SDR receivers have it
        if self.component.kind != "f":
            out *= 1 / full_scale


def parse_format(name: str) -> SampleFormat:
    """The format of a SigMF datatype such as "ci16_le". Little-endian unless it says otherwise."""
    match = _DATATYPE.fullmatch(FORMAT_OF_EXTENSION.get(f".{name}", name))
    if match is None:
        raise InputError(f"unknown sample format {name!r}; try {', '.join(_EXTENSIONS)}")
    domain, number, order = match.groups()
    if domain == "r":
        raise InputError(f"sample format {name} is real-valued; complex I/Q samples are needed")
    byte_order = ">" if order == "_be" else "<"
    return SampleFormat(np.dtype(f"{byte_order}{number[0]}{int(number[1:]) // 8}"))
