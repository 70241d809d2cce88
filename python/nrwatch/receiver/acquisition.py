"""Stage 1: samples in, sightings out. Finds SSBs, and follows those that it has found.

The stream is taken in slices of one half-frame, counted from its first sample, so nothing depends
on how it was chunked.
"""

import math
from dataclasses import replace

from nrwatch.nr.numerology import HALF_FRAME_S, SSB_SYMBOLS
from nrwatch.receiver import snippet, sync
from nrwatch.receiver.channel import energy
from nrwatch.receiver.config import Expected, SearchConfig
from nrwatch.receiver.false_pss import lone_pss
from nrwatch.receiver.search import Candidate
from nrwatch.receiver.stand_ins import StandIns
from nrwatch.receiver.track import LONGEST_PERIOD, Fix, Track
from nrwatch.receiver.types import Sighting
from nrwatch.receiver.watch import Plan, Watch
from nrwatch.receiver.window import Readable

MAX_TRACKS = 128
_LOOKAHEAD_S = 1e-3
_OVERLAP_S = 10e-6  # each search starts this early, for an SSB right on a slice's edge
_EDGE_S = 1e-6  # how far an SSB may seem to overhang the stream, as its position is an estimate

# A new SSB needs evidence from its PSS, SSS and DM-RS: each is capped, because a strong SSB gives
# high scores of one kind at wrong frequencies. Noise passes about once in 10^15 tries.
_NEW_CAP = 24.0
_NEW_SCORE = 45.0
# A PSS does not tell which cell sent it, and may come alone: spoofed, or from an SSB that was cut
# short. So the SSS and DM-RS must name the cell by themselves: together they must match the PSS's
# score, within these limits. After a strong lone PSS, noise does that once in some millions.
_LEAST_IDENTITY, _SURE_IDENTITY = 25.0, 31.0
_UNREFINED = 0.74  # of these scores is enough at the search's rough time and frequency
# A tracked one has a few hundred places to be, not billions: noise passes once in 10^5 looks.
_TRACKED_PSS_CAP = 8.0
_TRACKED_SCORE = 28.0
_SURE_INDEX = 15.0
_SEARCH_AFTER = (1, 3, 8, 16)  # misses
_GONE_S = 3.0  # of absence, after which a beam is dropped if its carrier is still in sight
_LONGEST_SKIP_S = 2.0  # over a longer gap, the clock's drift may take an SSB out of reach


