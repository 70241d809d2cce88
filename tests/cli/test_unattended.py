"""A sensor as an operator runs it. The cell and the jammer are simulated."""

import json
import signal
import struct
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import pmt
import pytest
import requests
import sigmf
import zmq
from prometheus_client.parser import text_string_to_metric_families

from hook import SECRET, free_port, of_type, read_log, receiver, wait_for
from nrwatch.cli.main import main
from nrwatch.io.writer import write_sigmf
from nrwatch.sim import Jammer, Scene, Simulation

RATE, FREQUENCY, EPOCH = 3_840_000, 632.55e6, 1_800_000_000
SITE = Scene(rate_hz=RATE, frequency_hz=FREQUENCY)
JAM_S = (1.2, 1.6)
JAMMED = replace(SITE, seed=1, jammers=(Jammer(sjr_db=5, spans=(JAM_S,)),))
ELSEWHERE = replace(SITE, frequency_hz=FREQUENCY + 20e6, cells=())
# What the radio hears, from when to when: two overflows, one inside the incident, and a retune.
STRETCHES = [(JAMMED, 0, 0.4), (JAMMED, 0.413, 1.4), (JAMMED, 1.407, 2.1), (ELSEWHERE, 2.15, 2.5)]


def frame(offset, samples, tags):
    """A message as GNU Radio's ZeroMQ sinks make it, when they pass tags."""
    parts = [struct.pack("<HBQQ", 0x5FF0, 1, offset, len(tags))]
    for key, value in tags.items():
        fields = pmt.intern(key), value, pmt.PMT_F
        parts += [struct.pack("<Q", offset), *map(pmt.serialize_str, fields)]
    return b"".join([*parts, samples.tobytes()])


