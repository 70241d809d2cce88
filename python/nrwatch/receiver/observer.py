"""Stage 3 in full: each SSB is measured, and so is the rest of its carrier."""

import math
from collections.abc import Iterable

from nrwatch.receiver.carrier import CarrierWatch
from nrwatch.receiver.config import SearchConfig
from nrwatch.receiver.extractor import Extractor
from nrwatch.receiver.probe import Prober
from nrwatch.receiver.types import Observation, Probe, Sighting
from nrwatch.receiver.window import Readable


class Observer:
    """For one tuning of the radio, from sample `first` on.

    Without `whole_carrier` it reads only the SSBs, and leaves out what a detector needs besides.
    """

    def __init__(self, config: SearchConfig, whole_carrier: bool = True, first: int = 0) -> None:
        self._extractor = Extractor(config.rate_hz, config.frequency_hz)
        self._carriers = self._prober = None
        if whole_carrier:
            self._carriers = CarrierWatch(config.rate_hz, config.frequency_hz)
            self._prober = Prober(config, first)

    def observe(
        self, window: Readable, sightings: Iterable[Sighting], settled: float
    ) -> list[Observation | Probe]:
        """The SSBs that are reported. No later sighting will be of a sample before `settled`."""
        heard: list[Observation | Probe] = []
        for sighting in sightings:
            if self._prober:
                heard += self._prober.advance(window, sighting.sample)
                self._prober = None
            o = self._extractor.extract(window, sighting)
            if self._carriers:
                o = self._carriers.measure(window, o, self._extractor.image)
            if o.reported:
                heard.append(o)
        if self._carriers:
            self._carriers.advance(window, min(settled, window.end))
        return [*heard, *self._prober.advance(window, math.inf)] if self._prober else heard

    def resume(self, sample: int) -> None:
        """Go on from `sample`, after a gap."""
        if self._carriers:
            self._carriers.interrupt()
        if self._prober:
            self._prober.resume(sample)
