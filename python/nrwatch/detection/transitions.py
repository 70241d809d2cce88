"""The filter's prediction: what the gain and a jammer may have done in one period, at what cost.

A cost is minus the natural logarithm of a probability. Gains and levels are natural logarithms of
power, so 0.23 is 1 dB. docs/filter.md lists the costs with their reasons.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.causes import Measured

Doubles = NDArray[np.float64]

PERIOD_S = 0.02
ONSET_COST = 12.0  # a jammer comes on
END_COST = 3.0
SUSPECT = 3 - ONSET_COST  # log odds of an episode; clean air often reaches this for a moment
_RETURN_COST = 6.0  # a jammer comes back that was on a moment ago
_STEP_COST = 6.0  # the gain steps by 3 dB or more, or by any amount where it has changed before
_SMALL_STEP_COST = 21.0  # by less than `_SMALL_STEP`, at a site whose gain has been steady
_BLIND_STEP_COST = 13.0  # just while no cell is there to show it
_AGC_STEP_COST = 3.0
_HIDDEN_STEPS = 2.0  # less for a step under a jammer, which had many periods in which to go unseen
_GRADUAL_COST = 15.0  # a barrage creeps up, where the gain is known to change
_UNDER_AGC_COST = 0.7  # a barrage goes on, where a fade would look the same
_FALL_COST = 8.0  # the noise alone falls, by little or from what may have been traffic
_SMALL_STEP = 0.53
_JUMP = 0.85  # more than one step of a gain control, and less than noise 3 dB over the floor
_LARGEST_STEP = 6.0  # beyond which a step costs more and more
# The gain is steady, ramps or is under automatic control. For each: its deviation in one period,
# the cost of staying, and the costs of going from it to each.
_GAIN_STD = np.array([0.004, 0.022, 0.25])
_STAY_COST = np.array([0.0, 0.1, 0.7])
_CHANGE_COST = np.array([[0.0, 9.0, 20.0], [3.0, 0.0, 13.0], [4.0, 3.0, 0.0]])
_SHORTEST_S = 0.15  # of noise that is known only by its end
_EARLIEST_S = 0.8  # before its first hit, that bursts in the downlink can date a jammer

_HYPOTHESIS = np.dtype(
    [
        ("weight", "f8"),  # logarithm, 0 for the best
        ("gain", "f8"),  # since the filter began
        ("floor", "f8"),  # the same for the noise, which has the gain in it
        ("var", "f8"),  # of both
        ("regime", "i8"),  # of the gain
        ("jammed", "?"),
        ("style", "f8", 3),  # the chances of a steady, a shaped and an intermittent jammer
        ("before", "f8"),  # the gain when the jammer came on
        ("start", "f8"),  # s, of the latest episode of jamming, or NaN
        ("end", "f8"),  # s, of its last SSB
        ("since", "f8"),  # s, from when the noise may have been a jammer's
    ]
)
# The gain's moves: into each regime, then a step to where the residual, the carrier's floor or the
# cell would have it, a step along with a steady jammer, and a fall of the noise alone.
_REGIMES, _TO_RESIDUAL, _TO_FLOOR, _TO_CELL, _WITH_JAMMER, _FALL, _MOVES = 3, 3, 4, 5, 6, 7, 8


@dataclass(slots=True)
class Past:
    """What all hypotheses share: the last period, and what the site has been seen to do."""

    start_s: float
    age: int = 0  # periods since the baselines were learnt, or 0 if they are being learnt now
    periods: int = 0
    last_s: float = -math.inf
    gain: float = 0.0  # those at which the baselines are
    floor: float = 0.0
    level: float = 1.0  # the quietest residual and the carrier's floor, over the baselines' noise
    floor_level: float = 1.0
    proven: float = 0.0  # the share of that noise which can be no traffic
    agc: bool = False  # whether the gain is known to move all the time
    stepped: bool = False  # whether it has ever changed by 2 dB
    reported: bool = False  # whether an incident is open
    bursty: float = 0.0  # the share of the time in which the downlink has had interference bursts
    bursts_s: float = math.inf  # since when it has had unusual ones
    _restless: float = 0.0  # the share of the time in which the gain has been moving
    _small_steps: int = 0
    _settled_gain: float = 0.0  # in the last period above suspicion, and averaged over those
    _mean_gain: float = 0.0

    def note(self, time_s: float, ssb: Measured, floor_change: float) -> None:
        """End a period, in which the baselines' noise floor changed by this logarithm."""
        change = math.exp(-floor_change)
        self.periods += 1
        self.last_s, self.level = time_s, ssb.level * change
        self.floor_level = max(ssb.floor * change, 1e-9)
        self.proven = min(self.proven * change, 1.0)
        proven = min(ssb.proven_floor / (ssb.noise + ssb.own) * change, 1.0)
        self.proven += (proven - self.proven) / min(self.periods, 10)

    def note_habits(self, gain: float, regime: int, bursts: bool) -> None:
        """Learn from the best hypothesis of a period that is above suspicion."""
        self._restless += (regime - self._restless) / 150
        step, self._settled_gain = abs(gain - self._settled_gain), gain
        self._small_steps += 0.18 < step < _JUMP and regime == 0
        self.agc |= self._restless > 0.6 or self._small_steps > 3
        self.bursty += (bursts - self.bursty) / min(self.periods, 250)
        self._mean_gain += (gain - self._mean_gain) / 10
        self.stepped |= abs(self._mean_gain) > 0.45


