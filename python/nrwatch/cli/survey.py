"""`scan --band` on a radio: tunes to one part of the band after another."""

import argparse
import math
from dataclasses import replace

from nrwatch.blocks.live import Listener
from nrwatch.blocks.radios import open_block, tune
from nrwatch.blocks.signals import stop_request
from nrwatch.cli.inputs import open_input
from nrwatch.cli.output import Output
from nrwatch.detection.events import Event, Outage
from nrwatch.errors import InputError
from nrwatch.io.live import LiveSource
from nrwatch.nr.bands import Point
from nrwatch.nr.numerology import SSB_SUBCARRIERS
from nrwatch.receiver import Observation
from nrwatch.receiver.continuity import Clock, Gap

_DWELL_S = 0.17  # the longest SSB period, and a burst
_USABLE = 0.8  # of the sample rate: a radio's filter takes the edges


def steps(points: tuple[Point, ...], rate_hz: float) -> list[tuple[float, tuple[Point, ...]]]:
    """Centre frequencies, each with the points to search there. Every point comes once."""
    width_hz = SSB_SUBCARRIERS * max(scs_hz for _, scs_hz in points)
    if rate_hz < width_hz:
        raise InputError(f"this band's SSBs are {width_hz / 1e6:g} MHz wide: raise --rate")
    span_hz = max(_USABLE * rate_hz - width_hz, 0.0)
    groups: list[list[Point]] = []
    for point in points:
        if not groups or point[0] - groups[-1][0][0] > span_hz:
            groups.append([])
        groups[-1].append(point)
    return [((group[0][0] + group[-1][0]) / 2, tuple(group)) for group in groups]


def survey(args: argparse.Namespace, points: tuple[Point, ...]) -> int:
    if args.freq or args.arfcn:
        raise InputError("--band tunes the radio itself: leave out --freq and --arfcn")
    points = tuple(p for p in points if args.scs in (None, p[1] // 1000))
    if not points:
        raise InputError(f"band {args.band} has no SSBs at {args.scs} kHz")
    source, search = open_input(
        argparse.Namespace(**{**vars(args), "freq": points[0][0]}), live_s=_DWELL_S
    )
    assert isinstance(source, LiveSource)
    plan = steps(points, source.rate_hz)
    block, end = open_block(source), 0
    first = replace(search, frequency_hz=plan[0][0])
    with stop_request() as stop, Output(first, None, args.json) as output:
        for number, (centre_hz, part) in enumerate(plan, 1):
            tuned = replace(source, frequency_hz=centre_hz)
            tune(block, tuned)
            start_s = end / source.rate_hz
            if number > 1:
                output.add([Gap(start_s, end, "retune", None, centre_hz)])
            output.searched = (
                f"band {args.band}, {points[0][0] / 1e6:g} to {part[-1][0] / 1e6:g} MHz, "
                f"{number} of {len(plan)} steps"
            )
            # The dwell fits the buffer, so every sample can be searched, however long that takes.
            here = replace(search, frequency_hz=centre_hz, points=part, blind_load=math.inf)
            with Listener(tuned, here, stop, block) as air:
                for _, heard in air:
                    output.add([_later(item, end, start_s) for item in heard])
                    output.show_progress(end + air.end)
            end += air.end
            if stop.is_set() or not air.end:
                break
        output.finish(end, searched=output.searched)
    return 0


def _later(item: Observation | Event, samples: int, by_s: float) -> Observation | Event:
    """`item`, counted from the start of the survey and not of its step."""
    if isinstance(item, Observation | Gap):
        return replace(item, sample=item.sample + samples, time_s=item.time_s + by_s)
    if isinstance(item, Clock):
        return replace(item, time_s=item.time_s + by_s)
    if isinstance(item, Outage):
        return replace(item, start_s=item.start_s + by_s, end_s=item.end_s + by_s)
    return item
