"""One page for many sensors: events that they shared, who heard them best, and who is silent."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import groupby

import numpy as np

from nrwatch.report.chart import Span
from nrwatch.report.finding import Finding
from nrwatch.report.html import count, duration, utc, write_page
from nrwatch.report.sites import Logs, Site, gather, strength
from nrwatch.report.track import Hit, Stretch

MOST_EVENTS = 200  # shown one by one; the finding counts them all

_MISSED_BEATS = 3
_LEAST_SILENCE_S = 30.0  # logs are not all collected in the same instant
_COLUMNS = 400
_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400)
_STATES = {name: name.capitalize() for name in ("clear", "unsure", "jammed", "learning")}
_STATES["no_input"] = "No input"


@dataclass(frozen=True, slots=True)
class Event:
    """Incidents linked by overlap in time. `hits` has each site's strongest, strongest first."""

    number: int
    start_s: float
    end_s: float
    closed: bool
    hits: list[tuple[str, Hit]]


class Fleet:
    """All times are POSIX seconds. Silence is judged at `latest_s`, the newest live record."""

    def __init__(self, logs: Logs, gains_db: Mapping[str, float], now_s: float) -> None:
        self.logs, self.gains_db, self.now_s = logs, gains_db, now_s
        everyone = gather(logs.tracks, gains_db)
        self.sites = [site for site in everyone if site.last.dated]
        self.undated = [site for site in everyone if not site.last.dated]
        self.live = [site for site in self.sites if site.last.live]
        self.start_s = min((site.layers["heard"][0][0] for site in self.sites), default=0.0)
        self.end_s = max([self.start_s + 1e-3, *(site.last.heard[1] for site in self.sites)])
        # One clock that runs ahead must not make all the others silent.
        self.latest_s = min(max((site.last.heard[1] for site in self.live), default=0.0), now_s)
        self.silent = [site for site in self.live if self.state(site) in ("Silent", "Stopped")]
        self.events = _events(self.sites)
        jammed = (site for site in everyone if site.hits)
        self.ranking = sorted(jammed, key=lambda site: -strength(site.strongest))

    def state(self, site: Site) -> str:
        if not site.last.live:
            return "Recording"
        if site.last.stopped:
            return "Stopped"
        if self.latest_s - site.last.heard[1] > _patience_s(site):
            return "Silent"
        return _STATES.get(site.last.state, "No SSB")

    def finding(self) -> Finding:
        everyone = self.sites + self.undated
        names = {site.name for site in everyone}
        caveats = tuple(self._caveats())
        silent = f", and {count(len(self.silent), 'sensor')} went silent" if self.silent else ""
        if self.ranking:
            loose = sum(len(site.hits) for site in self.undated)
            parts = [count(len(self.events), "event")] if self.events else []
            parts += [f"{count(loose, 'incident')} without UTC"] if loose else []
            where = f"{len({site.name for site in self.ranking})} of {count(len(names), 'site')}"
            sentence = f"Jamming was detected at {where}, in {' and '.join(parts)}{silent}."
            return Finding("jammed", sentence, caveats)
        if not (watching := {site.name for site in everyone if site.watched_s}):
            return Finding(
                "blind", "Nothing can be said about jamming: no SSB was judged.", caveats
            )
        if doubted := {site.name for site in everyone if site.doubtful}:
            where = f"{len(doubted)} of {count(len(names), 'site')}"
            sentence = f"There was no incident, but jamming cannot be ruled out at {where}{silent}."
            return Finding("unsure", sentence, caveats)
        sentence = f"No jamming was detected in the time watched at {count(len(watching), 'site')}"
        sentence += "" if watching == names else f" of {len(names)}"
        return Finding("partial" if caveats else "clear", f"{sentence}{silent}.", caveats)

    def spans(self, site: Site) -> dict[str, list[Span]]:
        """In percent of the axis. A column is clear only if nine tenths of it were watched."""
        edges = np.linspace(0, self.end_s - self.start_s, _COLUMNS + 1)
        share = {key: _shares(each, self.start_s, edges) for key, each in site.layers.items()}
        states = np.select(
            [
                share["unsure"] > 0.1,
                share["watched"] - share["blind"] >= 0.9,
                share["learning"] >= 0.5,
                share["heard"] > 0,
            ],
            ["unsure", "watched", "learning", "unwatched"],
            "silent",
        ).astype(object)
        for start_s, end_s in site.layers["jammed"]:
            first, last = np.searchsorted(edges[1:-1], np.array([start_s, end_s]) - self.start_s)
            states[first : last + 1] = "jammed"
        spans: dict[str, list[Span]] = {key: [] for key in (*site.layers, "unwatched", "silent")}
        left = 0.0
        for state, columns in groupby(states):
            width = 100 * len(list(columns)) / _COLUMNS
            spans[state].append((left, width))
            left += width
        return spans

    def ticks(self) -> list[tuple[float, str]]:
        length_s = self.end_s - self.start_s
        days_s = 86400 * math.ceil(length_s / 5 / 86400)
        step_s = next((each for each in _STEPS_S if length_s <= 5 * each), days_s)
        form = "%H:%M:%S" if step_s < 60 else "%H:%M" if step_s < 86400 else "%d %b"
        times = range(math.ceil(self.start_s / step_s) * step_s, math.ceil(self.end_s), step_s)
        places = ((100 * (each - self.start_s) / length_s, each) for each in times)
        return [(left, f"{moment(each):{form}}") for left, each in places if left < 95]

    def write(self, path: str | os.PathLike[str]) -> None:
        widest = sorted(self.events, key=lambda event: (-len(event.hits), -event.start_s))
        shown = sorted(widest[:MOST_EVENTS], key=lambda event: event.number)
        context = {"fleet": self, "finding": self.finding(), "events": shown, "moment": moment}
        write_page(path, "fleet.html", written=moment(self.now_s), **context)

    def _caveats(self) -> list[str]:
        def covered(site: Site) -> bool:
            heard_s = sum(end - start for start, end in site.layers["heard"])
            whole_s = self.latest_s - self.start_s if site.last.live else heard_s
            return site.watched_s >= 0.9 * whole_s and not site.layers["blind"]

        counted = [
            (len(self.silent), "sensor", "Nothing is known past the last record of {}."),
            (
                sum(self.state(site) in ("No input", "No SSB", "Learning") for site in self.live),
                "sensor",
                "At the last heartbeat, {} judged no SSB.",
            ),
            (
                sum(self.state(site) == "Unsure" for site in self.live),
                "sensor",
                "At the last heartbeat, most SSBs of {} were unsure.",
            ),
            (
                sum(site.doubtful for site in self.sites + self.undated),
                "site",
                "At {}, many SSBs were unsure: raised, and not explained.",
            ),
            (
                sum(not covered(site) for site in self.sites),
                "site",
                "At {}, under 90% of the time was watched, or there was an outage or a gap.",
            ),
            (
                sum(not (track.live or track.stopped) for track in self.logs.tracks),
                "run",
                "The logs hold no end for {} on recordings.",
            ),
            (len(self.undated), "site", "The logs of {} give no UTC, and are listed apart."),
            (
                sum(site.last.heard[1] > self.now_s + _patience_s(site) for site in self.live),
                "sensor",
                "The clock of {} is ahead of this computer's.",
            ),
            (len(self.logs.unreadable), "file", "{} could not be read."),
            (self.logs.damaged.total(), "line", "{} could not be read, and may hide an incident."),
        ]
        caveats = [text.format(count(number, noun)) for number, noun, text in counted if number]
        age_s = self.now_s - self.latest_s
        if self.live and age_s > max(map(_patience_s, self.live)):
            caveats.append(
                f"Every log ends by {utc(moment(self.latest_s))}, {duration(age_s)} before this "
                "page was written. Nothing is known since."
            )
        return caveats


