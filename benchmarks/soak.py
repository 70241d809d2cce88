"""An hour of stream time through `run_detection`, checked against the truth. See docs/speed.md."""

import argparse
import bisect
import re
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.inputs import noise
from nrwatch.blocks.flowgraphs import run_detection
from nrwatch.detection import DetectorConfig
from nrwatch.detection.events import Event, Gap, Incident, Outage, Verdict
from nrwatch.io.captures import Capture
from nrwatch.io.formats import parse_format
from nrwatch.receiver import SearchConfig
from nrwatch.receiver.continuity import Mark
from nrwatch.receiver.types import Samples
from nrwatch.sim import Cell, Jammer, Scene, Simulation

RATE = 3_840_000
MINUTE = 60 * RATE
PERIOD = RATE * 80 // 1000
HEAD = RATE * 2 // 1000  # the part of a period that holds the SSB
# The CFO turns a whole number of times in a period, so the joins leave no step in phase.
CELL = Cell(pci=417, period_ms=80, delay_s=1e-3, cfo_hz=2150.0)
SCENE = Scene(RATE, 632.55e6, (CELL,), snr_db=15.0, seed=71)
SEARCH = SearchConfig(RATE, SCENE.frequency_hz, 15_000, ssb_offset_hz=0.0, max_cfo_hz=5e3)
KINDS = ("barrage", "tone", "partial_band", "sweep", "pulsed", "multi_tone")

# What happens in each minute, in samples from its start.
JAMMED = (20 * RATE, 23 * RATE)
GAP_AT, LOST = 40 * RATE + 12_345, 1_000_003
DEAD, DEAD_EVERY = (50 * RATE, 52 * RATE), 5  # all zeros, in one minute of five
SLACK_S = 2 * PERIOD / RATE  # on the ends of an incident or outage


def on_air(sample: int) -> int:
    """Where a sample of the stream would be, had none been dropped."""
    return sample + LOST * ((sample + MINUTE - GAP_AT) // MINUTE)


class Loops:
    """The stream, stitched from a few short renderings. Every SSB gets noise of its own."""

    def __init__(self) -> None:
        quiet = replace(SCENE, snr_db=None)
        cell = Simulation(quiet)
        self._heads = [cell.render(n * PERIOD, HEAD) for n in range(128)]  # one cycle of the SFN
        self._body = Simulation(SCENE).render(0, PERIOD)
        self._jammers = [
            Simulation(replace(quiet, jammers=(Jammer(kind, 5.0),))).render(0, 4 * PERIOD)
            - cell.render(0, 4 * PERIOD)
            for kind in KINDS
        ]

    def fill(self, start: int, out: Samples) -> None:
        while len(out):
            count = self._fill_some(start, out)
            start, out = start + count, out[count:]

    def _fill_some(self, start: int, out: Samples) -> int:
        """Write up to the next change of any kind, and return how many samples that was."""
        minute, within = divmod(start, MINUTE)
        period, at = divmod(on_air(start), PERIOD)
        edges = (*JAMMED, GAP_AT, *DEAD, MINUTE)
        to_edge = edges[bisect.bisect_right(edges, within)] - within
        out = out[: min(to_edge, (HEAD if at < HEAD else PERIOD) - at)]
        source = self._body
        if at < HEAD:
            rng = np.random.default_rng((SCENE.seed, period))
            source = self._heads[period % len(self._heads)] + noise(SCENE, HEAD, rng)
        out[:] = source[at : at + len(out)]
        if JAMMED[0] <= within < JAMMED[1]:
            out += self._jammers[minute % len(KINDS)][period % 4 * PERIOD + at :][: len(out)]
        if DEAD[0] <= within < DEAD[1] and minute % DEAD_EVERY == 0:
            out[:] = 0
        return len(out)


@dataclass(frozen=True)
class Stitched(Capture):
    """A recording that is too long to keep on a disk."""

    loops: Loops = field(default_factory=Loops)

    def read_into(self, start: int, out: Samples) -> int:
        out = out[: self.sample_count - start]
        self.loops.fill(start, out)
        return len(out)


class Tally:
    """Keeps counts of the verdicts, not the verdicts, so that it does not grow with them."""

    def __init__(self) -> None:
        self._first_ssb = Simulation(SCENE).ssbs(0, PERIOD)[0].sample
        self.verdicts: Counter[str] = Counter()
        self.offsets: Counter[int] = Counter()  # of the clear SSBs, from their true positions
        self.wrongly_clear = 0
        self.others: list[Event] = []
        self.memory_mb: list[float] = []

    def add(self, events: list[Event]) -> None:
        for event in events:
            if not isinstance(event, Verdict):
                self.others.append(event)
                continue
            self.verdicts[event.verdict] += 1
            if event.verdict == "clear":
                sample = event.observation.sample
                self.offsets[round(on_air(sample) % PERIOD - self._first_ssb)] += 1
                minute, within = divmod(sample, MINUTE)
                self.wrongly_clear += JAMMED[0] <= within < JAMMED[1] - HEAD or (
                    DEAD[0] <= within < DEAD[1] - HEAD and minute % DEAD_EVERY == 0
                )

    def progress(self, sample: int) -> None:
        if sample // MINUTE > len(self.memory_mb):
            (kib,) = re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())
            self.memory_mb.append(int(kib) * 1024 / 1e6)
            print(f"minute {sample // MINUTE}: {self.memory_mb[-1]:.1f} MB", flush=True)


