"""A PSS with no SSB behind it, somewhere else in the period: a spoofed PSS, to mislead phones."""

import numpy as np

from nrwatch.nr.grid import SYNC
from nrwatch.receiver import snippet
from nrwatch.receiver.search import Candidate
from nrwatch.receiver.track import Track
from nrwatch.receiver.window import Readable

_REAL_SSS = 14.0


def lone_pss(
    window: Readable, rate_hz: float, candidates: list[Candidate], tracks: list[Track]
) -> tuple[float, float] | None:
    """The carrier's SSB offset and the power per element of the strongest such PSS, if any."""
    for lone in sorted((c for c in candidates if not c.sss), key=lambda c: -c.pss):
        carriers = [
            track
            for track in tracks
            if track.scs_hz == lone.scs_hz
            and abs(track.frequency_hz - lone.frequency_hz) < 4 * lone.scs_hz
        ]
        # A real PSS also correlates at other frequencies, and one on an SSB shows in its residual.
        if (
            not carriers
            or any(track.overlaps(lone.sample, 1, 4) for track in tracks)
            or any(
                c.sss > _REAL_SSS and abs(c.sample - lone.sample) < carriers[0].symbol
                for c in candidates
            )
        ):
            continue
        samples, scale = snippet.cut(window, rate_hz, lone.scs_hz, lone.sample, lone.frequency_hz)
        symbol = snippet.grids(samples)[1][0, SYNC]
        power = float(np.mean(np.abs(symbol) ** 2)) * scale**2
        return carriers[0].offset_hz, power * min(lone.pss / len(symbol), 1.0)
    return None
