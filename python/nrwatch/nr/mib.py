"""The 32 bits a PBCH carries: the MIB (TS 38.331 6.2.2) and the timing bits (TS 38.212 7.1.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from nrwatch.errors import InputError

PAYLOAD_BITS = 32


@dataclass(frozen=True)
class Mib:
    """A whole PBCH payload. Unused bits are kept, so a decoded one re-encodes exactly."""

    sfn: int = 0
    half_frame: int = 0
    scs_common_khz: int = 15
    k_ssb_4lsb: int = 0
    dmrs_type_a_pos: int = 2
    coreset0: int = 0
    search_space0: int = 0
    cell_barred: bool = False
    intra_freq_reselection_allowed: bool = True
    k_ssb_msb: int = 0
    message_class: int = 0  # 1 announces a future message, whose other fields mean nothing here
    spare: int = 0
    reserved: int = 0  # two bits, which FR2 uses for the SSB index


# Each field with its values in the order of their codes. The interleaver of TS 38.212 7.1.1
# takes the SFN, the half-frame bit, the three extra bits and then the rest of the MIB, so
# listing them in that order leaves it a plain permutation.
_FIELDS: tuple[tuple[str, Sequence[Any]], ...] = (
    ("sfn", range(1024)),
    ("half_frame", range(2)),
    ("k_ssb_msb", range(2)),
    ("reserved", range(4)),
    ("message_class", range(2)),
    ("scs_common_khz", (15, 30)),
    ("k_ssb_4lsb", range(16)),
    ("dmrs_type_a_pos", (2, 3)),
    ("coreset0", range(16)),
    ("search_space0", range(16)),
    ("cell_barred", (True, False)),
    ("intra_freq_reselection_allowed", (True, False)),
    ("spare", range(2)),
)
_CODES = tuple((name, values, len(values).bit_length() - 1) for name, values in _FIELDS)


@lru_cache(maxsize=64)  # the beams of a burst carry the same one
def pack(mib: Mib) -> int:
    """The payload as an integer whose bit 31 - j is the bit the interleaver sends to G(j)."""
    payload = 0
    for name, values, width in _CODES:
        value = int(getattr(mib, name))  # a NumPy integer would make range search item by item
        if value not in values:
            raise InputError(f"a MIB cannot carry {name} = {value}")
        payload = payload << width | values.index(value)
    return payload


@lru_cache(maxsize=64)
def unpack(payload: int) -> Mib:
    """The inverse of `pack`."""
    fields = {}
    for name, values, width in reversed(_CODES):
        fields[name] = values[payload & ((1 << width) - 1)]
        payload >>= width
    return Mib(**fields)
