from dataclasses import replace

import numpy as np
import py3gpp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.nr.mib import pack, unpack
from nrwatch.nr.pbch import Mib, decode, encode

PHASES = [(l_max, phase) for l_max in (4, 8) for phase in range(l_max)]
payloads = st.integers(0, 2**32 - 1)


def random_cell(*seed):
    """py3gpp neither sends nor reports the three extra bits, so they have their own test."""
    rng = np.random.default_rng(seed)
    mib = replace(unpack(int(rng.integers(2**32))), k_ssb_msb=0, reserved=0)
    return int(rng.integers(1008)), mib


def py3gpp_decode(mib, pci, phase, l_max):
    llrs = encode(mib, pci, phase).view(np.float32) * (1 - 2 * py3gpp.nrPBCHPRBS(pci, phase, 864))
    block, crc_error, *fields = py3gpp.nrBCHDecode(llrs, 8, l_max, pci)
    assert not np.any(crc_error)
    return block, *fields


def bcch_bits(mib):
    """The 24 bits of a BCCH-BCH message, as TS 38.331 encodes them."""
    text = (
        f"{mib.message_class}{mib.sfn >> 4:06b}{mib.scs_common_khz == 30:b}{mib.k_ssb_4lsb:04b}"
        f"{mib.dmrs_type_a_pos == 3:b}{mib.coreset0:04b}{mib.search_space0:04b}"
        f"{not mib.cell_barred:b}{not mib.intra_freq_reselection_allowed:b}{mib.spare}"
    )
    return np.array([int(bit) for bit in text])


def noise(rng):
    return rng.normal(0, 0.5**0.5, 864).astype(np.float32).view(np.complex64)


@pytest.mark.parametrize(("l_max", "phase"), PHASES)
def test_py3gpp_decodes_ours(l_max, phase):
    pci, mib = random_cell(1, l_max, phase)
    _, message, sfn_bits, half_frame, _ = py3gpp_decode(mib, pci, phase, l_max)
    np.testing.assert_array_equal(message, bcch_bits(mib))
    assert (sfn_bits @ [8, 4, 2, 1], half_frame) == (mib.sfn % 16, mib.half_frame)


@pytest.mark.parametrize(
    ("mib", "place"), [(Mib(k_ssb_msb=1), 5), (Mib(reserved=2), 3), (Mib(reserved=1), 2)]
)
def test_extra_bits_land_at_g_11_to_13(mib, place):
    plain, changed = (py3gpp_decode(each, 42, 0, 8)[0] for each in (Mib(), mib))
    assert np.flatnonzero(plain != changed).tolist() == [place]


@pytest.mark.parametrize(("l_max", "phase"), PHASES)
def test_we_decode_py3gpps(l_max, phase):
    pci, mib = random_cell(2, l_max, phase)
    coded = py3gpp.nrBCH(bcch_bits(mib), mib.sfn, mib.half_frame, l_max, 0, pci)
    symbols = py3gpp.nrPBCH(pci, phase, coded).astype(np.complex64)
    assert decode(symbols, pci, phase) == mib
    np.testing.assert_allclose(encode(mib, pci, phase), symbols, atol=1e-6)


@given(payloads, st.integers(0, 1007), st.integers(0, 7), st.integers(-42, 38))
def test_round_trip_at_any_scale(payload, pci, phase, exponent):
    soft = encode(unpack(payload), pci, phase) * np.float32(10.0**exponent)
    assert pack(decode(soft, pci, phase)) == payload


def test_every_payload_bit_survives():
    for payload in (0, *(1 << bit for bit in range(32))):
        assert pack(decode(encode(unpack(payload), 77, 5), 77, 5)) == payload


def test_the_list_rescues_what_one_path_loses():
    rng, mib = np.random.default_rng(0), Mib(sfn=321)
    received = [encode(mib, 500, 1) + noise(rng) * 10 ** (8 / 20) for _ in range(300)]
    single, listed = ([decode(soft, 500, 1, size) for soft in received] for size in (1, 8))
    assert set(single + listed) == {mib, None}
    assert single.count(mib) < 260
    assert listed.count(mib) > 290


def test_noise_and_other_cells_give_nothing():
    rng = np.random.default_rng(0)
    assert not any(decode(noise(rng), 3, 0) for _ in range(1000))
    assert decode(encode(Mib(), 3, 0), 4, 0) is None
    assert decode(encode(Mib(), 3, 0), 3, 1) is None


@pytest.mark.parametrize("kept", [0, 1, 2, 8, 20])
def test_erased_input_is_not_taken_for_the_zero_codeword(kept):
    rng = np.random.default_rng(kept)
    for _ in range(50):
        assert decode(noise(rng) * (rng.permutation(432) < kept), 9, 0) is None


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_input_gives_nothing(value):
    soft = encode(Mib(), 9, 0)
    soft[-1] = value
    assert decode(soft, 9, 0) is None


@pytest.mark.parametrize(
    "call",
    [
        lambda: encode(Mib(sfn=1024), 0, 0),
        lambda: encode(Mib(scs_common_khz=60), 0, 0),
        lambda: encode(Mib(), 1008, 0),
        lambda: encode(Mib(), 0, -1),
        lambda: decode(np.ones(431, np.complex64), 0, 0),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(InputError):
        call()
