"""A site profile from a recording of clean air, and the reasons to refuse one."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from nrwatch.detection.baseline import BeamKey, beam_key
from nrwatch.detection.detector import Detector, DetectorConfig
from nrwatch.detection.events import Event, Incident, Verdict
from nrwatch.detection.profile import Profile
from nrwatch.detection.residual import decibels, near_dc
from nrwatch.errors import InputError
from nrwatch.models.recurrent import LAGS, Belief, Doubles
from nrwatch.receiver import Observation, SearchConfig
from nrwatch.receiver.snippet import CARRIERS

MIN_SSBS = 20  # of a beam: 0.4 s at the usual period
MIN_SINR_DB = 3.0
_GATED_SINR_DB = 17.0  # noise on the SSBs alone that leaves less is not put down to far cells
_STRONGEST_SPURS_DB = 10.0  # over one element of the cell; the detector allows a radio more


@dataclass(frozen=True)
class Calibration:
    """`doubts` says why the recording looks jammed. Use the profile only if there are none."""

    profile: Profile
    doubts: tuple[str, ...]


@dataclass(slots=True)
class _Tally:
    """Sums over one beam's SSBs. Powers are of those that decoded."""

    count: int = 0
    found: int = 0
    decoded: int = 0
    unsure: int = 0
    signal: float = 0.0
    noise: float = 0.0
    floor: float = 0.0  # in the rest of the carrier
    tones: float = 0.0  # away from DC

    def add(self, o: Observation) -> None:
        self.count += 1
        self.found += o.found
        if o.found and o.mib:
            self.decoded += 1
            self.signal += o.signal_power
            self.noise += o.noise_power - o.neighbour_power - o.tone_power
            self.floor += o.carrier.floor_power if o.carrier else o.noise_power
            if o.tone_power:
                powers = abs(o.residual[:, ~near_dc(o)].astype(complex)) ** 2
                self.tones += min(o.tone_power, float(powers.mean())) * len(CARRIERS)

    def weakness(self) -> str | None:
        """Why this beam is too poor to be a site's best, if it is."""
        if 2 * self.decoded < self.count:
            return f"only {self.decoded} of its {self.count} SSBs were found and decoded"
        if decibels(self.signal / (self.noise or 1e-300)) < MIN_SINR_DB:
            return f"its SINR is only {decibels(self.signal / self.noise):.1f} dB"
        if self.noise > 2 * self.floor and decibels(self.signal / self.noise) < _GATED_SINR_DB:
            return "noise is gated onto the SSBs"
        if 3 * self.unsure > self.count:
            return f"{self.unsure} of its {self.count} SSBs are not clear"
        if decibels((self.tones - len(CARRIERS) * self.noise) / self.signal) > _STRONGEST_SPURS_DB:
            return "its SSBs hold a tone away from DC"
        return None


def complaint(doubts: Iterable[str]) -> str:
    return f"the recording looks jammed: {'; '.join(doubts)}"


def _all_clean(inputs: Doubles, regressors: Doubles) -> Belief:
    return Belief([-math.inf] * LAGS, -math.inf, np.zeros(2))


def calibrate(
    batches: Iterable[list[Observation]],
    search: SearchConfig,
    duration_s: float,
    force: bool = False,
) -> Calibration:
    """Learn from all that a receiver saw in `duration_s`. Raises InputError if it is too little.

    With `force`, the SSBs that look jammed are learnt from too.
    """
    detector = Detector(DetectorConfig(learning_s=min(1.0, duration_s / 2)))
    learner = Detector(network=lambda: _all_clean) if force else detector
    tallies: dict[BeamKey, _Tally] = defaultdict(_Tally)
    incidents: list[Incident] = []

    def note(events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Incident):
                incidents.append(event)
            elif isinstance(event, Verdict):
                tallies[beam_key(event.observation)].unsure += event.verdict == "unsure"

    for batch in batches:
        for observation in batch:
            tallies[beam_key(observation)].add(observation)
        note(detector.push(batch))
        if force:
            learner.push(batch)
    note(detector.flush(duration_s))

    if not tallies:
        raise InputError(f"no NR cell found, or it is jammed. Searched: {search.describe()}")
    key, best = max(tallies.items(), key=lambda item: (item[1].signal, item[1].found))
    doubts = [
        f"an incident ({i.kind}) from {i.start_s:.2f} to {i.end_s:.2f} s" for i in incidents[:1]
    ]
    if weakness := best.weakness():
        doubts.append(f"on PCI {key[2]}, beam {key[3]}, {weakness}")
    profile = learner.profile(search.rate_hz, search.frequency_hz, least_ssbs=0)
    learnt = profile.beams if profile else {}
    beams = {key: each for key, each in learnt.items() if tallies[key].found >= MIN_SSBS}
    if not (profile and beams):
        if best.count >= MIN_SSBS and doubts:
            raise InputError(complaint(doubts))
        raise InputError(
            f"the recording is too short: its best beam is found {best.found} times, and "
            f"a profile needs {MIN_SSBS}. Record 2 s or more"
        )
    return Calibration(replace(profile, beams=beams), tuple(doubts))
