"""The PBCH, from MIB to QPSK symbols and back (TS 38.212 7.1, TS 38.211 7.3.3).

Interleaving, CRC, polar coding and rate matching are all linear, so they are worked out once,
for each payload bit alone. Bit strings are integers with their first bit highest.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError
from nrwatch.nr.mib import PAYLOAD_BITS, Mib, pack, unpack
from nrwatch.nr.sequences import PCI_COUNT, bpsk, check_range, gold, qpsk, read_only

if TYPE_CHECKING:
    from nrwatch._kernels import PolarDecoder

__all__ = ["PBCH_SYMBOLS", "Mib", "decode", "encode"]

PBCH_SYMBOLS = 432
_SENT_BITS = 2 * PBCH_SYMBOLS  # E
_CODE_BITS = 512  # N
_CRC_BITS = 24
_CRC24C = 0x1B2B117  # TS 38.212 5.1

# fmt: off
# TS 38.212 table 7.1.1-1: G(j).
_PAYLOAD_INTERLEAVER = (
    16, 23, 18, 17, 8, 30, 10, 6, 24, 7, 0, 5, 3, 2, 1, 4,
    9, 11, 12, 13, 14, 15, 19, 20, 21, 22, 25, 26, 27, 28, 29, 31,
)
# Table 5.3.1.1-1 reduced to K = 56: the entries from 108 up, less 108.
_CRC_INTERLEAVER = (
    0, 2, 3, 5, 7, 10, 11, 12, 14, 15, 18, 19, 21, 24, 26, 30, 31, 32, 1, 4, 6, 8, 13, 16, 20, 22,
    25, 27, 33, 9, 17, 23, 28, 34, 29, 35, *range(36, 56),
)
# Table 5.3.1.2-1 reduced to the 56 most reliable of 512 positions, in rising order.
_INFORMATION_POSITIONS = (
    247, 253, 254, 255, 367, 375, 379, 381, 382, 383, 415, 431, 439, 441, 443, 444, 445, 446, 447,
    463, 469, 470, 471, 473, 474, 475, 476, 477, 478, 479, 483, 485, 486, 487, *range(489, 496),
    *range(497, 512),
)
# Table 5.4.1.1-1: P(i).
_SUB_BLOCK_INTERLEAVER = (
    0, 1, 2, 4, 3, 5, 6, 7, 8, 16, 9, 17, 10, 18, 11, 19,
    12, 20, 13, 21, 14, 22, 15, 23, 24, 25, 26, 28, 27, 29, 30, 31,
)
# fmt: on

# The code bit that each sent bit carries: sub-block interleaving, then repetition (5.4.1).
_SOURCES = np.resize(np.arange(_CODE_BITS).reshape(32, -1)[[*_SUB_BLOCK_INTERLEAVER]], _SENT_BITS)
# The SFN's third and second lowest bits, which choose the scrambling, and the half-frame bit
# are sent unscrambled (7.1.2). These are their places j in the packed payload.
_UNSCRAMBLED = (7, 8, 10)
_SYMBOLS_OF_BYTE = qpsk(np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1))


def _integer(bits: NDArray[np.uint8]) -> int:
    return int.from_bytes(np.packbits(bits).tobytes(), "big")


def _crc_remainder(degree: int) -> int:
    """D^degree modulo the CRC polynomial."""
    remainder = 1
    for _ in range(degree):
        remainder <<= 1
        if remainder >> _CRC_BITS:
            remainder ^= _CRC24C
    return remainder


@lru_cache(maxsize=1)
def _message_bits() -> tuple[list[int], list[int]]:
    """For each packed payload bit, then each CRC bit: its polar input position and syndrome."""
    count = PAYLOAD_BITS + _CRC_BITS
    places = (*_PAYLOAD_INTERLEAVER, *range(PAYLOAD_BITS, count))
    positions = [_INFORMATION_POSITIONS[_CRC_INTERLEAVER.index(place)] for place in places]
    return positions, [_crc_remainder(count - 1 - place) for place in places]


@lru_cache(maxsize=1)
def _generator() -> tuple[list[int], ...]:
    """For each of the payload's four bytes, the 864 sent bits that each of its values adds."""
    positions, syndromes = _message_bits()
    # Row i of the polar transform has a one in column j when j's bits are among i's (5.3.1.2).
    rows = [_integer((_SOURCES & position) == _SOURCES) for position in positions]
    for j in range(PAYLOAD_BITS):
        for k in range(PAYLOAD_BITS, len(rows)):
            if syndromes[j] & syndromes[k]:
                rows[j] ^= rows[k]
    tables = []
    for first in range(0, PAYLOAD_BITS, 8):
        table = [0]
        for row in reversed(rows[first : first + 8]):
            table += [entry ^ row for entry in table]
        tables.append(table)
    return tuple(tables)