def scrape(port):
    text = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=60).text
    return {
        (sample.name.removeprefix("nrwatch_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def play(radio, port, stretches):
    """Never far ahead of the sensor, so that a busy machine drops nothing."""
    sent = 0
    for scene, start_s, end_s in stretches:
        simulation, end = Simulation(scene), round(end_s * RATE)
        stamp = pmt.make_tuple(
            pmt.from_uint64(EPOCH + int(start_s)), pmt.from_double(float(start_s % 1))
        )
        rate, frequency = pmt.from_double(RATE), pmt.from_double(scene.frequency_hz)
        tags = {"rx_time": stamp, "rx_rate": rate, "rx_freq": frequency}
        for start in range(round(start_s * RATE), end, RATE // 20):
            samples = simulation.render(start, min(RATE // 20, end - start))
            radio.send(frame(sent, samples, tags))
            sent, tags = sent + len(samples), {}
            wait_for(lambda sent=sent: scrape(port)["samples_total",] >= sent - RATE // 10)


@contextmanager
def sensor(folder, profile, url):
    """Yields the socket that plays the radio, the metrics' port and the process."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as radio:
        radio.linger, port = 0, free_port()
        options = {
            "input": f"zmq:tcp://127.0.0.1:{radio.bind_to_random_port('tcp://127.0.0.1')}",
            **{"rate": RATE, "freq": FREQUENCY, "profile": str(profile), "name": "gate"},
            **{"log": "log", "metrics": port, "webhook": url, "evidence": "evidence"},
            **{"report": "report.html", "heartbeat": 0.5, "test-alarm": True},
        }
        (folder / "sensor.yaml").write_text(json.dumps(options))
        command = [sys.executable, "-m", "nrwatch", "detect", "--config", folder / "sensor.yaml"]
        with (folder / "said").open("w") as said:
            process = subprocess.Popen(command, stdout=said, stderr=said)
        try:
            wait_for(lambda: radio.poll(10) or process.poll() is not None)
            assert process.poll() is None, (folder / "said").read_text()
            yield radio, port, process
        finally:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    clean = write_sigmf(folder / "clean", Simulation(SITE).chunks(2 * RATE), RATE, FREQUENCY)
    assert main(["calibrate", str(clean), "--out", str(folder / "profile")]) == 0
    clean.with_suffix(".sigmf-data").unlink()
    return folder / "profile"


@pytest.fixture(scope="module")
def live(tmp_path_factory, profile):
    folder = tmp_path_factory.mktemp("live")
    with receiver() as (url, posted), sensor(folder, profile, url) as (radio, port, process):
        play(radio, port, STRETCHES)
        wait_for(lambda: scrape(port)["state", "no_input"] and of_type(posted, "evidence"))
        metrics = scrape(port)
        wait_for(lambda: of_type(read_log(folder / "log"), "heartbeat")[-1]["state"] == "no_input")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0, (folder / "said").read_text()
    return SimpleNamespace(
        folder=folder, log=read_log(folder / "log"), posted=posted, metrics=metrics
    )


def test_live_input_with_gaps_gives_one_incident_on_which_all_outputs_agree(live):
    log, metrics = live.log, live.metrics
    assert (log[0]["type"], log[-1]["type"]) == ("start", "summary")
    assert [gap["cause"] for gap in of_type(log, "gap")] == ["overflow", "overflow", "retune"]
    (incident,), (test, alarm) = of_type(log, "incident"), of_type(log, "alarm")
    assert test["test"] and "test" not in alarm and alarm["start"] == incident["start"]
    for edge, truth_s in zip(("start_utc", "end_utc"), JAM_S, strict=True):
        assert seconds(incident[edge]) == pytest.approx(truth_s, abs=0.03)
    assert log[-1]["incidents"] == 1 and log[-1]["drops"] == 3
    assert sum(beat["ssbs"] for beat in of_type(log, "heartbeat")) == log[-1]["ssbs"]

    for kind in ("alarm", "incident", "gap", "evidence"):
        for body, record in zip(of_type(live.posted, kind), of_type(log, kind), strict=True):
            assert body.items() >= (record | {"sensor": "gate"}).items()

    assert metrics["alarms_total",] == metrics["incidents_total",] == 1
    assert metrics["test_alarms_total",] == metrics["evidence_saved_total",] == 1
    assert (metrics["gaps_total", "overflow"], metrics["gaps_total", "retune"]) == (2, 1)
    assert metrics["incident_start_seconds", incident["kind"]] == incident["start"]
    assert metrics["incident_sjr_db", incident["kind"]] == incident["sjr_db"]

    (path,) = (live.folder / "evidence").glob("*.sigmf-meta")
    assert [record["path"] for record in of_type(log, "evidence")] == [str(path)]
    recording = sigmf.fromfile(path)
    recording.validate()
    (note,) = recording.get_annotations()
    for field in ("number", "kind", "sjr_db", "cells", "start_utc", "end_utc"):
        assert note[f"nrwatch:{field}"] == incident[field]
    began_s = seconds(recording.get_captures()[0]["core:datetime"])
    assert began_s + note["core:sample_start"] / RATE == pytest.approx(JAM_S[0], abs=0.03)


def seconds(utc):
    return datetime.fromisoformat(utc.replace("Z", "+00:00")).timestamp() - EPOCH


def test_the_webhooks_secret_is_written_nowhere(live):
    for name in ("log", "said", "report.html"):
        assert SECRET not in (live.folder / name).read_text()


def test_replaying_the_evidence_with_the_profile_finds_the_same_incident(live, profile, tmp_path):
    (evidence,), (original,) = of_type(live.log, "evidence"), of_type(live.log, "incident")
    options = ["--profile", profile, "--log", tmp_path / "log", "--annotate", tmp_path / "marked"]
    assert main(["detect", evidence["path"], *map(str, options)]) == 0
    (incident,) = of_type(read_log(tmp_path / "log"), "incident")
    assert (incident["kind"], incident["cells"]) == (original["kind"], original["cells"])
    assert incident["sjr_db"] == pytest.approx(original["sjr_db"], abs=1)
    for edge in ("start_utc", "end_utc"):
        assert seconds(incident[edge]) == pytest.approx(seconds(original[edge]), abs=0.03)
    assert len(sigmf.fromfile(tmp_path / "marked.sigmf-meta").get_annotations()) == 2


def test_sigterm_closes_the_open_incident_though_the_webhook_fails(profile, tmp_path):
    with (
        receiver(lambda body: 503) as (url, _),
        sensor(tmp_path, profile, url) as (radio, port, process),
    ):
        play(radio, port, [(JAMMED, 0.9, 1.55)])
        wait_for(lambda: scrape(port)["alarms_total",])
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    log = read_log(tmp_path / "log")
    (incident,), (evidence,) = of_type(log, "incident"), of_type(log, "evidence")
    (note,) = sigmf.fromfile(evidence["path"]).get_annotations()
    assert note["nrwatch:end_utc"] == incident["end_utc"]
    assert log[-1]["outputs"]["webhook_failed"] >= 3
    assert "HTTP 503" in of_type(log, "notice")[0]["message"]
    assert SECRET not in (tmp_path / "said").read_text() + str(log)
