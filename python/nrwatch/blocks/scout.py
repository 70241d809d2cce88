"""Finds the SSBs that a Jammer block sets its level by, and aims at."""

from nrwatch.nr.numerology import HALF_FRAME_S
from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import HISTORY_S
from nrwatch.sim import Ssb


class Scout:
    """A receiver on a stream from sample `origin` on. It follows the first burst's best cell."""

    def __init__(self, config: SearchConfig, origin: int) -> None:
        self.strongest: Observation | None = None  # known once the first burst is over
        self._rate_hz, self._origin = config.rate_hz, origin
        self._receiver = Receiver(config, whole_carrier=False)
        self._seen: list[Observation] = []

    def push(self, samples: Samples) -> None:
        self._seen += self._receiver.push(samples)
        self._choose(reported_s=self._receiver.sample_count / self._rate_hz - HISTORY_S)

    def flush(self) -> None:
        self._seen += self._receiver.flush()
        self._choose(reported_s=float("inf"))

    def ssbs(self, start: int, stop: int) -> list[Ssb]:
        """The chosen cell's SSBs that begin in [start, stop) of the stream."""
        best = self.strongest
        return [
            Ssb(at, s.pci, s.ssb_index, None, None, s.ssb_offset_hz, s.scs_hz, s.cfo_hz)
            for s in self._seen
            if best
            and (s.pci, s.ssb_offset_hz) == (best.pci, best.ssb_offset_hz)
            and start <= (at := self._origin + s.sample) < stop
        ]

    def forget_before(self, sample: float) -> None:
        if self.strongest:
            self._seen = [ssb for ssb in self._seen if self._origin + ssb.sample >= sample]

    def _choose(self, reported_s: float) -> None:
        if self._seen and not self.strongest:
            end_s = self._seen[0].time_s + HALF_FRAME_S
            if reported_s > end_s:
                burst = (ssb for ssb in self._seen if ssb.time_s < end_s)
                self.strongest = max(burst, key=lambda ssb: ssb.signal_power)
