"""A scene through the receiver and the default detector, and its incidents against the truth."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

from nrwatch.detection import Detector, DetectorConfig, Event, Incident
from nrwatch.evaluation.settings import Record, Settings
from nrwatch.receiver import SearchConfig
from nrwatch.sim import Scene, Simulation
from nrwatch.training.observe import Step, hear

START_LIMIT_S, END_LIMIT_S = 0.1, 0.25


def decide(settings: Settings, steps: Iterable[Step]) -> Iterator[Event]:
    """What the default detector makes of the steps of `hear`, fresh or stored."""
    detector, now_s = Detector(DetectorConfig(model=settings.model)), 0.0
    for heard, now_s in steps:
        yield from detector.push(heard, now_s)
    yield from detector.flush(now_s)


def watch(
    settings: Settings, scene: Scene, duration_s: float, search: SearchConfig | None = None
) -> Iterator[Event]:
    return decide(settings, hear(Simulation(scene), duration_s, search))


def match(spans: Sequence[tuple[float, float]], incidents: Sequence[Incident]) -> list[Record]:
    """What was reported of each (start_s, end_s) of jamming. The spans are in order of time.

    An incident that overlaps no span counts against the nearest, and one that runs through
    several counts for none. The errors are None unless there is exactly one incident.
    """
    reported: list[list[Incident]] = [[] for _ in spans]
    unfit = set()
    for incident in incidents:
        gaps_s = [max(start - incident.end_s, incident.start_s - end) for start, end in spans]
        touched = [index for index, gap_s in enumerate(gaps_s) if gap_s < 0]
        for index in touched or [gaps_s.index(min(gaps_s))]:
            reported[index].append(incident)
            if len(touched) != 1:
                unfit.add(index)
    matches = []
    for index, ((start_s, end_s), found) in enumerate(zip(spans, reported, strict=True)):
        one = len(found) == 1 and index not in unfit
        matches.append(
            {
                "exactly_one": one,
                "start_error_s": found[0].start_s - start_s if one else None,
                "end_error_s": found[0].end_s - end_s if one else None,
                "incidents": [asdict(incident) for incident in found],
            }
        )
    return matches
