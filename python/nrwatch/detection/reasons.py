"""Names what raised an SSB that the filter lets off. It has no say in the verdict."""

from nrwatch.detection.baseline import Reading
from nrwatch.detection.events import Reason
from nrwatch.detection.history import BEFORE, LAST, LEVEL, SIGNAL, History
from nrwatch.detection.measurements import TRACKED
from nrwatch.detection.scorers import Shape

_RAISED = 4.0  # standard deviations
_OWN_DISTORTION_DB = 20.0  # a base station keeps its own further below its signal than this
_FLOOR = TRACKED.index("floor")
_FLAT_ODDS = 10.0  # of noise alone against another benign cause


def benign_cause(reading: Reading, shape: Shape, history: History) -> Reason | None:
    """The likeliest benign cause of a residual that is raised, or has the shape of one."""
    o, c = reading.observation, reading.comparison
    assert c
    traffic, impulse, flat = shape.likelihoods[:3] * (1, 1, _FLAT_ODDS)
    if max(traffic, impulse) > flat:
        return "traffic" if traffic > impulse else "impulse"
    if c.level_z < _RAISED:
        return None
    signal, level, floor = (history.means[LAST] - history.means[BEFORE])[[SIGNAL, LEVEL, _FLOOR]]
    others = o.cochannel.power or (o.carrier and o.carrier.unaligned_power)
    if o.clipped:
        return "distortion"
    if floor < level / 2:  # it repeats in the prefixes
        return "traffic" if others or o.snr_db < _OWN_DISTORTION_DB else "distortion"
    return "gain" if signal > level / 2 else "traffic" if others else "distortion"
