import json

import numpy as np
import py3gpp
import pytest
import sigmf

from nrwatch.nr.grid import dmrs_index, layout, pilot_grid, ssb_grid
from nrwatch.nr.numerology import CP_FRACTION
from nrwatch.nr.pbch import Mib, decode, encode


@pytest.mark.parametrize("pci", [0, 333, 502, 1007])
def test_grid_matches_py3gpps_mapping(pci):
    mib = Mib(sfn=77, half_frame=1)
    expected = np.zeros(960, complex)
    expected[py3gpp.nrPSSIndices()] = py3gpp.nrPSS(pci)
    expected[py3gpp.nrSSSIndices()] = py3gpp.nrSSS(pci)
    expected[py3gpp.nrPBCHDMRSIndices(pci)] = py3gpp.nrPBCHDMRS(pci, 6)
    expected[py3gpp.nrPBCHIndices(pci)] = encode(mib, pci, 2)
    grid = ssb_grid(pci, 2, 4, mib)
    np.testing.assert_allclose(grid, expected.reshape(4, 240), atol=1e-6)
    np.testing.assert_allclose(abs(grid), layout(pci).occupied, atol=1e-6)
    assert np.count_nonzero(pilot_grid(pci, 6)) == 2 * 127 + 144
    assert not pilot_grid(pci, 6).flags.writeable


def test_only_four_candidates_put_the_half_frame_in_the_dmrs():
    assert [dmrs_index(3, half, l_max) for l_max in (4, 8) for half in (0, 1)] == [3, 7, 3, 3]


def equalized_grid(samples, rate, ssb, pilots):
    """A plain DFT at the known position, weighted by each symbol's own channel estimate."""
    size = round(rate / ssb["scs"])
    rows = []
    for symbol, known in enumerate(pilots):
        start = round(ssb["sample"] + size * (symbol * (1 + CP_FRACTION) + CP_FRACTION))
        n = np.arange(start, start + size)
        mixed = samples[n] * np.exp(-2j * np.pi * (ssb["ssb_offset"] + ssb["cfo"]) * n / rate)
        row = np.fft.fft(mixed)[np.arange(-120, 120)]
        rows.append(row * np.convolve(row * known.conj(), np.ones(17), "same").conj())
    return np.array(rows, np.complex64)


@pytest.mark.parametrize(
    "name",
    ["commercial-n1", "commercial-n78-two-carriers", "srsran-n3", "amarisoft-n78", "oai-n78"],
)
def test_real_cells_decode_and_re_encode(captures, name):
    ssb = json.loads((captures / "truth.json").read_text())[name]["ssbs"][0]
    recording = sigmf.fromfile(str(captures / f"{name}.sigmf-meta"))
    pci, index = ssb["pci"], ssb["ssb_index"]
    l_max = 4 if ssb["scs"] == 15000 else 8
    pilots = pilot_grid(pci, dmrs_index(index, ssb["mib"]["half_frame"], l_max))
    rate = recording.get_global_field("core:sample_rate")
    soft = equalized_grid(recording.read_samples(), rate, ssb, pilots).ravel()[layout(pci).pbch]
    mib = decode(soft, pci, index)
    assert {field: getattr(mib, field) for field in ssb["mib"]} == ssb["mib"]
    assert np.mean(soft.view(np.float32) * encode(mib, pci, index).view(np.float32) < 0) < 0.03
