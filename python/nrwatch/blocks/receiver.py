"""The receiver as three stage blocks, and as one."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gnuradio import gr

from nrwatch.blocks import pmts
from nrwatch.blocks.messages import Publisher
from nrwatch.blocks.streams import Inlet, StreamStage, Tag, stream_io
from nrwatch.detection.profile import load_profile
from nrwatch.errors import InputError
from nrwatch.receiver import Acquisition, SchmidlCox, SearchConfig
from nrwatch.receiver.continuity import Clock, Continuity, Gap, Mark
from nrwatch.receiver.health import is_alive
from nrwatch.receiver.observer import Observer
from nrwatch.receiver.preamble import PreambleFinder
from nrwatch.receiver.stream import Heard, StreamReceiver
from nrwatch.receiver.types import Observation, Samples, Sighting
from nrwatch.receiver.window import Readable, stretch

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
        self.ahead = READ_AHEAD_S * rate_hz
        self._waiting: deque[Sighting] = deque()

    def ready(self, arrivals: list[Sighting]) -> Iterator[Sighting]:
        self._waiting += arrivals
        while self._waiting and self._waiting[0].sample + self.ahead <= self._window.end:
            yield self._waiting.popleft()

    def rest(self) -> list[Sighting]:
        return list(self._waiting)


class CfoSearch(StreamStage):
    """Stage 1: tags each SSB that the PSS search (equation 16) finds or the tracker predicts.

    The beams of a site `profile` are tagged even before they are found. `search` holds the further
    fields of `SearchConfig`.
    """

    def __init__(self, rate_hz: float, profile: str | Path | None = None, **search: Any) -> None:
        self._config = _search_config(rate_hz, profile, **search)
        self._acquisition = Acquisition(self._config)
        self._continuity = Continuity(rate_hz, self._config.frequency_hz)
        self._first = 0  # sample since the last gap
        super().__init__("CFO Search", rate_hz)

    def push(self, samples: Samples, tags: list[Tag]) -> None:
        sightings = [each for mark in pmts.marks_in(tags) for each in self._heed(mark)]
        sightings += self._acquisition.advance(self._until(self.window.end))
        found = pmts.sighting_tags(sightings)
        # The last sample is always held, to carry the tags of what `finish` finds.
        settled = min(self._acquisition.settled, self.window.end - 1)
        self.outlet.write(samples, tags + found, settled)

    def finish(self) -> None:
        self.outlet.tag(pmts.sighting_tags(self._acquisition.finish(self._until(self.window.end))))

    def _until(self, end: int) -> Readable:
        return stretch(self.window, self._first, end)

    def _heed(self, mark: Mark) -> list[Sighting]:
        """If there is a gap at `mark`, the last sightings before it."""
        now, before_hz = self._continuity, self._continuity.frequency_hz
        now.hold_rate(mark, "CFO Search")
        gap, _ = now.follow(mark)
        if not gap and now.frequency_hz == before_hz:
            return []
        sightings = self._acquisition.finish(self._until(mark.sample))
        self._first = mark.sample
        if gap and now.frequency_hz == before_hz:
            self._acquisition.resume(mark.sample, gap.lost_s)
        else:
            config = self._config.retuned(now.frequency_hz, now.rate_hz)
            self._acquisition.retune(mark.sample, config)
        return sightings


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

    def __init__(self, name: str, continuity: Continuity) -> None:
        gr.hier_block2.__init__(self, name, stream_io(1), stream_io(0))
        self._continuity, rate_hz = continuity, continuity.rate_hz
        self._alive = False
        self._publisher = Publisher(name, SSB_PORT)
        self.message_port_register_hier_out(SSB_PORT)
        self.msg_connect(self._publisher, SSB_PORT, self, SSB_PORT)
        inlet = Inlet(name, rate_hz, self._push, self._finish, self._publisher.close)
        self.window = inlet.window
        self.connect(self, inlet)

    def observe(self, tags: list[Tag]) -> Sequence[Heard]:
        raise NotImplementedError

    def flush(self) -> Sequence[Heard]:
        raise NotImplementedError

    def _push(self, samples: Samples, tags: list[Tag]) -> None:
        self._alive = self._alive or is_alive(samples)
        self._send(self.observe(tags))

    def _finish(self) -> None:
        self._send(self.flush())

    def _send(self, heard: Sequence[Heard]) -> None:
        for item in heard:
            if isinstance(item, Observation) and self._publisher.has_strangers:
                self._publisher.publish(SSB_PORT, pmts.to_pdu(item))
            else:  # which spares making a PDU and reading it
                self._publisher.confide(item)
        end, now = self.window.end, self._continuity
        self._publisher.confide(pmts.Progress(end, now.rate_hz, now.time_s(end), self._alive))


class SsbExtractor(_SsbSender):
    """Stage 3: cuts out, decodes and measures the SSB at each tag."""

    def __init__(self, rate_hz: float, frequency_hz: float | None = None) -> None:
        super().__init__("SSB Extractor", Continuity(rate_hz, frequency_hz or None))
        self._news: list[Gap | Clock] = []  # which wait for the SSBs before them
        self._observer = Observer(SearchConfig(rate_hz, frequency_hz))
        self._backlog = _Backlog(self.window, rate_hz)

    def observe(self, tags: list[Tag]) -> list[Heard]:
        now = self._continuity
        for mark in pmts.marks_in(tags):
            now.hold_rate(mark, "SSB Extractor")
            before_hz = now.frequency_hz
            self._news += [each for each in now.follow(mark) if each]
            if now.frequency_hz != before_hz and not mark.sample:
                self._observer = Observer(SearchConfig(now.rate_hz, now.frequency_hz))
        sightings = list(self._backlog.ready(pmts.split_sightings(tags)[0]))
        return self._extract(sightings, now.time_s(self.window.end) - READ_AHEAD_S)

    def flush(self) -> list[Heard]:
        return self._extract(self._backlog.rest(), math.inf)

    def _extract(self, sightings: list[Sighting], until_s: float) -> list[Heard]:
        heard: list[Heard] = []
        while self._news and self._news[0].time_s <= until_s:
            news = self._news.pop(0)
            sample = (
                news.sample if isinstance(news, Gap) else news.time_s * self._continuity.rate_hz
            )
            before = [each for each in sightings if each.sample < sample]
            heard += [
                *self._observer.observe(self.window, before, sample - self._backlog.ahead),
                news,
            ]
            sightings = sightings[len(before) :]
            if isinstance(news, Gap) and news.cause == "retune":
                config = SearchConfig(self._continuity.rate_hz, news.frequency_hz)
                self._observer = Observer(config, first=news.sample)
            elif isinstance(news, Gap):
                self._observer.resume(news.sample)
        settled = self.window.end - self._backlog.ahead - 1
        return [*heard, *self._observer.observe(self.window, sightings, settled)]


class SsbReceiver(_SsbSender):
    """Stages 1 to 3 in one block. The parameters are those of `CfoSearch`."""

    def __init__(self, rate_hz: float, profile: str | Path | None = None, **search: Any) -> None:
        self._receiver = StreamReceiver(_search_config(rate_hz, profile, **search))
        super().__init__("SSB Receiver", self._receiver.continuity)

    def observe(self, tags: list[Tag]) -> list[Heard]:
        return self._receiver.read(self.window, pmts.marks_in(tags))

    def flush(self) -> list[Heard]:
        return self._receiver.finish(self.window)
