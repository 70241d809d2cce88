"""The receiver on a stream that may overflow, be retuned or change its rate."""

from collections.abc import Iterable
from dataclasses import replace

from nrwatch.receiver.config import SearchConfig
from nrwatch.receiver.continuity import Clock, Continuity, Gap, Mark
from nrwatch.receiver.receiver import Receiver
from nrwatch.receiver.types import Observation, Probe
from nrwatch.receiver.window import Readable, SampleWindow, stretch

Heard = Observation | Probe | Gap | Clock


class StreamReceiver:
    """Observations, gaps and clock anchors, in order. No window is cut across a gap."""

    def __init__(self, config: SearchConfig, whole_carrier: bool = True) -> None:
        self.continuity = Continuity(config.rate_hz, config.frequency_hz)
        self._config, self._whole_carrier = config, whole_carrier
        self._receiver = Receiver(config, whole_carrier)
        self._first = 0  # sample since the last gap
        # After a change of rate, the receiver counts from `_origin` in a window of its own,
        # since the caller's keeps a history that was sized for the first rate.
        self._own: SampleWindow | None = None
        self._origin = 0

    def read(self, window: Readable, marks: Iterable[Mark] = ()) -> list[Heard]:
        """Work through what has come. `marks` are those of the new samples."""
        heard: list[Heard] = []
        for mark in marks:
            rate_hz, frequency_hz = self.continuity.rate_hz, self.continuity.frequency_hz
            start_s = self.continuity.time_s(self._origin)
            gap, clock = self.continuity.follow(mark)
            retuned = frequency_hz != self.continuity.frequency_hz
            if gap or retuned:
                heard += self._observe(window, mark.sample, start_s, final=True)
                self._resume(mark.sample, gap, retuned, rate_hz)
            heard += [each for each in (gap, clock) if each]
        return heard + self._observe(window, window.end, self.continuity.time_s(self._origin))

    def finish(self, window: Readable) -> list[Heard]:
        """The SSBs still held back, once the stream has ended."""
        return self._observe(window, window.end, self.continuity.time_s(self._origin), final=True)

    def _resume(self, sample: int, gap: Gap | None, retuned: bool, old_rate_hz: float) -> None:
        now = self.continuity
        self._first = sample
        if now.rate_hz != old_rate_hz:
            config = self._config.retuned(now.frequency_hz, now.rate_hz)
            self._receiver = Receiver(config, self._whole_carrier)
            self._own, self._origin = SampleWindow(now.rate_hz), sample
        elif retuned:
            config = self._config.retuned(now.frequency_hz, now.rate_hz)
            self._receiver.retune(sample - self._origin, config)
        elif gap:
            self._receiver.resume(sample - self._origin, gap.lost_s)

    def _observe(
        self, window: Readable, end: int, start_s: float, final: bool = False
    ) -> list[Heard]:
        own, origin = self._own, self._origin
        if own is None:
            return [*self._receiver.hear(stretch(window, self._first, end), final)]
        with own.holding(window.take(origin + own.end, end - origin - own.end)):
            found = self._receiver.hear(stretch(own, self._first - origin, own.end), final)

        def moved(o: Observation) -> Observation:
            return replace(o, sample=o.sample + origin, time_s=o.time_s + start_s)

        return [Probe(moved(x.observation)) if isinstance(x, Probe) else moved(x) for x in found]
