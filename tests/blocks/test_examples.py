"""The examples, compiled with grcc and run as a user would."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]


def compile_example(name, folder, **changes):
    """The command that runs the example, or None. `changes` maps a block to new parameters."""
    flowgraph = yaml.safe_load((ROOT / "examples" / f"{name}.grc").read_text())
    for block in flowgraph["blocks"]:
        block["parameters"] |= changes.get(block["name"], {})
    (folder / "example.grc").write_text(yaml.safe_dump(flowgraph))
    search_path = os.pathsep.join([str(ROOT / "grc"), os.environ.get("GRC_BLOCKS_PATH", "")])
    compiled = subprocess.run(
        ["grcc", "-o", folder, folder / "example.grc"],
        env=os.environ | {"GRC_BLOCKS_PATH": search_path, "HOME": str(folder)},
        timeout=120,
    )
    return None if compiled.returncode else [sys.executable, folder / f"{name}.py"]


def records_in(text):
    # GNU Radio writes its own notices to standard output.
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


@pytest.mark.parametrize("name", ["five_stages", "one_block_receiver"])
def test_example_reports_its_one_incident(name, tmp_path):
    output = subprocess.check_output(compile_example(name, tmp_path), text=True, timeout=300)
    records = records_in(output)
    ssbs = [record for record in records if record["type"] == "ssb"]
    assert len(ssbs) == 2 * 125
    assert {ssb["pci"] for ssb in ssbs} == {312}

    def verdicts(start_s, end_s):
        return {ssb["verdict"] for ssb in ssbs if start_s <= ssb["time"] < end_s}

    assert verdicts(0, 0.99) == {"clear"}
    assert verdicts(1.05, 1.5) == verdicts(2.0, 2.5) == {"clear"}
    assert verdicts(1.5, 2.0) == {"jammed"}
    alarm, incident, summary = [record for record in records if record["type"] != "ssb"]
    assert (alarm["type"], incident["type"], summary["type"]) == ("alarm", "incident", "summary")
    assert (incident["start"], incident["end"]) == pytest.approx((1.5, 2.0), abs=0.03)
    assert incident["sjr_db"] == pytest.approx(10, abs=3)
    assert (summary["samples"], summary["ssbs"]) == (38_400_000, 250)


def test_a_full_disk_ends_an_endless_script_with_status_1(tmp_path):
    command = compile_example("five_stages", tmp_path, cell={"duration": "0"})
    result = subprocess.run([*command, "--log", "/dev/full"], capture_output=True, timeout=120)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_ctrl_c_closes_the_open_incident_and_writes_the_summary(tmp_path):
    changes = {"cell": {"duration": "0"}, "jammer": {"schedule": "[(1.2, 1e6)]"}}
    command = compile_example("five_stages", tmp_path, **changes)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout if '"alarm"' in line)
            process.send_signal(signal.SIGINT)
            process.wait(60)
            records = records_in(process.stdout.read())
        finally:
            process.kill()
    assert process.returncode == 0
    assert [record["type"] for record in records[-2:]] == ["incident", "summary"]


@pytest.mark.parametrize("change", [{"search": {"pci": "1008"}}, {"cell": {"period": "30"}}])
def test_grc_refuses_a_bad_parameter(change, tmp_path):
    assert compile_example("five_stages", tmp_path, **change) is None


def test_every_example_compiles(tmp_path):
    examples = sorted((ROOT / "examples").glob("*.grc"))
    subprocess.run(["grcc", "-o", tmp_path, *examples], check=True, timeout=120)
    for example in examples:
        compile((tmp_path / f"{example.stem}.py").read_text(), example.name, "exec")
