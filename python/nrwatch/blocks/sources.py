"""Blocks that produce samples."""

import math
from dataclasses import replace

from nrwatch.blocks import pmts
from nrwatch.blocks.streams import Source, Tag
from nrwatch.errors import InputError
from nrwatch.io.captures import Capture
from nrwatch.receiver.types import Samples
from nrwatch.sim import Scene, Simulation


def _radio_tags(rate_hz: float, frequency_hz: float | None) -> list[Tag]:
    values = [(pmts.RATE_TAG, rate_hz), (pmts.FREQUENCY_TAG, frequency_hz)]
    return [pmts.make_tag(0, key, float(value)) for key, value in values if value]


class CaptureSource(Source):
    """Plays a recording once."""

    def __init__(self, capture: Capture) -> None:
        tags = _radio_tags(capture.rate_hz, capture.frequency_hz)
        super().__init__("Capture Source", capture.rate_hz, capture.read_into, tags)


class SimulatedCell(Source):
    """Renders `scene` for `duration_s`, or without end, as fast as it is read."""

    def __init__(self, scene: Scene, duration_s: float = math.inf) -> None:
        if not duration_s > 0:
            raise InputError(f"the duration must be positive, not {duration_s} s")
        self._simulation = Simulation(scene)
        self._end = duration_s * scene.rate_hz
        tags = _radio_tags(scene.rate_hz, scene.frequency_hz)
        tags.append(pmts.make_tag(0, pmts.SSB_POWER_TAG, scene.reference))
        super().__init__("Simulated Cell", scene.rate_hz, self._render, tags)

    def set_snr_db(self, snr_db: float | None) -> None:
        self._simulation = Simulation(replace(self._simulation.scene, snr_db=snr_db))

    def _render(self, start: int, out: Samples) -> int:
        count = round(min(start + len(out), self._end)) - start
        if count:
            out[:count] = self._simulation.render(start, count)
        return count