def moment(posix_s: float) -> datetime:
    return datetime.fromtimestamp(posix_s, timezone.utc)


def _patience_s(site: Site) -> float:
    return max(_MISSED_BEATS * site.last.beat_s, _LEAST_SILENCE_S)


def _shares(stretches: Sequence[Stretch], origin_s: float, edges: np.ndarray) -> np.ndarray:
    """The part of each column that sorted, separate stretches cover."""
    if not stretches:
        return np.zeros(len(edges) - 1)
    bounds = np.array(stretches) - origin_s
    lengths = bounds[:, 1] - bounds[:, 0]
    sums = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    return np.asarray(np.diff(np.interp(edges, bounds.ravel(), sums.ravel())) / edges[1])


def _events(sites: Sequence[Site]) -> list[Event]:
    groups: list[list[tuple[str, Hit]]] = []
    end_s = -math.inf
    hits = ((site.name, hit) for site in sites for hit in site.hits)
    for name, hit in sorted(hits, key=lambda each: each[1].start_s):
        if hit.start_s > end_s:
            groups.append([])
        groups[-1].append((name, hit))
        end_s = max(end_s, hit.end_s)
    events = []
    for number, group in enumerate(groups, start=1):
        best = dict(sorted(group, key=lambda each: strength(each[1])))
        ranked = sorted(best.items(), key=lambda each: -strength(each[1]))
        end_s, closed = max(hit.end_s for _, hit in group), all(hit.whole for _, hit in group)
        events.append(Event(number, group[0][1].start_s, end_s, closed, ranked))
    return events
