"""`nrwatch scan`, with no hints, against real recordings decoded by py3gpp."""

import json

import pytest

from commands import nrwatch, records

WITH_CELLS = [
    "amarisoft-n78",
    "commercial-n1",
    "commercial-n78-two-carriers",
    "noise-free-n3",
    "oai-n78",
    "srsran-n3",
    "srsran-n5-bursts",
    "usrp-n78-10ms",
]


@pytest.mark.parametrize("name", WITH_CELLS)
def test_finds_every_ssb_above_8_db(captures, name):
    path = captures / f"{name}.sigmf-meta"
    rate_hz = json.loads(path.read_text())["global"]["core:sample_rate"]
    truth = json.loads((captures / "truth.json").read_text())[name]["ssbs"]
    found = records(nrwatch("scan", path, "--json"), "ssb")
    assert {ssb["pci"] for ssb in found} & {ssb["pci"] for ssb in truth}
    for expected in (ssb for ssb in truth if ssb["sinr_db"] > 8):
        matches = [
            ssb
            for ssb in found
            if ssb["pci"] == expected["pci"]
            and abs(ssb["sample"] - expected["sample"]) <= rate_hz * 1e-6
        ]
        assert len(matches) == 1, expected
        (ssb,) = matches
        assert (ssb["ssb_index"], ssb["scs"]) == (expected["ssb_index"], expected["scs"])
        assert ssb["ssb_offset"] + ssb["cfo"] == pytest.approx(
            expected["ssb_offset"] + expected["cfo"], abs=expected["scs"] / 20
        )
        assert ssb["found"] and ssb["crc_ok"]
        assert ssb["sfn"] == expected["mib"]["sfn"]
        assert {key: ssb["mib"][key] for key in expected["mib"]} == expected["mib"]


@pytest.mark.parametrize("name", ["no-nr-lte", "no-nr-wifi"])
def test_reports_no_cell_in_other_signals(captures, name):
    assert records(nrwatch("scan", captures / f"{name}.sigmf-meta", "--json"), "ssb") == []


def test_hints_narrow_the_search(captures):
    path = captures / "commercial-n1.sigmf-meta"
    hints = ("--json", "--scs", "15", "--ssb-offset", "-150e3", "--max-cfo", "2k")
    assert [ssb["pci"] for ssb in records(nrwatch("scan", path, *hints), "ssb")] == [191]
    assert records(nrwatch("scan", path, *hints, "--pci", "192"), "ssb") == []


def test_a_sweep_needs_no_centre_frequency(captures, tmp_path):
    raw = tmp_path / "raw.cf32"
    raw.symlink_to(captures / "commercial-n1.sigmf-data")
    (ssb,) = records(nrwatch("scan", raw, "--rate", "23.04M", "--sweep", "--json"), "ssb")
    assert ssb["pci"] == 191
    assert ssb["ssb_offset"] + ssb["cfo"] == pytest.approx(-150e3, abs=750)
