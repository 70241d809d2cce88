"""Windows cut for a beam that is known to be there, on a carrier where nothing can be found."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np

from nrwatch.nr.numerology import CP_FRACTION, HALF_FRAME_S, SSB_SYMBOLS
from nrwatch.receiver.config import Expected, SearchConfig
from nrwatch.receiver.track import LONGEST_PERIOD
from nrwatch.receiver.types import Samples, Sighting
from nrwatch.receiver.window import Readable

_OVER_MEDIAN = 4.0
_LONGEST_BURST = 10  # symbols: two SSBs side by side are 8, and a slot of data or uplink is 14


def _short_burst(samples: Samples, symbol: int) -> tuple[int, float]:
    """Where an SSB's length holds the loudest short burst, and its power. With no such burst,
    where it holds the least, and 0."""
    parts = samples[: len(samples) // symbol * symbol].view(np.float32).reshape(-1, 2 * symbol)
    if len(parts) <= _LONGEST_BURST:
        return 0, 0.0
    powers = np.nan_to_num(np.einsum("ij,ij->i", parts, parts), posinf=0).astype(np.float64)
    peak = int(powers.argmax())
    quiet = np.flatnonzero(np.r_[True, powers < powers[peak] / _OVER_MEDIAN, True]) - 1
    first, end = quiet[quiet < peak].max() + 1, quiet[quiet > peak].min()
    if end - first > _LONGEST_BURST or powers[peak] <= _OVER_MEDIAN * np.median(powers):
        return int(np.convolve(powers, np.ones(SSB_SYMBOLS), "valid").argmin()) * symbol, 0.0
    return int(max(first, peak - SSB_SYMBOLS + 1)) * symbol, float(powers[peak])


class StandIns:
    """One predicted window a period: on the loudest short burst, which may be a jammer gated onto
    the SSB, or else where it is quietest, which avoids an uplink but no steady jammer."""

    def __init__(self, config: SearchConfig) -> None:
        self._config = config
        self._bursts: dict[float, deque[float]] = defaultdict(lambda: deque(maxlen=LONGEST_PERIOD))
        self._waited: dict[float, int] = defaultdict(int)  # half-frames since the last window

    def cut(
        self,
        window: Readable,
        start: int,
        stop: int,
        beams: Iterable[Expected],
        covered: set[float],
    ) -> list[Sighting]:
        """For one half-frame. Each carrier that is not `covered` goes by its first beam."""
        sightings = []
        for offset_hz in covered & self._waited.keys():
            del self._waited[offset_hz], self._bursts[offset_hz]
        for beam in beams:
            if beam.ssb_offset_hz not in covered:
                covered = covered | {beam.ssb_offset_hz}
                if (sample := self._place(window, start, stop, beam)) is not None:
                    sightings.append(self._sighting(sample, beam))
        return sightings

    def _place(self, window: Readable, start: int, stop: int, beam: Expected) -> int | None:
        period = max(round(beam.period_s / HALF_FRAME_S), 1)
        symbol = math.ceil((1 + CP_FRACTION) * self._config.rate_hz / beam.scs_hz)
        at, power = _short_burst(window.take(start, stop - start), symbol)
        bursts, waited = self._bursts[beam.ssb_offset_hz], self._waited[beam.ssb_offset_hz]
        loudest = max(list(bursts)[-period:], default=0.0)
        # The first period is left to the search.
        due = waited >= period - 1 and len(bursts) >= period
        chosen = power > loudest / 2 if loudest or power else True
        bursts.append(power)
        if not (due and chosen):
            self._waited[beam.ssb_offset_hz] += 1
            return None
        self._waited[beam.ssb_offset_hz] = 0
        return start + at

    def _sighting(self, sample: int, beam: Expected) -> Sighting:
        return Sighting(
            sample=sample,
            ssb_offset_hz=beam.ssb_offset_hz,
            cfo_hz=0.0,
            scs_hz=beam.scs_hz,
            pci=beam.pci,
            dmrs_index=beam.ssb_index,
            found=False,
            sample_std=beam.period_s * self._config.rate_hz,
            cfo_std_hz=self._config.cfo_limit_hz,
            period_s=beam.period_s,
        )
