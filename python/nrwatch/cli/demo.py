"""Simulate a cell, turn a jammer on and off, and run the detector's flowgraph on the samples."""

from __future__ import annotations

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
from typing import TYPE_CHECKING

from nrwatch.cli.installed import examples_folder
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.detection.events import Event, Incident
    from nrwatch.sim import Scene

_DURATION_S = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="of the noise, fading and traffic")
    parser.add_argument("--gui", action="store_true", help="open the lab, with live controls")


def run(args: argparse.Namespace) -> int:
    if args.gui:
        return _open_lab(args.seed)

    from nrwatch.blocks.flowgraphs import run_detection
    from nrwatch.cli.output import Output
    from nrwatch.detection import Detector
    from nrwatch.detection.events import Incident
    from nrwatch.receiver import SearchConfig

    scene = _scene(args.seed)
    # The receiver is told only what a radio would know.
    search = SearchConfig(rate_hz=scene.rate_hz, frequency_hz=scene.frequency_hz)
    print(_introduce(scene), flush=True)
    detector = Detector()  # loads torch before the clock starts
    incidents: list[Incident] = []
    with Output(search, round(_DURATION_S * scene.rate_hz), as_json=False) as output:

        def on_events(events: list[Event]) -> None:
            incidents.extend(event for event in events if isinstance(event, Incident))
            output.add(events)

        source = (scene, _DURATION_S)
        output.finish(run_detection(source, search, detector, on_events, output.show_progress))
    print(_compare(scene, incidents))
    return 0


def _open_lab(seed: int) -> int:
    """Compile and run the example itself, so that this shows what GRC would."""
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("--gui needs a display, and DISPLAY is not set")
    if (examples := examples_folder()) is None:
        raise InputError("--gui runs the example lab.grc, which is not installed")
    source = examples / "lab.grc"
    with tempfile.TemporaryDirectory() as folder:
        grcc = subprocess.run(["grcc", "-o", folder, source], capture_output=True, text=True)
        if grcc.returncode:
            raise OSError(f"grcc could not compile {source}: {grcc.stdout}{grcc.stderr}")
        lab = runpy.run_path(f"{folder}/lab.py")
    sys.argv[1:] = ["--seed", str(seed)]
    lab["main"]()
    return 0


def _scene(seed: int) -> Scene:
    from nrwatch.sim import Cell, Channel, Jammer, Scene

    return Scene(
        frequency_hz=632.55e6,  # a synchronization raster point of band n71
        cells=(Cell(pci=301, beams=(0, 1), channel=Channel()),),
        clock_ppm=5.0,
        jammers=(
            Jammer(sjr_db=10.0, spans=((1.4, 1.8),)),
            Jammer(sjr_db=-20.0, spans=((2.3, 2.6),)),
        ),
        seed=seed,
    )


def _introduce(scene: Scene) -> str:
    (cell,) = scene.cells
    return (
        f"Simulating {_DURATION_S:g} s at {scene.rate_hz / 1e6:g} Msps: PCI {cell.pci} with "
        f"{len(cell.beams)} beams, fading and traffic, at {scene.snr_db:g} dB SNR.\n"
        "The detector learns for a second. Then a weak noise jammer comes on, and later one\n"
        "that buries the cell. The speed shown includes the time taken to simulate.\n"
    )


def _compare(scene: Scene, incidents: list[Incident]) -> str:
    """The truth and the findings. An incident follows the last jammer to start before its end."""
    rows = [("simulated", *span, j.kind, j.sjr_db) for j in scene.jammers for span in j.spans]
    rows += [("detected", i.start_s, i.end_s, i.kind, i.sjr_db) for i in incidents]
    rows.sort(key=lambda row: row[1] if row[0] == "simulated" else row[2])
    lines = [f"\n{'':9}  {'Start s':>7}  {'End s':>7}  {'SJR dB':>6}  Kind"]
    lines += [
        f"{source:9}  {start_s:7.3f}  {end_s:7.3f}  {sjr_db:+6.1f}  {kind}"
        for source, start_s, end_s, kind, sjr_db in rows
    ]
    return "\n".join(lines)