def first_hypotheses(start_s: float) -> np.ndarray:
    """One for each regime of the gain, with no jammer."""
    nan = math.nan
    rows = [(-n, 0, 0, 0.1**2, n, False, 1 / 3, 0, nan, nan, start_s) for n in range(_REGIMES)]
    return np.array(rows, _HYPOTHESIS)


def branch(
    old: np.ndarray, past: Past, time_s: float, ssb: Measured, cell: tuple[Doubles, Doubles] | None
) -> np.ndarray:
    """(2, moves, hypotheses): each move of the gain, with the jammer as it was and switched.

    `cell` is, for each hypothesis, the step in gain that the strongest cell shows and its variance.
    """
    h = np.empty((2, _MOVES, len(old)), _HYPOTHESIS)
    h[:] = old
    h["jammed"][1] = ~old["jammed"]
    costs = np.zeros(h.shape)
    _drift(h, costs, old, past)
    steps = _step(h, costs, old, past, ssb, cell)
    rises = steps[:_FALL] > 0.2
    rises[:_REGIMES] = np.arange(_REGIMES)[:, None] > old["regime"]
    h["since"][:, :_FALL] = np.where(rises, time_s, old["since"])
    _fall(h, costs, old, past, time_s, steps[_TO_RESIDUAL])
    _switch(h, costs, old, past, time_s, ssb)
    h["weight"] -= costs
    return h


def _drift(h: np.ndarray, costs: Doubles, old: np.ndarray, past: Past) -> None:
    """The moves into each regime. Under a jammer the noise is hidden, so the regime is held."""
    regimes = np.arange(_REGIMES)[:, None]
    familiar = 0.3 if past.agc else 0.7 if past.stepped else 1.0
    staying = _STAY_COST[:, None] * (not past.agc)
    costs[:, :_REGIMES] = _CHANGE_COST[old["regime"], regimes] * familiar + staying
    costs[:, :_REGIMES][h["jammed"][:, :_REGIMES] & (regimes != old["regime"])] = np.inf
    h["regime"][:, :_REGIMES] = regimes
    wander = _GAIN_STD[:, None] ** 2
    h["var"][:, :_REGIMES] = np.minimum(old["var"] + wander, np.maximum(old["var"], 4 * wander))


