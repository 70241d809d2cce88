"""The options of `nrwatch simulate` that add jammers and benign conditions to a scene."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nrwatch.cli.options import hertz
from nrwatch.errors import InputError

if TYPE_CHECKING:
    from nrwatch.sim import Jammer, Scene

_RETUNE_S = 1e-3  # lost while the oscillator settles


def pair(text: str, separator: str = ":") -> tuple[float, float]:
    first, second = map(float, text.split(separator))
    return first, second


def retune(text: str) -> tuple[float, float]:
    time_s, shift = text.split(":")
    return float(time_s), hertz(shift)


# How each setting of a jammer is read, where it is not a float.
_READERS: dict[str, Callable[[str], Any]] = {
    "band": lambda text: pair(text, ","),
    "tones": lambda text: tuple(map(float, text.split(","))),
    "part": str,
    "aligned": lambda text: bool(("no", "yes").index(text)),
    "order": int,
    "n_id_2": int,
}


def jam(text: str) -> tuple[float, float, float, str, dict[str, Any]]:
    start_s, end_s, sjr_db, *rest = text.split(":")
    kind, *named = rest or ["barrage"]
    fields = (each.split("=") for each in named)
    settings = {name: _READERS.get(name, float)(value) for name, value in fields}
    return float(start_s), float(end_s), float(sjr_db), kind.replace("-", "_"), settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "jammers and benign conditions", "times are in seconds; all but --repeat may be repeated"
    )

    def add(option: str, reader: Callable[[str], Any], metavar: str, text: str) -> None:
        group.add_argument(
            option, type=reader, action="append", default=[], metavar=metavar, help=text
        )

    add(
        "--jam",
        jam,
        "START:END:SJR[:KIND]",
        "SJR in dB. KIND is barrage (the default), partial_band, tone, multi_tone, sweep, pulsed, "
        "gated, ofdm or false_pss, and may be followed by settings, as in gated:part=pss",
    )
    add(
        "--benign",
        str,
        "NAME,...",
        "with settings drawn from --seed: deep_fading, fast_fading, uplink, phones, control, "
        "windowing, peak_limit, iq_image, neighbours, new_neighbour, neighbour_traffic, "
        "busy_neighbours, many_cells, data_beams, lte, shadowing, off_air, underflows, "
        "longer_period, lost_beam, gain_steps, gain_ramps, noise_drift, dc_spike, spurs, "
        "iq_imbalance, phase_noise, eight_bit, clipping, hidden_clipping, agc, machinery, drops, "
        "retunes, repeat, dead_input",
    )
    add("--gain-step", pair, "TIME:DB", "the radio's gain changes by DB")
    add("--drop", pair, "TIME:LENGTH", "samples are lost")
    add("--retune", retune, "TIME:HZ", "the radio moves to HZ from --freq")
    add("--off-air", pair, "START:END", "the simulated cell sends nothing")
    add("--dead", pair, "START:END", "the radio delivers zeros")
    group.add_argument("--repeat", type=float, metavar="S", help="loop the first S seconds")


def check_times(args: argparse.Namespace) -> None:
    for option in ("jam", "gain_step", "drop", "retune", "off_air", "dead"):
        for start_s, *_ in getattr(args, option):
            if start_s >= args.duration:
                raise InputError(
                    f"--{option.replace('_', '-')} starts at {start_s:g} s, "
                    f"after the end at {args.duration:g} s"
                )


def disturb(scene: Scene, args: argparse.Namespace) -> Scene:
    """`scene` with all that the options add."""
    from numpy.random import default_rng

    from nrwatch.sim import Break, add_benign

    names = [name for each in args.benign for name in each.replace("-", "_").split(",")]
    scene = add_benign(default_rng(args.seed), scene, args.duration, names)
    if args.off_air and scene.recording is not None:
        raise InputError("--off-air is for a simulated cell, not --from")
    cell, frontend = scene.cells[0], scene.frontend
    steps, dead = (*frontend.gain_steps, *args.gain_step), (*frontend.dead, *args.dead)
    retunes = (Break(time_s, _RETUNE_S, shift_hz) for time_s, shift_hz in args.retune)
    return replace(
        scene,
        cells=(replace(cell, off_air=(*cell.off_air, *args.off_air)), *scene.cells[1:]),
        jammers=tuple(_jammer(*each) for each in args.jam),
        frontend=replace(frontend, gain_steps=steps, dead=dead),
        breaks=(*scene.breaks, *(Break(*each) for each in args.drop), *retunes),
        repeat_s=scene.repeat_s if args.repeat is None else args.repeat,
    )


def _jammer(
    start_s: float, end_s: float, sjr_db: float, kind: str, settings: dict[str, Any]
) -> Jammer:
    from nrwatch.sim.jammers import SETTINGS, Jammer

    jammer = Jammer(kind, sjr_db, ((start_s, end_s),))
    for name in sorted(settings.keys() - SETTINGS[kind]):
        known = ", ".join(SETTINGS[kind]) or "none"
        raise InputError(f"a {kind} jammer has no setting {name!r}; it has {known}")
    return replace(jammer, **settings)
