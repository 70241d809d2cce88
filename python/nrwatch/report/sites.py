"""Many logs, gathered into sites."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nrwatch.errors import InputError
from nrwatch.report.log import DAMAGED, RUN_TYPES, checked, read_log
from nrwatch.report.track import Hit, Stretch, Track, Tracker

_LOG_NAMES = ("*.jsonl*", "*.log", "*.log.*", "*.log-*")
_SEAM_S = 1.0  # between the parts of an incident that a rotation cut


@dataclass(frozen=True, slots=True)
class Site:
    """A sensor's dated runs, or its undated ones, whose times then mean nothing together."""

    name: str
    last: Track
    layers: dict[str, list[Stretch]]  # those of a Track, and "heard" and "jammed"
    hits: list[Hit]
    watched_s: float
    doubtful: bool  # whether any of its runs is

    @property
    def strongest(self) -> Hit:
        return max(self.hits, key=strength)


@dataclass(slots=True)
class Logs:
    tracks: list[Track] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # a line for each, with its path
    damaged: Counter[str] = field(default_factory=Counter)  # lines, by path


def strength(hit: Hit) -> float:
    return float("-inf") if hit.power_db is None else hit.power_db


def list_logs(paths: Iterable[Path]) -> list[Path]:
    """Each file once. A folder with no log stands for itself, and so is told as unreadable."""
    files: dict[Path, Path] = {}
    for path in paths:
        inside = (each for name in _LOG_NAMES for each in path.rglob(name) if not each.is_dir())
        for file in (sorted(inside) if path.is_dir() else []) or [path]:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def read_logs(files: Iterable[Path]) -> Logs:
    logs = Logs()
    for file in files:
        try:
            one = _read(file)
        except InputError as error:
            logs.unreadable.append(_named(file, error))
        else:
            logs.tracks += one.tracks
            logs.unreadable += one.unreadable
            logs.damaged.update(one.damaged)
    return logs


def gather(tracks: Iterable[Track], gains_db: Mapping[str, float]) -> list[Site]:
    """`gains_db` is by name, and is taken off that sensor's powers."""
    groups: dict[tuple[str, bool], list[Track]] = defaultdict(list)
    for track in tracks:
        groups[track.name, track.dated].append(track)
    return [_site(group, gains_db.get(key[0], 0.0)) for key, group in sorted(groups.items())]


def union(stretches: Iterable[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for start_s, end_s in sorted(stretches):
        if joined and start_s <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_s)
        else:
            joined.append((start_s, end_s))
    return joined


def _named(path: object, cause: object) -> str:
    return f"{path}: {str(cause).removeprefix(f'{path}: ')}"


def _read(file: Path) -> Logs:
    if file.is_dir():
        raise InputError(f"holds no file named {' or '.join(_LOG_NAMES)}")
    tracks, failed, damaged = [], [], 0
    trackers: dict[str | None, Tracker] = {}  # by source, whose records may be interleaved
    for number, record in enumerate(read_log(file), start=1):
        damaged += record["type"] == DAMAGED
        if record["type"] == "error":  # a batch could not read this recording
            failed.append(_named(record.get("source", file), record.get("message")))
        if record["type"] not in (*RUN_TYPES, "summary", "stop") or record.get("test"):
            continue
        with checked(record, number):
            # Outside a batch, only the summary names its source. That one also holds `run`.
            batched = record.get("source") is not None and "run" not in record
            source = str(record["source"]) if batched else None
            tracker = trackers.get(source)
            if tracker is None or tracker.run.ends_before(record):
                tracks += [tracker.finish()] if tracker else []
                tracker = trackers[source] = Tracker(source, str(file))
            tracker.add(record)
    with checked(record, number):
        tracks += [tracker.finish() for tracker in trackers.values()]
    return Logs(tracks, failed, +Counter({str(file): damaged}))


def _site(tracks: Sequence[Track], gain_db: float) -> Site:
    hits = [
        hit if hit.power_db is None else replace(hit, power_db=hit.power_db - gain_db)
        for hit in _mend(hit for track in tracks for hit in track.hits)
    ]
    layers = {
        key: union(s for each in tracks for s in each.layers[key]) for key in tracks[0].layers
    }
    layers["heard"] = union(track.heard for track in tracks)
    layers["jammed"] = union((hit.start_s, hit.end_s) for hit in hits)
    apart = [stretch for track in tracks for stretch in track.layers["watched"]]
    watched_s = sum(end - start for start, end in (layers["watched"] if tracks[0].dated else apart))
    last = max(tracks, key=lambda track: (track.heard[1], track.stopped))
    return Site(last.name, last, layers, hits, watched_s, any(each.doubtful for each in tracks))


def _mend(hits: Iterable[Hit]) -> list[Hit]:
    """An incident counts once, though a rotation cut it or two files hold it."""
    whole: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.run, hit.start_s)):
        last = whole[-1] if whole and whole[-1].run == hit.run else None
        if last and hit.start_s < last.end_s + (0.0 if last.closed else _SEAM_S):
            best = max(last, hit, key=lambda each: (each.closed, strength(each)))
            other = hit if best is last else last
            if not best.closed:
                best = replace(best, start_s=last.start_s, end_s=max(last.end_s, hit.end_s))
            whole[-1] = replace(best, power_db=other.power_db) if best.power_db is None else best
        else:
            whole.append(hit)
    return whole