class Acquisition:
    """The CFO search and the tracker."""

    def __init__(self, config: SearchConfig) -> None:
        self._config = config
        self._watch = Watch(config)
        self._stand_ins = StandIns(config)
        self._tracks: list[Track] = []
        self._slice = round(HALF_FRAME_S * config.rate_hz)
        self._lookahead = round(_LOOKAHEAD_S * config.rate_hz)
        self._index = 0
        self._jumped_at = -math.inf
        self._false_pss: dict[float, float] = {}  # by SSB offset, until a sighting can carry it
        self._first = 0  # sample since the last gap
        self._first_index = 0
        self._mislaid: list[Expected] = []  # beams whose timing a gap has taken

    @property
    def _start(self) -> int:
        """The first sample of the next slice."""
        return self._first + (self._index - self._first_index) * self._slice

    def _reports(self, pci: int) -> bool:
        return self._config.pci in (None, pci)

    @property
    def _wanted(self) -> list[Track]:
        """The tracks that are reported. Only they ration the search, or end predicted windows."""
        if self._config.pci is None:
            return self._tracks
        return [track for track in self._tracks if self._reports(track.pci)]

    def resume(self, sample: int, lost_s: float | None) -> None:
        """Go on at `sample` after a gap, having called `finish` on the stream before it."""
        self._first, self._first_index, self._jumped_at = sample, self._index, -math.inf
        self._stand_ins = StandIns(self._config)
        if lost_s is not None and lost_s <= _LONGEST_SKIP_S:
            for track in self._tracks:
                track.skip(lost_s * self._config.rate_hz, sample)
            return
        self._watch.regain(self._index, self._wanted)
        self._mislaid += [
            Expected(t.offset_hz, t.scs_hz, t.pci, t.dmrs_index, t.period * HALF_FRAME_S)
            for t in self._wanted
            if t.period
        ]
        self._tracks = []

    def retune(self, sample: int, config: SearchConfig) -> None:
        """As `resume`, but start afresh with `config`, which has the same rate."""
        self._config, self._watch = config, Watch(config)
        self._tracks, self._mislaid, self._false_pss = [], [], {}
        self.resume(sample, None)

    @property
    def settled(self) -> int:
        """No sighting will come for a sample before this."""
        return max(self._start - self._lookahead // 10, 0)

    def advance(self, window: Readable) -> list[Sighting]:
        """Work through every slice that has arrived whole."""
        return self._run(window, window.end - self._lookahead - self._slice + 1)

    def finish(self, window: Readable) -> list[Sighting]:
        """Work through the rest, once the stream has ended."""
        return self._run(window, window.end)

    def _run(self, window: Readable, limit: int) -> list[Sighting]:
        sightings = []
        while (start := self._start) < limit:
            stop = min(start + self._slice, window.end)
            seen = self._follow(window, stop)
            if plan := self._watch.plan(self._index, self._wanted):
                seen += self._search(window, plan, start, stop)
            if self._config.expected or self._mislaid:
                seen += self._stand_in(window, start, stop)
            for sighting in sorted(seen, key=_order):
                if self._whole(sighting, window):
                    sightings.append(self._annotated(sighting))
            self._index += 1
        return sightings

    def _annotated(self, sighting: Sighting) -> Sighting:
        if not self._reports(sighting.pci):
            return replace(sighting, reported=False)
        power = self._false_pss.pop(sighting.ssb_offset_hz, None)
        return replace(sighting, false_pss_power=power) if power else sighting

    def _search(self, window: Readable, plan: Plan, start: int, stop: int) -> list[Sighting]:
        first = start - math.ceil(_OVERLAP_S * self._config.rate_hz)
        candidates = [
            candidate
            for searcher, bands in plan
            for candidate in searcher.search(window, first, stop, bands)
        ]
        seen = []
        for candidate in sorted(candidates, key=lambda c: -c.pss - c.sss):
            if candidate.sss and (sighting := self._acquire(window, candidate)):
                seen.append(sighting)
        if lone := lone_pss(window, self._config.rate_hz, candidates, self._tracks):
            self._false_pss.update([lone])
            self._watch.look_closer(self._index, 2 * LONGEST_PERIOD)
        return seen

    def _stand_in(self, window: Readable, start: int, stop: int) -> list[Sighting]:
        covered = {track.offset_hz for track in self._wanted}
        self._mislaid = [e for e in self._mislaid if e.ssb_offset_hz not in covered]
        beams = [e for e in (*self._config.expected, *self._mislaid) if self._reports(e.pci)]
        return self._stand_ins.cut(window, start, stop, beams, covered)

    def _whole(self, sighting: Sighting, window: Readable) -> bool:
        rate_hz = self._config.rate_hz
        length = SSB_SYMBOLS * snippet.SYMBOL / snippet.FFT_SIZE * rate_hz / sighting.scs_hz
        slack = _EDGE_S * rate_hz
        return self._first - slack <= sighting.sample <= window.end + slack - length

    def _measure(
        self, window: Readable, scs_hz: int, pci: int, sample: float, frequency_hz: float
    ) -> tuple[sync.Sync, float, float, float]:
        """Look at one place. Returns the scores, the sample and frequency that they suggest, and
        the window's power per sample."""
        rate_hz = self._config.rate_hz
        samples, scale = snippet.cut(window, rate_hz, scs_hz, sample, frequency_hz)
        found = sync.measure(samples, pci)
        power = energy(samples[snippet.SSB]) / (SSB_SYMBOLS * snippet.SYMBOL) * scale**2
        delay = found.delay * rate_hz / (scs_hz * snippet.FFT_SIZE)
        return found, sample + delay, frequency_hz + found.cfo * scs_hz, power

    def _follow(self, window: Readable, stop: int) -> list[Sighting]:
        seen = []
        for track in list(self._tracks):
            while track.due < stop:
                if sighting := self._look(window, track):
                    seen.append(sighting)
                if track not in self._tracks:
                    break
        return seen

    def _look(self, window: Readable, track: Track) -> Sighting | None:
        found, sample, frequency_hz, power = self._measure(
            window, track.scs_hz, track.pci, track.due, track.frequency_hz
        )
        index = _dmrs_index(found, [track.dmrs_index])
        gap = track.gap_to(sample)
        if (
            gap
            and min(found.pss, _TRACKED_PSS_CAP) + found.sss + found.dmrs[index] > _TRACKED_SCORE
        ):
            return self._hit(
                track, gap, Fix(sample, frequency_hz, index, 1 + found.pss + found.sss, power)
            )

        partly_there = found.pss > _NEW_CAP and not self._shares_pss(track)
        sighting = track.miss(math.inf if partly_there else power)
        heir = self._heir(track) if sighting else None
        if heir:
            heir.period = heir.period or track.period
            self._jumped_at = max(self._jumped_at, heir.born)
        # After a jump, a weak beam's old place holds only traffic. The search will find it again.
        if (sighting and track.sample < self._jumped_at) or track.abandoned:
            self._tracks.remove(track)
            return None
        if sighting and self._gone(track):
            self._tracks.remove(track)
            return None
        if sighting and track.misses in _SEARCH_AFTER and self._all_missing(track.offset_hz):
            self._watch.look_closer(self._index, track.period + 1)  # the stream may have jumped
        return sighting

    def _hit(self, track: Track, gap: int, fix: Fix) -> Sighting:
        # With four beams, indices that differ by 4 are one beam in the two halves of a frame.
        other_half = gap % 2 and abs(fix.dmrs_index - track.dmrs_index) == 4
        if fix.dmrs_index != track.dmrs_index and not other_half:
            # The stream has jumped by just the time between two beams.
            track.born = self._jumped_at = fix.sample - track.symbol
        return track.hit(gap, fix)

    def _shares_pss(self, track: Track) -> bool:
        """Whether another cell on the carrier sends the same PSS."""
        return any(
            other.offset_hz == track.offset_hz and other.pci != track.pci
            for other in self._tracks
            if other.pci % 3 == track.pci % 3
        )

    def _gone(self, track: Track) -> bool:
        """Whether a beam has long been absent from a carrier that another track still watches."""
        return track.absences * track.period * HALF_FRAME_S >= _GONE_S and any(
            other.offset_hz == track.offset_hz and other.period and not other.misses
            for other in (self._wanted if self._reports(track.pci) else self._tracks)
        )

    def _all_missing(self, offset_hz: float) -> bool:
        return all(t.misses or not t.period for t in self._tracks if t.offset_hz == offset_hz)

    def _heir(self, track: Track) -> Track | None:
        """The same beam, found at another time or frequency since this track last saw it."""
        return next(
            (
                other
                for other in self._tracks
                if other.born > track.sample
                and (other.pci, other.scs_hz, other.dmrs_index)
                == (track.pci, track.scs_hz, track.dmrs_index)
                and (other.offset_hz == track.offset_hz or self._all_missing(track.offset_hz))
            ),
            None,
        )

    def _owner(self, candidate: Candidate) -> tuple[Track, int] | None:
        for track in self._tracks:
            if (track.pci, track.scs_hz) == (candidate.pci, candidate.scs_hz):
                near = abs(track.frequency_hz - candidate.frequency_hz) < 60 * track.scs_hz
                gap = track.gap_to(candidate.sample)
                if near and gap is not None:
                    return track, gap
        return None

    def _acquire(self, window: Readable, candidate: Candidate) -> Sighting | None:
        owner = self._owner(candidate)
        if owner and owner[1] <= 0:
            return None
        scs_hz, pci = candidate.scs_hz, candidate.pci
        sample, frequency_hz = candidate.sample, candidate.frequency_hz
        for share in (_UNREFINED, 1.0):  # the second look is at the refined place
            found, sample, frequency_hz, power = self._measure(
                window, scs_hz, pci, sample, frequency_hz
            )
            scores = (found.pss, found.sss, max(found.dmrs))
            pss, *identity = (min(score, _NEW_CAP) for score in scores)
            needed = min(max(found.pss, _LEAST_IDENTITY), _SURE_IDENTITY)
            least = max(share * _NEW_SCORE - pss, share * needed)
            if sum(identity) < least or min(scores) < 1:
                return None
        likely = [e.ssb_index for e in self._config.expected if e.pci == pci]
        index = _dmrs_index(found, [owner[0].dmrs_index] if owner else likely)
        fix = Fix(sample, frequency_hz, index, found.pss + found.sss, power)

        if owner:
            track, gap = owner
            repeat = track.reported(gap)
            sighting = self._hit(track, gap, fix)
            return None if repeat else sighting
        if len(self._tracks) == MAX_TRACKS:
            self._tracks.remove(min(self._tracks, key=lambda t: t.sample))
        offset_hz = self._config.nominal_offset_hz(scs_hz, frequency_hz)
        for other in self._tracks:  # off the raster, noise must not give one carrier two names
            if other.scs_hz == scs_hz and abs(other.frequency_hz - frequency_hz) < scs_hz / 2:
                offset_hz = other.offset_hz
        self._tracks.append(Track(self._config.rate_hz, scs_hz, offset_hz, pci, fix))
        self._watch.look_closer(self._index)
        return self._tracks[-1].sighting()


def _dmrs_index(found: sync.Sync, likely: list[int]) -> int:
    """One of the `likely` indices, unless the DM-RS clearly says otherwise: it may be jammed."""
    sure = max(found.dmrs) > _SURE_INDEX
    return max(range(8) if sure or not likely else likely, key=found.dmrs.__getitem__)


def _order(sighting: Sighting) -> tuple[float, int]:
    return sighting.sample, sighting.pci
