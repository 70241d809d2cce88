"""Write a SigMF recording with truth annotations: a simulated cell, or a real recording on repeat,
under fresh noise, simulated jammers and benign conditions."""

from __future__ import annotations

import argparse
import math
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nrwatch.cli import disturbances
from nrwatch.cli.options import add_content_options, content, hertz
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.io.captures import Capture
    from nrwatch.io.metadata import Annotation
    from nrwatch.sim import Cell, Recording, Scene, Simulation

_DEFAULT_RATE_HZ = 15.36e6
# Synchronization raster points in n71 and n78, so that a scan finds the SSB with no hints.
_DEFAULT_SSB_HZ = {15_000: 632.55e6, 30_000: 3499.68e6}
_MAX_DURATION_S = 3600
_CHUNK = 1 << 18  # samples
_MAX_RECORDING_SAMPLES = 1 << 27  # it is held in memory: 1 GiB
# Each option that describes the cell, and the field of Cell that it sets.
_CELL_FIELDS = {
    "pci": "pci",
    "case": "case",
    "l_max": "l_max",
    "beams": "beams",
    "period": "period_ms",
    "cfo": "cfo_hz",
    "traffic": "traffic",
    "uplink": "uplink_db",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("out", type=Path, metavar="OUT", help="writes OUT.sigmf-meta and OUT.sigmf-data")
    add("--from", dest="source", type=Path, metavar="RECORDING", help="repeat this recording")
    add("--format", help="sample format of a raw RECORDING: cf32, ci16, ci8 or cu8")
    add_content_options(parser)
    add("--duration", type=float, default=3.0, metavar="S", help="seconds (default: 3)")
    add("--rate", type=hertz, metavar="HZ", help="sample rate (default: 15.36M)")
    add("--freq", type=hertz, metavar="HZ", help="centre frequency (default: in n71 or n78)")
    add("--snr", type=float, default=20.0, metavar="DB", help="per RE; inf for none (default: 20)")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    disturbances.add_arguments(parser)
    add = parser.add_argument_group("the cell", "with --from, these narrow the search").add_argument
    add("--pci", type=int, metavar="N", help="0 to 1007 (default: 1)")
    add("--scs", type=int, choices=(15, 30), help="subcarrier spacing in kHz (default: 15)")
    add("--ssb-offset", type=hertz, metavar="HZ", help="from the centre frequency (default: 0)")
    add = parser.add_argument_group("a simulated cell only").add_argument
    add("--case", choices=("A", "B", "C"), help="SSB pattern (default: A or C, by spacing)")
    add("--l-max", type=int, choices=(4, 8), help="SSB candidates (default: by frequency)")
    add("--beams", type=beams, metavar="I,J,...", help="the SSB indices sent (default: 0)")
    add("--period", type=int, metavar="MS", help="SSB period, 5 to 160 (default: 20)")
    add("--cfo", type=hertz, metavar="HZ", help="frequency error, besides that of --ppm")
    add("--ppm", type=float, help="the radio's clock error, which gives both CFO and drift")
    add("--traffic", type=float, metavar="LOAD", help="0 to 1 (default: 0.5)")
    add("--uplink", type=float, metavar="DB", help="TDD uplink bursts, this far above the SSB")
    add("--channel", metavar="PROFILE", help="fading: TDL-A to TDL-E (default: none)")
    add("--delay-spread", type=float, metavar="NS", help="of --channel (default: 100)")
    add("--doppler", type=hertz, metavar="HZ", help="of --channel (default: 5)")


def beams(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from nrwatch.io.metadata import sigmf_pair
    from nrwatch.io.writer import write_sigmf
    from nrwatch.sim import Simulation

    if not 0 < args.duration <= _MAX_DURATION_S:
        raise InputError(f"--duration must be above 0 and at most {_MAX_DURATION_S} s")
    data_path = sigmf_pair(args.out)[1]
    disturbances.check_times(args)
    scene = disturbances.disturb(_scene(args, data_path), args)
    simulation = Simulation(scene)
    count = max(1, round(args.duration * scene.rate_hz))
    if data_path.parent.is_dir() and 8 * count > shutil.disk_usage(data_path.parent).free:
        raise InputError(f"{data_path} would take {8e-9 * count:.1f} GB, more than is free there")

    origin = "A simulated cell" if args.source is None else f"{args.source.name}, repeated"
    description = f"{origin}; simulated noise at SNR {args.snr:g} dB; seed {args.seed}"
    if args.benign:
        description += f"; benign conditions: {','.join(args.benign)}"
    chunks, total = simulation.chunks(count, _CHUNK), math.ceil(count / _CHUNK)
    meta_path = write_sigmf(
        args.out,
        tqdm(chunks, total=total, unit="chunk", delay=1, leave=False, disable=None),
        scene.rate_hz,
        scene.frequency_hz,
        _truth(simulation, count),
        description,
    )
    rate = f"{scene.rate_hz / 1e6:g} Msps"
    print(f"wrote {meta_path}: {args.duration:g} s at {rate}", file=sys.stderr)
    return 0


def _scene(args: argparse.Namespace, data_path: Path) -> Scene:
    from nrwatch.io.captures import open_capture
    from nrwatch.sim import Scene

    common: dict[str, Any] = {
        "snr_db": None if args.snr == math.inf else args.snr,
        "seed": args.seed,
    }
    if args.source is None:
        cell = _cell(args)
        rate_hz = _DEFAULT_RATE_HZ if args.rate is None else args.rate
        on_raster_hz = _DEFAULT_SSB_HZ[cell.scs_hz] - cell.ssb_offset_hz
        frequency_hz = on_raster_hz if args.freq is None else args.freq
        return Scene(rate_hz, frequency_hz, (cell,), clock_ppm=args.ppm or 0.0, **common)

    for option in (*_CELL_FIELDS, "ppm", "channel", "delay_spread", "doppler"):
        if option != "pci" and getattr(args, option) is not None:
            raise InputError(f"--{option.replace('_', '-')} is for a simulated cell, not --from")
    capture = open_capture(args.source, args.rate, args.freq, args.format, **content(args))
    if data_path.exists() and data_path.samefile(capture.path):
        raise InputError(f"{args.out} is the recording given to --from; choose another name")
    return Scene(capture.rate_hz, capture.frequency_hz, recording=_measure(capture, args), **common)


def _cell(args: argparse.Namespace) -> Cell:
    from nrwatch.sim import Cell, Channel

    def given(**fields: Any) -> dict[str, Any]:
        return {field: value for field, value in fields.items() if value is not None}

    fading = given(
        delay_spread_s=args.delay_spread and args.delay_spread * 1e-9, doppler_hz=args.doppler
    )
    if fading and args.channel is None:
        raise InputError("--delay-spread and --doppler need --channel")
    return Cell(
        **given(
            scs_hz=args.scs and args.scs * 1000,
            ssb_offset_hz=args.ssb_offset,
            channel=None if args.channel is None else Channel(args.channel.upper(), **fading),
            **{field: getattr(args, option) for option, field in _CELL_FIELDS.items()},
        )
    )


def _measure(capture: Capture, args: argparse.Namespace) -> Recording:
    """The recording with its SSBs. The strongest beam's mean power is the level for SNR and SJR."""
    from statistics import fmean

    from nrwatch.receiver import Receiver, SearchConfig
    from nrwatch.sim import Recording, Ssb

    if capture.sample_count > _MAX_RECORDING_SAMPLES:
        raise InputError(f"{args.source}: --from takes at most {_MAX_RECORDING_SAMPLES:,} samples")
    samples = capture.read(0, capture.sample_count)
    receiver = Receiver(
        SearchConfig(
            rate_hz=capture.rate_hz,
            frequency_hz=capture.frequency_hz,
            scs_hz=args.scs and args.scs * 1000,
            ssb_offset_hz=args.ssb_offset,
            pci=args.pci,
        ),
        whole_carrier=False,
    )
    powers: dict[tuple[int, float, int, int], list[float]] = {}
    ssbs = []
    for seen in receiver.push(samples) + receiver.flush():
        if seen.found:
            beam = (seen.scs_hz, seen.ssb_offset_hz, seen.pci, seen.ssb_index)
            powers.setdefault(beam, []).append(seen.signal_power)
            sfn, half = (seen.mib.sfn, seen.mib.half_frame) if seen.mib else (None, None)
            tuning = (seen.ssb_offset_hz, seen.scs_hz, seen.cfo_hz)
            ssbs.append(Ssb(seen.sample, seen.pci, seen.ssb_index, sfn, half, *tuning))
    if not ssbs:
        raise InputError(f"{args.source}: no SSB found, so there is no level to set SNR and SJR by")
    re_power, (scs_hz, offset_hz, pci, _) = max((fmean(p), beam) for beam, p in powers.items())
    ssbs.sort(key=lambda ssb: (ssb.ssb_offset_hz, ssb.pci) != (offset_hz, pci))  # aim at that cell
    return Recording(samples, re_power, scs_hz, ssbs=tuple(ssbs))


def _truth(simulation: Simulation, count: int) -> Iterator[Annotation]:
    from nrwatch.io.writer import annotation
    from nrwatch.nr.numerology import CP_FRACTION, SSB_SYMBOLS

    scene, rate_hz = simulation.scene, simulation.scene.rate_hz
    for ssb in simulation.ssbs(0, count):
        start = round(ssb.sample)
        length = round(SSB_SYMBOLS * (1 + CP_FRACTION) * rate_hz / ssb.scs_hz)
        if start + length <= count:
            yield annotation("ssb", start, length, **asdict(ssb))
    for jammer in scene.jammers:
        details = {"kind": jammer.kind, "sjr_db": jammer.sjr_db, **jammer.settings}
        for start, stop in jammer.on_between(0, count, rate_hz):
            yield annotation("jammed", start, stop - start, **details)
    for outage in simulation.outages(0, count):
        start, stop = round(outage.start_s * rate_hz), round(outage.end_s * rate_hz)
        yield annotation("outage", start, stop - start, cause=outage.cause)
    for time_s, change_db in scene.frontend.gain_steps:
        yield annotation("gain_step", round(time_s * rate_hz), 0, change_db=change_db)
    for each in scene.breaks:
        label = "drop" if each.shift_hz is None else "retune"
        start = round(each.time_s * rate_hz)
        yield annotation(label, start, 0, lost_s=each.lost_s, shift_hz=each.shift_hz)