def _step(
    h: np.ndarray,
    costs: Doubles,
    old: np.ndarray,
    past: Past,
    ssb: Measured,
    cell: tuple[Doubles, Doubles] | None,
) -> Doubles:
    """The steps. Returns (moves, hypotheses), how far each moves the noise floor."""
    steps, here = np.zeros(h.shape[1:]), past.floor - old["floor"]
    for move, power in ((_TO_RESIDUAL, ssb.level), (_TO_FLOOR, ssb.floor)):
        steps[move] = here + math.log(max(power - ssb.own, power / 10) / ssb.noise)
    steps[_FALL] = np.minimum(steps[_TO_RESIDUAL], 0)
    steps[_WITH_JAMMER] = jump = math.log(ssb.level / past.level)
    share = max(1 - ssb.own / ssb.level, 0.1)
    h["var"][:, _REGIMES:] = ssb.level_var / share**2 + math.log1p(ssb.error / ssb.level) ** 2
    h["var"][:, _TO_FLOOR] += 0.15**2
    if cell:
        steps[_TO_CELL], h["var"][:, _TO_CELL] = cell
    h["floor"] += steps
    h["gain"][:, :_FALL] += steps[:_FALL]

    # A stored baseline belongs to one gain, so any step from it is as unlikely as a blind one.
    stored, controlled = bool(past.age) and past.periods < 10, past.agc and not ssb.loud
    small = 0 if past.stepped or past.agc or stored else _SMALL_STEP_COST - _STEP_COST
    sizes = np.abs(steps[_REGIMES:])
    step_costs = small / (1 + (sizes / _SMALL_STEP) ** 10)
    step_costs += _BLIND_STEP_COST if stored else _AGC_STEP_COST if controlled else _STEP_COST
    step_costs += np.maximum(sizes - _LARGEST_STEP, 0) * 2
    costs[:, _REGIMES:] = np.maximum(step_costs, _BLIND_STEP_COST * (ssb.loud and not cell))
    costs[:, _REGIMES:] += _STAY_COST[old["regime"]] * (not past.agc)

    # The cell alone can show a rise in gain, or a fall that came with a jump in the residual.
    jammed = h["jammed"][:, 0]
    falls = jammed & ~old["jammed"] & (jump > _JUMP) & (steps[_TO_CELL] < 0)
    hidden = jammed * (0 if controlled else _BLIND_STEP_COST - _STEP_COST)
    costs[:, _TO_CELL] += np.where(falls | (steps[_TO_CELL] > 0), hidden, np.inf)
    together = ssb.was_steady and abs(jump) > 0.6
    costs[:, _WITH_JAMMER][~(jammed & old["jammed"] & together)] = np.inf
    return steps


def _fall(
    h: np.ndarray, costs: Doubles, old: np.ndarray, past: Past, time_s: float, steps: Doubles
) -> None:
    """When the noise falls far and the cell does not, what came before was a jammer."""
    least = math.inf if past.agc else _JUMP if past.stepped else 0.6
    far = steps < past.floor - old["floor"] + math.log(past.proven + 1e-30) - least
    was_jammed = far & ~old["jammed"] & (time_s - old["since"] > _SHORTEST_S)
    costs[:, _FALL] = np.where(steps < 0, _FALL_COST, np.inf)
    costs[0, _FALL] += (ONSET_COST - _FALL_COST) * was_jammed
    fallen = h[0, _FALL]
    fallen["start"] = np.where(was_jammed, np.fmin(old["start"], old["since"]), old["start"])
    fallen["end"] = np.where(was_jammed, past.last_s, old["end"])


def _switch(
    h: np.ndarray, costs: Doubles, old: np.ndarray, past: Past, time_s: float, ssb: Measured
) -> None:
    """The jammer comes on, or goes off."""
    onset, changeable = ~old["jammed"], past.stepped or past.agc
    new = onset & (not past.reported)
    costs[1] += np.where(new, ONSET_COST, np.where(onset, _RETURN_COST, END_COST))
    # Automatic gain control raises the noise in every fade, so only a jump can be a barrage.
    rise = max((ssb.level - ssb.error) / past.level, ssb.floor / past.floor_level)
    sudden = ssb.shaped or rise > math.exp(_JUMP if changeable else 0.2)
    costs[1] += new * (0 if sudden else _GRADUAL_COST if changeable else _GRADUAL_COST / 3)
    costs += h["jammed"] * _UNDER_AGC_COST * (past.agc and not ssb.loud and not ssb.shaped)

    # When a jammer ends, the gain may turn out to have crept or stepped under it, or not at all.
    h["var"][1, :_REGIMES] += ~onset * past.stepped * 0.12**2
    undone = np.abs(h["gain"][1, _TO_RESIDUAL] - old["before"]) < 0.12
    ended = np.where(undone, END_COST, costs[1, _TO_RESIDUAL] - _HIDDEN_STEPS)
    costs[1, _TO_RESIDUAL] = np.where(onset, costs[1, _TO_RESIDUAL], ended)

    first_s = max(min(time_s, past.bursts_s + PERIOD_S / 2), time_s - _EARLIEST_S)
    first_s = first_s if past.periods else past.start_s
    for name, value in (("before", old["gain"]), ("start", first_s), ("end", time_s)):
        h[name][1] = np.where(new, value, old[name])
    h["style"][1] = np.where(new[:, None], 1 / 3, old["style"])
    # An episode is dated from when its evidence began to build, not from a chance bit before.
    idle = old["jammed"] & (old["weight"] < SUSPECT) & (not past.reported)
    h["start"][0] = np.where(idle, np.maximum(old["start"], first_s - PERIOD_S), h["start"][0])
