import numpy as np
import py3gpp
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nrwatch.errors import InputError
from nrwatch.nr.sequences import SSS_X0, SSS_X1, gold, pbch_dmrs, pss, sss


def test_pss_and_sss_match_py3gpp_for_every_pci():
    for pci in range(1008):
        np.testing.assert_array_equal(pss(pci % 3), py3gpp.nrPSS(pci))
        np.testing.assert_array_equal(sss(pci), py3gpp.nrSSS(pci))


def test_dmrs_matches_py3gpp_for_every_pci():
    # py3gpp is slow, so the index rotates, meeting every value of pci % 4 in turn.
    for pci in range(1008):
        index = pci // 4 % 8
        np.testing.assert_allclose(pbch_dmrs(pci, index), py3gpp.nrPBCHDMRS(pci, index), atol=1e-6)


@given(st.integers(0, 2**31 - 1), st.integers(0, 7000))
@example(2**31 - 1, 511)
@example(2**30, 512)
def test_gold_follows_its_recurrence(c_init, length):
    x1, x2 = [1] + 30 * [0], [c_init >> n & 1 for n in range(31)]
    for n in range(1600 + length - 31):
        x1.append(x1[n + 3] ^ x1[n])
        x2.append(x2[n + 3] ^ x2[n + 2] ^ x2[n + 1] ^ x2[n])
    assert gold(c_init, length).tolist() == np.bitwise_xor(x1, x2)[1600:].tolist()


def test_shared_arrays_are_read_only_and_compact():
    arrays = (pss(0), sss(0), SSS_X0, SSS_X1, gold(1, 9), pbch_dmrs(0, 0))
    assert not any(array.flags.writeable for array in arrays)
    assert [array.dtype for array in arrays] == ["f4", "f4", "u1", "u1", "u1", "c8"]


@pytest.mark.parametrize(
    ("function", "arguments"),
    [(pss, (3,)), (sss, (1008,)), (sss, (-1,)), (pbch_dmrs, (0, 8)), (gold, (2**31, 1))],
)
def test_identities_out_of_range_are_refused(function, arguments):
    with pytest.raises(InputError):
        function(*arguments)
