"""The three stages in one object."""

from nrwatch.receiver.acquisition import Acquisition
from nrwatch.receiver.config import SearchConfig
from nrwatch.receiver.observer import Observer
from nrwatch.receiver.timing import SchmidlCox
from nrwatch.receiver.types import Observation, Probe, Samples
from nrwatch.receiver.window import Readable, SampleWindow


class Receiver:
    """Samples in, observations out, in order of time. The chunking does not change the result.

    Without `whole_carrier` it reads only the SSBs, and leaves out what a detector needs besides.
    """

    def __init__(self, config: SearchConfig, whole_carrier: bool = True) -> None:
        self._window = SampleWindow(config.rate_hz)
        self._acquisition = Acquisition(config)
        self._timing = SchmidlCox(config.rate_hz)
        self._whole_carrier = whole_carrier
        self._observer = Observer(config, whole_carrier)

    @property
    def sample_count(self) -> int:
        """How many samples have been pushed."""
        return self._window.end

    def push(self, samples: Samples) -> list[Observation]:
        """Take the next chunk. An SSB comes out within about 6 ms of samples."""
        with self._window.holding(samples):
            return self.read(self._window)

    def flush(self) -> list[Observation]:
        """The SSBs still held back, once the stream has ended."""
        return self.finish(self._window)

    def read(self, source: Readable) -> list[Observation]:
        """In place of `push`, for a source with random access: only what is needed is read."""
        return [each for each in self.hear(source) if isinstance(each, Observation)]

    def finish(self, source: Readable) -> list[Observation]:
        """In place of `flush`, after `read`."""
        return [each for each in self.hear(source, True) if isinstance(each, Observation)]

    def hear(self, source: Readable, final: bool = False) -> list[Observation | Probe]:
        """As `read`, or as `finish` if `final`, with the probes taken before a cell is found."""
        acquisition = self._acquisition
        sightings = acquisition.finish(source) if final else acquisition.advance(source)
        refined = (self._timing.refine(source, sighting) for sighting in sightings)
        return self._observer.observe(source, refined, acquisition.settled)

    def resume(self, sample: int, lost_s: float | None) -> None:
        """After `finish`, go on from `sample`: `lost_s` went missing before it."""
        self._acquisition.resume(sample, lost_s)
        self._observer.resume(sample)

    def retune(self, sample: int, config: SearchConfig) -> None:
        """After `finish`, go on from `sample` at another centre frequency."""
        self._acquisition.retune(sample, config)
        self._observer = Observer(config, self._whole_carrier, sample)
