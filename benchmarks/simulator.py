"""The simulator's speed, through each interface and for each kind of channel."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.jobs import nrwatch
from benchmarks.timing import Row, cpu_seconds, isolated
from nrwatch.sim import Cell, Channel, Scene, Simulation

_RATE_HZ = 15.36e6
_CHANNELS = {
    "no fading": None,
    "TDL-A, 100 ns, 5 Hz": Channel("TDL-A", 100e-9, 5),
    "TDL-C, 300 ns, 300 Hz": Channel("TDL-C", 300e-9, 300),
}


def _scene(channel: Channel | None = None, rate_hz: float = _RATE_HZ) -> Scene:
    return Scene(rate_hz, 632.55e6, (Cell(channel=channel),), clock_ppm=20)


def _command(seconds: float) -> None:
    options = ["--rate", _RATE_HZ, "--freq", 632.55e6, "--ppm", 20, "--duration", seconds]
    with tempfile.TemporaryDirectory() as folder:
        nrwatch(Path(folder), "simulate", Path(folder, "out"), *options)


def _blocks(seconds: float) -> None:
    from gnuradio import blocks as stock
    from gnuradio import gr

    from nrwatch import blocks

    flowgraph = gr.top_block()
    cell = blocks.SimulatedCell(_scene(), seconds)
    flowgraph.connect(cell, stock.null_sink(gr.sizeof_gr_complex))
    blocks.run(flowgraph)


def _python(seconds: float, channel: Channel | None = None) -> None:
    for _ in Simulation(_scene(channel)).chunks(round(seconds * _RATE_HZ)):
        pass


def _ms_per_ssb(channel: Channel | None, seconds: float) -> float:
    """Only the 0.4 ms round each SSB, at 3.84 Msps."""
    sparse = Simulation(_scene(channel, 3.84e6))
    starts = [round(ssb.sample) - 200 for ssb in sparse.ssbs(0, round(seconds * 3.84e6))]
    return 1e3 * cpu_seconds(lambda: [sparse.render(at, 1536) for at in starts]) / len(starts)


def run(quick: bool) -> Iterator[Row]:
    sizes_s = (0.05, 0.1) if quick else (0.2, 2.0)
    for interface, job in {"command": _command, "blocks": _blocks, "Python": _python}.items():
        for seconds, (cpu_s, peak_mb) in zip(sizes_s, isolated(job, sizes_s), strict=True):
            msps = seconds * _RATE_HZ / 1e6 / cpu_s
            yield Row("simulate", interface, f"{seconds:g} s", msps, "Msps", peak_mb=peak_mb)
    seconds = sizes_s[0]
    for name, channel in _CHANNELS.items():
        msps = seconds * _RATE_HZ / 1e6 / cpu_seconds(partial(_python, seconds, channel))
        yield Row(f"simulate, {name}", "Python", f"{seconds:g} s", msps, "Msps")
        each_ms = _ms_per_ssb(channel, 50 * seconds)
        yield Row(f"simulate SSBs only, {name}", "Python", f"{50 * seconds:g} s", each_ms, "ms/SSB")
