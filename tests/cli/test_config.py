from pathlib import Path

import pytest

from hook import SECRET
from nrwatch.cli.config import _placed
from nrwatch.cli.main import _parse, main
from nrwatch.io.live import SCHEMES

SAMPLE = Path(__file__).resolve().parents[2] / "examples" / "sensor.yaml"


def parse(folder, text, command, *typed):
    (folder / "o.yaml").write_text(text)
    return _parse([command, "--config", str(folder / "o.yaml"), *typed])


def test_the_sample_is_read():
    args = _parse(["detect", "--config", str(SAMPLE)])
    assert (str(args.input), args.rate, args.evidence_quota) == ("soapy:driver=uhd", 15.36e6, 2e10)


def test_the_command_line_wins_even_with_a_default_value(tmp_path):
    text = "input: a.cf32\nlearning: 3\nfalse_alarms: 2\nlog: b/c\njson: yes\nsweep: no\nname: 007"
    args = parse(tmp_path, text, "detect")
    assert (Path(args.input), args.log) == (tmp_path / "a.cf32", tmp_path / "b/c")
    assert (args.learning, args.json, args.sweep, args.name) == (3, True, False, "007")
    args = parse(tmp_path, text, "detect", "z.cf32", "--learning", "1")
    assert (str(args.input), args.learning, args.false_alarms) == ("z.cf32", 1, 2)


def test_lists_and_required_options_are_as_if_typed(tmp_path):
    typed = _parse(["simulate", "x", "--jam", "1:2:10", "--jam", "3:4:5"]).jam
    text = "jam: [1:2:10, 3:4:5]"
    assert parse(tmp_path, text, "simulate", "x").jam == typed
    assert parse(tmp_path, text, "simulate", "x", "--jam", "3:4:5").jam == typed[1:]
    args = parse(tmp_path, "annotated: [a, b]\nout: c", "dataset")
    assert (args.annotated, args.out) == ([tmp_path / "a", tmp_path / "b"], tmp_path / "c")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            f"webhok: http://127.0.0.1/{SECRET}",
            "line 1: unknown key 'webhok': did you mean webhook?",
        ),
        ("log-ssbs: true\nlog_ssbs: false", "line 2: log-ssbs is already set on line 1"),
        (f'webhook: "http://127.0.0.1/{SECRET}', "not YAML"),
        (f"webhook:http://127.0.0.1/{SECRET}", "option: value"),
        ("rate: fast", "--rate"),
        ("scs: 60", "invalid choice"),
        ("pci: [1, 2]", "plain value"),
        ("json: perhaps", "true or false"),
        ("log:", "no value"),
        ("version: 2", "version 1"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, capsys, text, cause):
    (tmp_path / "o.yaml").write_text(text)
    assert main(["detect", "x", "--config", str(tmp_path / "o.yaml")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and SECRET not in line


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_live_input_is_not_taken_for_a_path(tmp_path, scheme):
    assert _placed(f"{scheme}x", tmp_path) == f"{scheme}x"
