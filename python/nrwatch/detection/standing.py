"""Whether an SSB's residual is more than the site, its neighbours and the radio can explain."""

import math
from dataclasses import dataclass
from enum import IntEnum

from nrwatch.detection.baseline import Comparison
from nrwatch.detection.residual import SHAPES
from nrwatch.detection.traffic import MARGIN, Source, TrafficTest
from nrwatch.receiver.types import Observation

# An even rise of less than this cannot be told from a drifting noise floor, so it is scored but
# is not called jamming.
MIN_RISE = 10**0.15
RAISED_Z = 4.0
_CROWDED_RISE = 1.9  # a neighbour's SSB at the limit of detection is not always cancelled
_CLIPPED_RISE = 4.0  # under clipping, the floor may have moved unseen
_WARY_S = 5.0  # how long those two hold
_ODD_Z, _ODD_RISE = 8.0, 1.12
_FORGED = 200.0  # energy taken for the PSS, in elements' worth of noise
_FAINT_RISE, _TONE_Z = 1.75, 14.0
_OF_PSS = [SHAPES.index("pss_peak"), SHAPES.index("pss_gain")]
_UNSTEADY = 0.2  # a level that wanders this much shows a neighbour too weak to be tracked


class Standing(IntEnum):
    """What the physics says of an SSB, whatever its score."""

    USUAL = 0  # nothing beyond what the site, its neighbours or the radio can do
    UNSEEN = 1  # not found, and the window may just hold someone's traffic
    DOUBTFUL = 2  # raised, but that may well be a gain step or a neighbour
    LIKELY = 3  # probably jammed, but not surely enough to open an incident
    PLAIN = 4


_BY_SOURCE = {
    Source.TRAFFIC: Standing.USUAL,
    Source.PERHAPS_TRAFFIC: Standing.DOUBTFUL,
    Source.PERHAPS_OTHER: Standing.LIKELY,
    Source.OTHER: Standing.PLAIN,
}


@dataclass(frozen=True, slots=True)
class Company:
    """What else is on a beam's carrier. Powers are the recent peaks, per resource element."""

    strongest_power: float = 0.0  # of any beam
    neighbour_power: float = 0.0  # of any other cell that may be sending traffic just now


def is_faint(c: Comparison) -> bool:
    """Whether a neighbour's SSB, too weak to be found and subtracted, could leave as much."""
    tone = c.shape_z[SHAPES.index("subcarrier")] > _TONE_Z
    return c.ratio < _FAINT_RISE and not tone and c.residual.pss_excess * c.ratio < 4 * _FORGED


class Excuses:
    """The benign causes of a raised residual on one beam, but for gain."""

    def __init__(self) -> None:
        self._traffic = TrafficTest()
        self._crowded_s = self._clipped_s = -math.inf

    def note(self, o: Observation) -> None:
        """To be told of every SSB, during learning too."""
        if o.clipped:
            self._clipped_s = o.time_s
        if o.neighbours:
            self._crowded_s = o.time_s

    def stands_out(self, o: Observation, c: Comparison) -> bool:
        least = _CROWDED_RISE if o.time_s - self._crowded_s < _WARY_S else MIN_RISE
        if o.time_s - self._clipped_s < _WARY_S:
            least = _CLIPPED_RISE
        if c.ratio > least and c.level_z > RAISED_Z:
            return True
        # An odd shape counts only with some power behind it, in the residual or taken for the PSS.
        snr = c.signal_power / c.unit / c.expected
        forged = c.residual.pss_excess * c.ratio / max(_FORGED, snr)
        if forged > 1 and c.shape_z[_OF_PSS].max() > (_ODD_Z if forged < 20 else _ODD_Z * 2 / 3):
            return o.found
        raised = (c.ratio > _ODD_RISE and c.level_z > 3) or c.ratio > max(least, _FAINT_RISE)
        return o.found and raised and c.unevenness > _ODD_Z

    def standing(self, o: Observation, c: Comparison, company: Company) -> Standing:
        """Of an SSB that stands out."""
        usual = c.expected * c.unit
        # A stronger cell on top has the same residual, and judges it.
        if o.neighbour_power > 2 * max(o.signal_power, c.signal_power):
            return Standing.DOUBTFUL
        if c.ratio <= 1:
            return Standing.PLAIN
        known_power = max(
            company.neighbour_power,
            o.neighbour_power / MARGIN,
            5 * usual if c.wander > _UNSTEADY else 0.0,
            0.0 if o.mib else c.signal_power / 2,  # a PBCH that did not decode is still there
        )
        return _BY_SOURCE[self._traffic.source(o, c, known_power)]

    def stranger_share(self, o: Observation) -> float:
        """The power of a neighbour whose traffic this SSB has just shown, over our cell's."""
        return self._traffic.inferred_share if self._traffic.inferred_s == o.time_s else 0.0