@lru_cache(maxsize=1)
def _decoder() -> "PolarDecoder":
    # Imported late so that encoding, and with it training, needs no compiled module.
    from nrwatch._kernels import PolarDecoder

    return PolarDecoder(_CODE_BITS, *_message_bits(), _SOURCES.tolist())


@lru_cache(maxsize=1024)
def _payload_mask(pci: int, v: int) -> int:
    scrambled = sorted(
        set(range(PAYLOAD_BITS)) - set(_UNSCRAMBLED), key=_PAYLOAD_INTERLEAVER.__getitem__
    )
    mask = np.zeros(PAYLOAD_BITS, np.uint8)
    mask[scrambled] = gold(pci, 4 * len(scrambled)).reshape(4, -1)[v]
    return _integer(mask)


def _scramble_payload(payload: int, pci: int) -> int:
    """TS 38.212 7.1.2. It is its own inverse."""
    v = payload >> (PAYLOAD_BITS - 1 - _UNSCRAMBLED[1]) & 3
    return payload ^ _payload_mask(pci, v)


@lru_cache(maxsize=512)
def _scrambling(pci: int, phase: int) -> tuple[int, NDArray[np.float32]]:
    """The scrambling of TS 38.211 7.3.3.1, as a bit string and as (864,) signs."""
    check_range("PCI", pci, PCI_COUNT)
    check_range("the PBCH scrambling phase", phase, 8)
    bits = gold(pci, 8 * _SENT_BITS).reshape(8, -1)[phase]
    return _integer(bits), read_only(bpsk(bits))


def encode(mib: Mib, pci: int, phase: int) -> NDArray[np.complex64]:
    """The PBCH's (432,) unit-power symbols.

    `phase` is v of TS 38.211 7.3.3.1, which in FR1 equals the SSB index.
    """
    sent, _ = _scrambling(pci, phase)
    payload = _scramble_payload(pack(mib), pci).to_bytes(PAYLOAD_BITS // 8, "big")
    for table, byte in zip(_generator(), payload, strict=True):
        sent ^= table[byte]
    octets = np.frombuffer(sent.to_bytes(_SENT_BITS // 8, "big"), np.uint8)
    return _SYMBOLS_OF_BYTE.take(octets, axis=0).ravel()


def decode(soft: NDArray[np.complex64], pci: int, phase: int, list_size: int = 8) -> Mib | None:
    """The MIB, or None if no candidate passes the CRC or the input is all zero or not finite.

    `soft` is (432,): received x conj(channel) / noise, at any overall scale. A list of
    `list_size` paths (1 to 32) is tried only when plain successive cancellation fails.
    """
    if soft.shape != (PBCH_SYMBOLS,):
        raise InputError(f"a PBCH has {PBCH_SYMBOLS} symbols, not an array of shape {soft.shape}")
    _, signs = _scrambling(pci, phase)
    llrs = np.ascontiguousarray(soft, np.complex64).view(np.float32) * signs
    message = _decoder().decode(llrs, list_size)
    return None if message is None else unpack(_scramble_payload(message >> _CRC_BITS, pci))
