"""The receiver as three stage blocks, and as one."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gnuradio import gr

from nrwatch.blocks import pmts
from nrwatch.blocks.messages import Publisher
from nrwatch.blocks.streams import Inlet, StreamStage, Tag, stream_io
from nrwatch.detection.profile import load_profile
from nrwatch.errors import InputError
from nrwatch.receiver import Acquisition, Extractor, Receiver, SchmidlCox, SearchConfig
from nrwatch.receiver.health import is_alive
from nrwatch.receiver.preamble import PreambleFinder
from nrwatch.receiver.types import Observation, Samples, Sighting
from nrwatch.receiver.window import Readable

READ_AHEAD_S = 0.6e-3  # how far past a sighting stages 2 and 3 read
READ_BACK_S = 0.25e-3
SSB_PORT = "ssb"


def _search_config(rate_hz: float, profile: str | Path | None, **search: Any) -> SearchConfig:
    config = SearchConfig(rate_hz, **search)
    return load_profile(profile).guide(config) if profile else config


class _Backlog:
    """Sightings that wait for the rest of their SSB to arrive."""

    def __init__(self, window: Readable, rate_hz: float) -> None:
        self._window = window
        self._ahead = READ_AHEAD_S * rate_hz
        self._waiting: deque[Sighting] = deque()

    def ready(self, arrivals: list[Sighting]) -> Iterator[Sighting]:
        self._waiting += arrivals
        while self._waiting and self._waiting[0].sample + self._ahead <= self._window.end:
            yield self._waiting.popleft()

    def rest(self) -> list[Sighting]:
        return list(self._waiting)


class CfoSearch(StreamStage):
    """Stage 1: tags each SSB that the PSS search (equation 16) finds or the tracker predicts.

    The beams of a site `profile` are tagged even before they are found. `search` holds the further
    fields of `SearchConfig`.
    """

    def __init__(self, rate_hz: float, profile: str | Path | None = None, **search: Any) -> None:
        self._acquisition = Acquisition(_search_config(rate_hz, profile, **search))
        super().__init__("CFO Search", rate_hz)

    def push(self, samples: Samples, tags: list[Tag]) -> None:
        found = pmts.sighting_tags(self._acquisition.advance(self.window))
        # The last sample is always held, to carry the tags of what `finish` finds.
        settled = min(self._acquisition.settled, self.window.end - 1)
        self.outlet.write(samples, tags + found, settled)

    def finish(self) -> None:
        self.outlet.tag(pmts.sighting_tags(self._acquisition.finish(self.window)))


class SchmidlCoxTiming(StreamStage):
    """Stage 2: refines each SSB tag's timing and CFO from the cyclic prefixes.

    In the mode "two_halves" it tags preambles by equations 17 to 19 instead, and `half_length`
    and `threshold` apply.
    """

    def __init__(
        self,
        rate_hz: float,
        mode: str = "cyclic_prefix",
        half_length: int = 512,
        threshold: float = 0.5,
    ) -> None:
        if mode not in ("cyclic_prefix", "two_halves"):
            raise InputError(f"the mode must be cyclic_prefix or two_halves, not {mode!r}")
        self._two_halves = mode == "two_halves"
        self._finder = PreambleFinder(rate_hz, half_length, threshold)
        super().__init__("Schmidl-Cox Timing", rate_hz)
        self._timing = SchmidlCox(rate_hz)
        self._backlog = _Backlog(self.window, rate_hz)
        self._held = (READ_AHEAD_S + READ_BACK_S) * rate_hz

    def set_threshold(self, threshold: float) -> None:
        self._finder.threshold = threshold

    def push(self, samples: Samples, tags: list[Tag]) -> None:
        if self._two_halves:
            found = pmts.preamble_tags(self._finder.push(samples))
            self.outlet.write(samples.copy(), tags + found, self._finder.settled)
            return
        sightings, others = pmts.split_sightings(tags)
        refined = self._refine(list(self._backlog.ready(sightings)))
        self.outlet.write(samples, others + refined, self.window.end - self._held)

    def finish(self) -> None:
        if self._two_halves:
            self.outlet.tag(pmts.preamble_tags(self._finder.flush()))
        else:
            self.outlet.tag(self._refine(self._backlog.rest()))

    def _refine(self, sightings: list[Sighting]) -> list[Tag]:
        return pmts.sighting_tags([self._timing.refine(self.window, each) for each in sightings])


class _SsbSender(gr.hier_block2):
    """A block with a stream in and one PDU per SSB out."""

    def __init__(self, name: str, rate_hz: float) -> None:
        gr.hier_block2.__init__(self, name, stream_io(1), stream_io(0))
        self._rate_hz = rate_hz
        self._alive = False
        self._publisher = Publisher(name, SSB_PORT)
        self.message_port_register_hier_out(SSB_PORT)
        self.msg_connect(self._publisher, SSB_PORT, self, SSB_PORT)
        inlet = Inlet(name, rate_hz, self._push, self._finish, self._publisher.close)
        self.window = inlet.window
        self.connect(self, inlet)

    def observe(self, tags: list[Tag]) -> list[Observation]:
        raise NotImplementedError

    def flush(self) -> list[Observation]:
        raise NotImplementedError

    def _push(self, samples: Samples, tags: list[Tag]) -> None:
        self._alive = self._alive or is_alive(samples)
        self._send(self.observe(tags))

    def _finish(self) -> None:
        self._send(self.flush())

    def _send(self, observations: list[Observation]) -> None:
        for observation in observations:
            if self._publisher.has_strangers:
                self._publisher.publish(SSB_PORT, pmts.to_pdu(observation))
            else:  # which spares making a PDU and reading it
                self._publisher.confide(observation)
        self._publisher.confide(pmts.Progress(self.window.end, self._rate_hz, self._alive))


class SsbExtractor(_SsbSender):
    """Stage 3: cuts out, decodes and measures the SSB at each tag."""

    def __init__(self, rate_hz: float, frequency_hz: float | None = None) -> None:
        super().__init__("SSB Extractor", rate_hz)
        self._extractor = Extractor(rate_hz, frequency_hz)
        self._backlog = _Backlog(self.window, rate_hz)

    def observe(self, tags: list[Tag]) -> list[Observation]:
        return self._extract(list(self._backlog.ready(pmts.split_sightings(tags)[0])))

    def flush(self) -> list[Observation]:
        return self._extract(self._backlog.rest())

    def _extract(self, sightings: list[Sighting]) -> list[Observation]:
        return [self._extractor.extract(self.window, each) for each in sightings]


class SsbReceiver(_SsbSender):
    """Stages 1 to 3 in one block. The parameters are those of `CfoSearch`."""

    def __init__(self, rate_hz: float, profile: str | Path | None = None, **search: Any) -> None:
        self._receiver = Receiver(_search_config(rate_hz, profile, **search))
        super().__init__("SSB Receiver", rate_hz)

    def observe(self, tags: list[Tag]) -> list[Observation]:
        return self._receiver.read(self.window)

    def flush(self) -> list[Observation]:
        return self._receiver.finish(self.window)
