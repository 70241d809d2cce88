"""Each feature as a user runs it: through the command line, the blocks or the Python API."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from nrwatch.cli.main import main
from nrwatch.io.captures import Capture, open_capture
from nrwatch.receiver import Observation, Receiver, SearchConfig

_CHUNK_SAMPLES = 1 << 18


def _open(search: SearchConfig, path: Path) -> Capture:
    return open_capture(path, search.rate_hz, search.frequency_hz)


def _hints(search: SearchConfig) -> dict[str, float]:
    names = ("frequency_hz", "scs_hz", "ssb_offset_hz", "max_cfo_hz")
    return {name: value for name in names if (value := getattr(search, name)) is not None}


def nrwatch(folder: Path, *arguments: object) -> None:
    """Run a command in this process, with its output going to a file."""
    complaints = io.StringIO()
    with (folder / "stdout").open("w") as out, redirect_stdout(out), redirect_stderr(complaints):
        status = main([str(argument) for argument in arguments])
    if status:
        raise RuntimeError(complaints.getvalue())


def command(name: str, search: SearchConfig, path: Path) -> None:
    arguments = {
        "scan": [path, "--json"],
        "detect": [path, "--json"],
        "calibrate": [path, "--out", path.with_suffix(".profile")],
        "dataset": ["--clean", path, "--sjr", 0, 20, "--out", path.with_suffix(".npz")],
    }[name]
    options = {
        "--rate": search.rate_hz,
        "--freq": search.frequency_hz,
        "--scs": search.scs_hz and search.scs_hz // 1000,
        "--ssb-offset": search.ssb_offset_hz,
        "--max-cfo": search.max_cfo_hz,
    }
    given = [f"{option}={value}" for option, value in options.items() if value is not None]
    nrwatch(path.parent, name, *arguments, *given)


def blocks(name: str, search: SearchConfig, path: Path) -> None:
    """GNU Radio's own File Source into SSB Receiver, and for `detect` on into CAE Detector."""
    from gnuradio import blocks as stock
    from gnuradio import gr

    from nrwatch.blocks import CaeDetector, SsbReceiver, run
    from nrwatch.blocks.receiver import SSB_PORT

    flowgraph = gr.top_block()
    receiver = SsbReceiver(search.rate_hz, None, **_hints(search))
    flowgraph.connect(stock.file_source(gr.sizeof_gr_complex, str(path)), receiver)
    if name == "detect":
        detector = CaeDetector(log=path.with_suffix(".jsonl"))
        flowgraph.msg_connect(receiver, SSB_PORT, detector, SSB_PORT)
    run(flowgraph)


def _batches(search: SearchConfig, path: Path) -> Iterator[list[Observation]]:
    receiver = Receiver(search)
    yield from map(receiver.push, _open(search, path).chunks(_CHUNK_SAMPLES))
    yield receiver.flush()


def python(name: str, search: SearchConfig, path: Path) -> None:
    capture = _open(search, path)
    if name == "scan":
        for _ in _batches(search, path):
            pass
    elif name == "detect":
        from nrwatch.detection import Detector

        detector = Detector()
        for batch in _batches(search, path):
            detector.push(batch)
    elif name == "calibrate":
        from nrwatch.detection.calibration import calibrate

        calibrate(_batches(search, path), search, capture.sample_count / capture.rate_hz)
    else:
        from nrwatch.training.captures import Labelled, Recipe, capture_dataset

        capture_dataset(Labelled(capture, search, "clean"), Recipe(sjr_range_db=(0, 20)), {})
