"""Blocks that produce samples."""

import math
from dataclasses import replace
from pathlib import Path

from nrwatch.blocks import pmts
from nrwatch.blocks.runtime import WORK_DONE
from nrwatch.blocks.streams import Source
from nrwatch.errors import InputError
from nrwatch.io.captures import Capture, open_capture
from nrwatch.io.pipe import Pipe
from nrwatch.receiver.continuity import Mark
from nrwatch.receiver.types import Samples
from nrwatch.sim import Scene, Simulation


class CaptureSource(Source):
    """Plays a recording, with tags at each capture segment. The rest is as for `open_capture`."""

    def __init__(
        self,
        capture: Capture | str | Path,
        rate_hz: float | None = None,
        frequency_hz: float | None = None,
        sample_format: str | None = None,
        repeat: bool = False,
        columns: str | None = None,
        variable: str | None = None,
        swapped: bool = False,
    ) -> None:
        if not isinstance(capture, Capture):
            capture = open_capture(
                capture,
                rate_hz or None,
                frequency_hz or None,
                sample_format or None,
                columns=columns or None,
                variable=variable or None,
                swapped=swapped,
            )
        self._capture, self._repeat = capture, repeat
        super().__init__("Capture Source", capture.rate_hz, self._play)

    def _play(self, start: int, out: Samples) -> int:
        capture = self._capture
        lap, at = divmod(start, capture.sample_count)
        if lap and not self._repeat:
            return 0
        count = capture.read_into(at, out)
        marks = list(capture.marks_between(at, at + count))
        if not at:
            first = marks.pop(0) if marks and not marks[0].sample else Mark(0)
            tuning = replace(first, rate_hz=capture.rate_hz, frequency_hz=capture.frequency_hz)
            marks.insert(0, replace(tuning, cause="dropped" if lap else None))
        for mark in marks:
            for tag in pmts.mark_tags(replace(mark, sample=mark.sample + start - at)):
                self.add_item_tag(0, *tag)
        return count


class PipeSource(Source):
    """Plays standard input, as fast as it is read."""

    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe
        tags = pmts.mark_tags(Mark(0, rate_hz=pipe.rate_hz, frequency_hz=pipe.frequency_hz))
        super().__init__("Pipe Source", pipe.rate_hz, lambda _, out: pipe.read_into(out), tags)

    def general_work(self, inputs: list[Samples], outputs: list[Samples]) -> int:
        if self._pipe.ended or self.failed:
            return WORK_DONE
        # An idle sender is not the end. Returning meanwhile lets the scheduler stop the block.
        return max(super().general_work(inputs, outputs), 0)


class SimulatedCell(Source):
    """Renders `scene` for `duration_s`, or without end, as fast as it is read."""

    def __init__(self, scene: Scene, duration_s: float = math.inf) -> None:
        if not duration_s > 0:
            raise InputError(f"the duration must be positive, not {duration_s} s")
        self._simulation = Simulation(scene)
        self._end = duration_s * scene.rate_hz
        tags = pmts.mark_tags(Mark(0, rate_hz=scene.rate_hz, frequency_hz=scene.frequency_hz))
        tags.append(pmts.make_tag(0, pmts.SSB_POWER_TAG, scene.reference))
        super().__init__("Simulated Cell", scene.rate_hz, self._render, tags)

    def set_snr_db(self, snr_db: float | None) -> None:
        self._simulation = Simulation(replace(self._simulation.scene, snr_db=snr_db))

    def _render(self, start: int, out: Samples) -> int:
        count = round(min(start + len(out), self._end)) - start
        if count:
            out[:count] = self._simulation.render(start, count)
        return count
