"""A site profile from a recording of clean air, and the reasons to refuse one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from nrwatch.detection.detector import Detector, DetectorConfig
from nrwatch.detection.events import Event, Incident
from nrwatch.detection.evidence import BeamKey, beam_key
from nrwatch.detection.profile import Profile
from nrwatch.detection.screening import Screen
from nrwatch.errors import InputError
from nrwatch.receiver import Observation, SearchConfig

MIN_SSBS = 20  # of a beam: 0.4 s at the usual period


@dataclass(frozen=True)
class Calibration:
    """`doubts` says why the recording looks jammed. Use the profile only if there are none."""

    profile: Profile
    doubts: tuple[str, ...]


def calibrate(
    batches: Iterable[list[Observation]], search: SearchConfig, duration_s: float
) -> Calibration:
    """Learn from all that a receiver saw in `duration_s`. Raises InputError if it is too little."""
    detector = Detector(DetectorConfig(learning_s=min(1.0, duration_s / 2)))
    screens: dict[BeamKey, Screen] = defaultdict(Screen)
    incidents: list[Incident] = []

    def note(events: list[Event]) -> None:
        incidents.extend(event for event in events if isinstance(event, Incident))

    for batch in batches:
        for observation in batch:
            screens[beam_key(observation)].add(observation)
        note(detector.push(batch))
    note(detector.flush(duration_s))

    if not screens:
        raise InputError(f"no NR cell found, or it is jammed. Searched: {search.describe()}")
    best = max(screens, key=lambda key: (screens[key].signal, screens[key].found))
    doubts = [
        f"an incident ({i.kind}) from {i.start_s:.2f} to {i.end_s:.2f} s" for i in incidents[:1]
    ]
    doubts += _screen(screens)
    baselines = {
        # The fade in which the recording ended says nothing of the one in which the next begins.
        key: replace(baseline, fading=replace(baseline.fading, last_db=baseline.fading.mean_db))
        for key, baseline in detector.baselines.items()
        if screens[key].found >= MIN_SSBS and screens[key].period_s
    }
    if not baselines:
        if screens[best].count >= MIN_SSBS and doubts:
            raise InputError(f"the recording looks jammed: {'; '.join(doubts)}")
        raise InputError(
            f"the recording is too short: its best beam is found {screens[best].found} times, and "
            f"a profile needs {MIN_SSBS}. Record 2 s or more"
        )
    periods_s = {key: screens[key].period_s for key in baselines}
    profile = Profile(search.rate_hz, search.frequency_hz, baselines, periods_s)
    return Calibration(profile, tuple(doubts))


def _screen(screens: dict[BeamKey, Screen]) -> list[str]:
    """Judges each carrier by its strongest beam, since the others lie under that one's leavings."""
    ranked = sorted(screens, key=lambda key: (screens[key].signal, screens[key].found))
    strongest = {key[:2]: key for key in ranked}
    doubts = []
    for key in strongest.values():
        screen = screens[key]
        reasons = [screen.weakness() if key == ranked[-1] else None]
        # A cell whose SSBs fall elsewhere has its data on ours, at times 3 dB above its mean.
        traffic = max(
            2 * other.signal / max(other.decoded, 1)
            if place[:2] == key[:2] and place[2] not in {key[2], *screen.neighbours}
            else 0.0
            for place, other in screens.items()
        )
        reasons += [screen.level_change(traffic), screen.shape(traffic)]
        if any(reasons):
            doubts.append(f"on PCI {key[2]}, beam {key[3]}, {', and '.join(filter(None, reasons))}")
    return doubts
