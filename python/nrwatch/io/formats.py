"""Sample formats: their names, their usual extensions, and their scaling to +-1."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError

_EXTENSIONS = {
    "cf32": (".cf32", ".fc32", ".cfile"),
    "cf64": (".cf64", ".fc64"),
    "ci32": (".ci32", ".cs32", ".sc32"),
    "ci16": (".ci16", ".cs16", ".sc16"),
    "ci8": (".ci8", ".cs8", ".sc8"),
    "cu8": (".cu8", ".uc8"),
    "cu16": (".cu16",),
}
FORMAT_OF_EXTENSION = {suffix: name for name, all_ in _EXTENSIONS.items() for suffix in all_}

_DATATYPE = re.compile(r"([cr])(f32|f64|i32|i16|i8|u32|u16|u8)(_le|_be)?")


@dataclass(frozen=True, slots=True)
class SampleFormat:
    """Interleaved I and Q, each of type `component`."""

    component: np.dtype[Any]
    bits: int | None = None  # of an integer's full scale, where that is less than its size

    @property
    def sample_bytes(self) -> int:
        return 2 * self.component.itemsize

    def decode(self, components: NDArray[Any], out: NDArray[np.float32]) -> None:
        """Convert stored I and Q values to floats, with an integer's full scale at +-1."""
        full_scale = 2.0 ** ((self.bits or 8 * self.component.itemsize) - 1)
        if self.component.kind == "u":
            # Mid-range, as RTL-SDR receivers have it. A float32 can't hold that of 32 bits.
            exact = np.float64 if self.component.itemsize > 2 else np.float32
            np.subtract(components, full_scale - 0.5, out=out, dtype=exact)
        else:
            with np.errstate(over="ignore", invalid="ignore"):  # bad samples are dealt with later
                out[:] = components
        if self.component.kind != "f":
            out *= 1 / full_scale


def swap_iq(samples: NDArray[np.complex64]) -> None:
    """Exchange I and Q in place, which mirrors the spectrum."""
    samples.real, samples.imag = samples.imag.copy(), samples.real.copy()


def parse_format(name: str, bits: int | None = None) -> SampleFormat:
    """The format of a SigMF datatype such as "ci16_le". Little-endian unless it says otherwise."""
    match = _DATATYPE.fullmatch(FORMAT_OF_EXTENSION.get(f".{name.lower()}", name.lower()))
    if match is None:
        raise InputError(f"unknown sample format {name!r}; try {', '.join(_EXTENSIONS)}")
    domain, number, order = match.groups()
    if domain == "r":
        raise InputError(f"sample format {name} is real-valued; complex I/Q samples are needed")
    byte_order = ">" if order == "_be" else "<"
    return SampleFormat(np.dtype(f"{byte_order}{number[0]}{int(number[1:]) // 8}"), bits)