def _match(found: list[Incident] | list[Outage], span: tuple[int, int], minutes: range) -> bool:
    heard = np.array([(each.start_s, each.end_s) for each in found])
    truth = (np.array(minutes)[:, None] * MINUTE + span) / RATE
    return heard.shape == truth.shape and bool(np.abs(heard - truth).max() <= SLACK_S)


def soak(minutes: int) -> bool:
    """Print each check, and return whether all of them passed."""
    total, tally = minutes * MINUTE + 17, Tally()
    drops = range(GAP_AT, total, MINUTE)
    capture = Stitched(
        path=Path("soak"),
        sample_format=parse_format("cf32"),
        rate_hz=RATE,
        frequency_hz=SCENE.frequency_hz,
        sample_count=total,
        marks=tuple(Mark(at, cause="overflow", lost_s=LOST / RATE) for at in drops),
    )
    count = run_detection(capture, SEARCH, DetectorConfig(), tally.add, tally.progress)
    incidents = [each for each in tally.others if isinstance(each, Incident)]
    outages = [each for each in tally.others if isinstance(each, Outage)]
    gaps = [each.sample for each in tally.others if isinstance(each, Gap)]
    kinds = sum(each.kind == KINDS[int(each.start_s // 60) % len(KINDS)] for each in incidents)
    settled = tally.memory_mb[min(len(KINDS), minutes) - 1 :]  # every path has run by then
    checks = {
        f"{count} samples read, of {total}": count == total,
        f"{len(gaps)} gaps, each at its sample": gaps == list(drops),
        f"{len(incidents)} incidents, {kinds} of the right kind": _match(
            incidents, JAMMED, range(minutes)
        ),
        f"{len(outages)} outages": _match(outages, DEAD, range(0, minutes, DEAD_EVERY)),
        f"verdicts {dict(tally.verdicts)}, {tally.wrongly_clear} wrongly clear": (
            not tally.wrongly_clear
        ),
        f"clear SSBs by error in samples {dict(tally.offsets)}": set(tally.offsets) == {0},
        f"memory from {settled[0]:.1f} to at most {max(settled):.1f} MB": (
            max(settled) < settled[0] + 5
        ),
    }
    for text, passed in checks.items():
        print("ok    " if passed else "FAILED", text)
    print(f"{time.process_time():.0f} s of CPU")
    return all(checks.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60, help="of stream time")
    raise SystemExit(0 if soak(max(parser.parse_args().minutes, 1)) else 1)
