"""PSS, SSS, the Gold sequence and the PBCH DM-RS (TS 38.211 5.2.1, 7.4.1.4 and 7.4.2).

Results are shared between callers, so they are read-only.
"""

from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nrwatch.errors import InputError

PCI_COUNT = 1008
SYNC_LENGTH = 127
DMRS_LENGTH = 144

_GOLD_DISCARDED = 1600  # N_C
_Scalar = TypeVar("_Scalar", bound=np.generic)


def read_only(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """The same array, locked so that it is safe to hand out from a cache."""
    array.flags.writeable = False
    return array


def check_range(name: str, value: int, count: int) -> None:
    """Refuse a value outside 0 to count - 1, which would otherwise wrap to a valid-looking one."""
    if not 0 <= value < count:
        raise InputError(f"{name} must be 0 to {count - 1}, not {value}")


def _shift_register(state: int, degree: int, taps: tuple[int, ...], length: int) -> int:
    """x(n + degree) = sum of x(n + tap) mod 2, as an integer whose bit n is x(n).

    No feedback reaches the taps for degree - max(taps) steps, so that many are made at once.
    """
    stride = degree - max(taps)
    for n in range(0, length - degree, stride):
        fresh = 0
        for tap in taps:
            fresh ^= state >> (n + tap)
        state |= (fresh & ((1 << stride) - 1)) << (n + degree)
    return state


def _bits(sequence: int, length: int) -> NDArray[np.uint8]:
    packed = (sequence & ((1 << length) - 1)).to_bytes((length + 7) // 8, "little")
    return read_only(np.unpackbits(np.frombuffer(packed, np.uint8), None, length, "little"))


_PSS_X = _bits(_shift_register(0b1110110, 7, (0, 4), SYNC_LENGTH), SYNC_LENGTH)
SSS_X0 = _bits(_shift_register(1, 7, (0, 4), SYNC_LENGTH), SYNC_LENGTH)
SSS_X1 = _bits(_shift_register(1, 7, (0, 1), SYNC_LENGTH), SYNC_LENGTH)


def bpsk(bits: NDArray[np.uint8]) -> NDArray[np.float32]:
    """+1 for each 0 and -1 for each 1."""
    return np.array([1, -1], np.float32).take(bits)


def qpsk(bits: NDArray[np.uint8]) -> NDArray[np.complex64]:
    """Unit-power symbols from pairs of bits along the last axis (TS 38.211 5.1.3)."""
    return (bpsk(bits) * np.float32(0.5**0.5)).view(np.complex64)


@lru_cache(maxsize=3)
def pss(n_id_2: int) -> NDArray[np.float32]:
    """The primary synchronization signal, (127,) of +-1 (TS 38.211 7.4.2.2)."""
    check_range("N_ID_2", n_id_2, 3)
    return read_only(bpsk(np.roll(_PSS_X, -43 * n_id_2)))


@lru_cache(maxsize=PCI_COUNT)
def sss(pci: int) -> NDArray[np.float32]:
    """The secondary synchronization signal, (127,) of +-1 (TS 38.211 7.4.2.3)."""
    check_range("PCI", pci, PCI_COUNT)
    n_id_1, n_id_2 = divmod(int(pci), 3)
    m0 = 15 * (n_id_1 // 112) + 5 * n_id_2
    m1 = n_id_1 % 112
    return read_only(bpsk(np.roll(SSS_X0, -m0) ^ np.roll(SSS_X1, -m1)))


@lru_cache(maxsize=8)
def _gold_basis(length: int) -> tuple[int, tuple[int, ...]]:
    """x1, and the x2 that each single bit of c_init gives, with the first N_C bits dropped."""
    total = _GOLD_DISCARDED + length
    x1 = _shift_register(1, 31, (0, 3), total)
    x2 = (_shift_register(1 << bit, 31, (0, 1, 2, 3), total) for bit in range(31))
    return x1 >> _GOLD_DISCARDED, tuple(row >> _GOLD_DISCARDED for row in x2)


@lru_cache(maxsize=256)
def gold(c_init: int, length: int) -> NDArray[np.uint8]:
    """The pseudo-random sequence c(n), (length,) bits (TS 38.211 5.2.1)."""
    check_range("c_init", c_init, 1 << 31)
    # x2 is linear in c_init. Lengths are rounded up so that a few bases serve them all.
    sequence, rows = _gold_basis(1 << max(9, int(length).bit_length()))
    for bit in range(int(c_init).bit_length()):
        if c_init >> bit & 1:
            sequence ^= rows[bit]
    return _bits(sequence, int(length))


@lru_cache(maxsize=1024)
def pbch_dmrs(pci: int, dmrs_index: int) -> NDArray[np.complex64]:
    """The PBCH's reference signal, (144,) at unit power (TS 38.211 7.4.1.4.1)."""
    check_range("PCI", pci, PCI_COUNT)
    check_range("the DM-RS index", dmrs_index, 8)
    group, shift = divmod(int(pci), 4)
    c_init = (int(dmrs_index) + 1) * (2**11 * (group + 1) + 2**6) + shift
    return read_only(qpsk(gold(c_init, 2 * DMRS_LENGTH)))
