"""The three stages in one object."""

from nrwatch.receiver.acquisition import Acquisition
from nrwatch.receiver.config import SearchConfig
from nrwatch.receiver.extractor import Extractor
from nrwatch.receiver.timing import SchmidlCox
from nrwatch.receiver.types import Observation, Samples, Sighting
from nrwatch.receiver.window import Readable, SampleWindow


class Receiver:
    """Samples in, observations out, in order of time. The chunking does not change the result."""

    def __init__(self, config: SearchConfig) -> None:
        self._window = SampleWindow(config.rate_hz)
        self._acquisition = Acquisition(config)
        self._timing = SchmidlCox(config.rate_hz)
        self._extractor = Extractor(config.rate_hz, config.frequency_hz)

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
        return self._observe(source, self._acquisition.advance(source))

    def finish(self, source: Readable) -> list[Observation]:
        """In place of `flush`, after `read`."""
        return self._observe(source, self._acquisition.finish(source))

    def resume(self, sample: int, lost_s: float | None) -> None:
        """After `finish`, go on from `sample`: `lost_s` went missing before it."""
        self._acquisition.resume(sample, lost_s)

    def retune(self, sample: int, config: SearchConfig) -> None:
        """After `finish`, go on from `sample` at another centre frequency."""
        self._acquisition.retune(sample, config)
        self._extractor = Extractor(config.rate_hz, config.frequency_hz)

    def _observe(self, source: Readable, sightings: list[Sighting]) -> list[Observation]:
        return [self._extractor.extract(source, self._timing.refine(source, s)) for s in sightings]
