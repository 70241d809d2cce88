"""The receiver's stages, held apart so that one SSB can be extracted with a jammer or without."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from nrwatch.receiver import Acquisition, Extractor, Observation, SchmidlCox, SearchConfig, Sighting
from nrwatch.receiver.types import Samples
from nrwatch.receiver.window import Readable
from nrwatch.sim import Reference, add_awgn
from nrwatch.sim.common import Seed

_STEP_S = 0.1


class Stream(Protocol):
    """Samples with random access, of which the receiver may read up to `end`."""

    end: int

    def take(self, start: int, count: int) -> Samples: ...


@dataclass(frozen=True)
class _Jammed:
    clean: Readable
    sjr_db: float
    reference: Reference
    seed: Seed

    @property
    def end(self) -> int:
        return self.clean.end

    def take(self, start: int, count: int) -> Samples:
        samples = self.clean.take(start, count).copy()
        add_awgn(samples, start, self.sjr_db, self.reference, self.seed)
        return samples


class Injector:
    """Tracks the stream as it is. Added noise meets the timing stage and the extractor."""

    def __init__(self, stream: Stream, search: SearchConfig) -> None:
        self._stream, self._search = stream, search
        self._timing = SchmidlCox(search.rate_hz)
        # An extractor learns from what it sees, and the added noise must not reach the clean rows.
        self._clean, self._noisy = (
            Extractor(search.rate_hz, search.frequency_hz) for _ in range(2)
        )

    def sightings(self, sample_count: int) -> Iterator[Sighting]:
        acquisition, stream = Acquisition(self._search), self._stream
        while stream.end < sample_count:
            stream.end = min(stream.end + round(_STEP_S * self._search.rate_hz), sample_count)
            yield from acquisition.advance(stream)
        yield from acquisition.finish(stream)

    def received(self, sighting: Sighting) -> Observation:
        return self._clean.extract(self._stream, self._timing.refine(self._stream, sighting))

    def jammed(self, sighting: Sighting, sjr_db: float, re_power: float, seed: Seed) -> Observation:
        """The same SSB under white noise that is `sjr_db` below `re_power` (section II-B)."""
        reference = Reference(re_power, self._search.rate_hz, sighting.scs_hz)
        source = _Jammed(self._stream, sjr_db, reference, seed)
        return self._noisy.extract(source, self._timing.refine(source, sighting))
