"""Flowgraphs on simulated recordings: the five stages, a 100 MHz carrier, and `run_detection`."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.timing import Row, cpu_seconds
from nrwatch import blocks
from nrwatch.blocks.flowgraphs import run_detection
from nrwatch.detection import Detector, DetectorConfig
from nrwatch.io.captures import Capture, open_capture
from nrwatch.receiver import SearchConfig
from nrwatch.sim import Cell, Scene

# isort: split
from gnuradio import blocks as stock  # after nrwatch.blocks, which moves its log
from gnuradio import gr

WIDE = Scene(
    122.88e6,
    cells=(Cell(pci=88, scs_hz=30_000, l_max=8, beams=tuple(range(8)), delay_s=1.7e-3),),
    seed=12,
)
_LEARNING_S = 0.3
_OPENING_S = 0.64  # learning and the opening search, which the figures "once locked" leave out


def _play(capture: Capture, *chain: gr.basic_block) -> float:
    """The seconds that the run took, by the clock."""
    top = gr.top_block()
    source = stock.file_source(8, str(capture.path), False, 0, capture.sample_count)
    top.connect(source, *chain)
    top.msg_connect(chain[-1], "ssb", blocks.CaeDetector(learning_s=_LEARNING_S), "ssb")
    began = time.perf_counter()
    blocks.run(top)
    return time.perf_counter() - began


def five_stages(capture: Capture, jammed_from_s: float) -> float:
    rate_hz = capture.rate_hz
    jammer = blocks.AwgnJammer(
        rate_hz, 10, schedule=[(jammed_from_s, np.inf)], ssb_power=inputs.CELL.reference.re_power
    )
    stages = (blocks.CfoSearch, blocks.SchmidlCoxTiming, blocks.SsbExtractor)
    return _play(capture, jammer, *(stage(rate_hz) for stage in stages))


def one_block(capture: Capture) -> None:
    _play(capture, blocks.SsbReceiver(capture.rate_hz))


def detect(capture: Capture) -> None:
    config = DetectorConfig(learning_s=_LEARNING_S)
    run_detection(capture, SearchConfig(capture.rate_hz), config, lambda events: None)


def read_only(capture: Capture) -> None:
    buffer = np.empty(1 << 18, np.complex64)
    for start in range(0, capture.sample_count, len(buffer)):
        capture.read_into(start, buffer)


def _locked_msps(work: Callable[[Capture], None], capture: Capture) -> float:
    opening = replace(capture, sample_count=round(_OPENING_S * capture.rate_hz))
    whole_s, opening_s = (cpu_seconds(partial(work, part), 3) for part in (capture, opening))
    return (capture.sample_count - opening.sample_count) / (whole_s - opening_s) / 1e6


def _narrow_rows(capture: Capture) -> Iterator[Row]:
    seconds = capture.sample_count / capture.rate_hz
    size = f"{seconds:.1f} s at 15.36 Msps"
    for name, from_s in (("jammer off", seconds), ("jammer on", _OPENING_S)):
        wall_s = statistics.median(five_stages(capture, from_s) for _ in range(5))
        yield Row(
            f"Five stages, {name}, by the clock", "blocks", size, seconds / wall_s, "x real time"
        )
    speed, reading = _locked_msps(detect, capture), _locked_msps(read_only, capture)
    yield Row("run_detection, once locked", "Python", size, speed, "Msps", "reading alone", reading)


def _wide_rows(capture: Capture) -> Iterator[Row]:
    size = f"{capture.sample_count / capture.rate_hz:.1f} s at 122.88 Msps, 8 beams"
    for what, interface, work in (
        ("SSB Receiver and CAE Detector", "blocks", one_block),
        ("run_detection", "Python", detect),
    ):
        speed = _locked_msps(work, capture) * 1e6 / capture.rate_hz
        yield Row(f"{what}, once locked, per core", interface, size, speed, "x real time")


def run(quick: bool = False) -> Iterator[Row]:
    """The largest recording takes 2 GB of the temporary folder, or 1.1 GB when `quick`."""
    Detector()  # loads torch before any clock starts
    for scene, seconds, rows in (
        (inputs.CELL, 2.0 if quick else 10.0, _narrow_rows),
        (WIDE, 1.1 if quick else 2.0, _wide_rows),
    ):
        with inputs.recording(scene, seconds) as path:
            capture = open_capture(path, scene.rate_hz)
            detect(replace(capture, sample_count=round(0.1 * scene.rate_hz)))  # fills the caches
            yield from rows(capture)
