"""One simulated recording, saved in every form, through the commands."""

import json
import subprocess
import sys

import numpy as np
import pytest

from nrwatch.cli.main import main
from nrwatch.io.captures import open_capture
from saved_forms import FORMS, RATE, stored

COMMON = ["--rate", str(RATE), "--scs", "15", "--json"]
DETECT = [*COMMON, "--learning", "0.2"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    path = tmp_path_factory.mktemp("forms") / "cell"
    scene = ["--rate", str(RATE), "--duration", "0.5", "--jam", "0.35:0.45:0"]
    assert main(["simulate", str(path), *scene]) == 0
    x = open_capture(path).read(0, RATE)
    return np.round(x * (127 / abs(x).max()))


def ssbs(output):
    lines = [line for line in map(json.loads, output.splitlines()) if line["type"] == "ssb"]
    return [(s["pci"], s["ssb_index"], s["sample"], s.get("verdict")) for s in lines]


def run(capsys, *arguments):
    capsys.readouterr()
    assert main(list(map(str, arguments))) == 0
    return ssbs(capsys.readouterr().out)


def piped(command, samples, options):
    arguments = [sys.executable, "-m", "nrwatch", command, "-", "--format", "ci8", *options]
    data = stored(samples, "ci8")
    return ssbs(subprocess.check_output(arguments, input=data, timeout=120))


def test_every_form_gives_the_same_cells_and_positions(samples, tmp_path, capsys):
    x = samples[: RATE // 200]
    expected = piped("scan", x, COMMON)
    assert expected
    for name, save in FORMS.items():
        assert run(capsys, "scan", save(tmp_path, x), *COMMON) == expected, name


def test_forms_give_the_same_verdicts(samples, tmp_path, capsys):
    live = piped("detect", samples, DETECT)
    assert {ssb[3] for ssb in live} == {"learning", "clear", "unsure", "jammed"}
    expected = run(capsys, "detect", FORMS["archive"](tmp_path, samples), *DETECT)
    assert all(
        a == b or a in ((*b[:3], "learning"), (*b[:3], "unsure"))
        for a, b in zip(live, expected, strict=True)
    )
    for name in ("wav", "mat", "integers"):
        assert run(capsys, "detect", FORMS[name](tmp_path, samples), *DETECT) == expected, name


def test_scan_says_when_swapping_i_and_q_would_find_a_cell(samples, tmp_path, capsys):
    x = samples[: RATE // 200]
    path = FORMS["npy"](tmp_path, 1j * x.conj())
    assert main(["scan", str(path), *COMMON]) == 0
    assert "add --swap-iq" in capsys.readouterr().err
    assert run(capsys, "scan", path, *COMMON, "--swap-iq")
    assert main(["scan", str(FORMS["npy"](tmp_path, x[::-1].real + 1j * x.imag)), *COMMON]) == 0
    assert "--swap-iq" not in capsys.readouterr().err
