"""Jammers, made in samples only."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from nrwatch.errors import InputError
from nrwatch.sim.common import MAX_DB, Samples, Seed, require_within
from nrwatch.sim.noise import Reference, add_awgn


@dataclass(frozen=True, slots=True)
class Jammer:
    """`sjr_db` is the reference's RE power over the jammer's, averaged over the 240 x 4 grid."""

    kind: str = "barrage"
    sjr_db: float = 0.0
    spans: tuple[tuple[float, float], ...] = ((0.0, math.inf),)  # (start_s, end_s) when it is on

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"unknown jammer {self.kind!r}; the kinds are {', '.join(KINDS)}")
        require_within("the SJR in dB", self.sjr_db, -MAX_DB, MAX_DB)
        for start_s, end_s in self.spans:
            if not 0 <= start_s < end_s:
                raise InputError(f"a jammer needs 0 <= start < end, not {start_s} s to {end_s} s")

    def on_between(self, start: int, stop: int, rate_hz: float) -> list[tuple[int, int]]:
        """The half-open ranges of samples in [start, stop) when it is on, sorted and disjoint."""
        ranges: list[tuple[int, int]] = []
        for start_s, end_s in sorted(self.spans):
            low, high = (round(min(max(t * rate_hz, start), stop)) for t in (start_s, end_s))
            if ranges and low <= ranges[-1][1]:
                ranges[-1] = (ranges[-1][0], max(high, ranges[-1][1]))
            elif low < high:
                ranges.append((low, high))
        return ranges


def add_jammer(
    out: Samples, start: int, jammer: Jammer, reference: Reference, seed: int | Seed = 0
) -> None:
    """Add the jammer, where it is on, to `out`, which begins at sample `start` of any stream."""
    for low, high in jammer.on_between(start, start + len(out), reference.rate_hz):
        KINDS[jammer.kind](out[low - start : high - start], low, jammer, reference, seed)


def _barrage(
    out: Samples, start: int, jammer: Jammer, reference: Reference, seed: int | Seed
) -> None:
    add_awgn(out, start, jammer.sjr_db, reference, seed)


# Each kind adds its waveform to `out`, as a function of the seed and the position alone.
KINDS: dict[str, Callable[[Samples, int, Jammer, Reference, int | Seed], None]] = {
    "barrage": _barrage,
}
