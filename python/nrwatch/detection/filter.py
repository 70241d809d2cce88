"""One filter for each carrier: each period's measurements in, and the odds of jamming out."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nrwatch.detection.history import BEFORE, LAST, LEVEL, SIGNAL, SINR, USUAL, History
from nrwatch.detection.measurements import TRACKED, Beam, Doubles, Measurement
from nrwatch.models.recurrent import LAGS, Network

MAX_BEAMS = 128
_CLEAN = -1.0  # the log odds, in hindsight, below which an SSB is learnt from
_WEAK_BEAM = 0.3  # of the strongest: a period with none better has only that one's traffic to show
_LEAST_GAIN_STEP = 0.7  # 3 dB
_GAIN_ERROR = 0.5  # of the network's estimate, as a share of it
_SILENT_S = 0.35  # over two of the longest periods
# The inputs that are also averaged over the period's other beams.
_POOLED = [
    row * len(TRACKED) + TRACKED.index(name)
    for row in (LAST, BEFORE)
    for name in ("signal", "level", "prefix", "shaped")
]
_UNDER_A_JAMMER = [TRACKED.index("quiet"), TRACKED.index("floor")]  # where the noise may still show


@dataclass(slots=True)
class Step:
    """One period, by its beams from the strongest down. Later periods revise its log odds."""

    measurements: list[Measurement]
    differences: list[Doubles]
    log_odds: float = -math.inf
    clean: bool | None = None  # None until it is too old to revise

    @property
    def time_s(self) -> float:
        return self.measurements[0].time_s


class Filter:
    """`network` takes one step's inputs, and the regressors of the signal and the noise."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.histories: dict[Beam, History] = {}
        self.steps: deque[Step] = deque(maxlen=LAGS)  # the latest last
        self.since_start = False  # whether the latest jammer was on when watching began
        self._shifts = np.zeros(2)  # of ln(signal) and ln(level), from the strongest beam's means
        self._lead: Beam = None  # the strongest in the last step
        self._count = 0

    def step(self, measurements: Sequence[Measurement]) -> None:
        """Take in one period, with one SSB of each beam. One with only weak beams is no step."""
        self._make_room(measurements)
        ranked = sorted(measurements, key=lambda m: -self._power(m.beam))
        lead, heard_s = ranked[0], ranked[0].time_s - _SILENT_S
        heard = (self._power(beam) for beam, h in self.histories.items() if h.time_s > heard_s)
        if self._power(lead.beam) < _WEAK_BEAM * max(heard, default=0.0):
            return
        differences, inputs = zip(*(self.histories[m.beam].note(m) for m in ranked), strict=True)
        weights = np.array([self._power(m.beam) for m in ranked[1:]]) / self._power(lead.beam)
        others = np.array([each[_POOLED] for each in inputs[1:]]).reshape(-1, len(_POOLED))
        pooled = weights @ others / (weights.sum() + 0.05), [math.log1p(weights.sum() * 10)]
        levels = lead.tracked[_UNDER_A_JAMMER] - lead.tracked[LEVEL]
        regressors = np.concatenate([*differences[0][:, [SIGNAL, LEVEL]], levels, [1.0]])
        belief = self._network(np.concatenate([inputs[0], *pooled]), regressors)

        self.steps.append(Step(ranked, list(differences)))
        odds = belief.log_odds if lead.log_odds is None else self._scorers_odds()
        for step, log_odds in zip(reversed(self.steps), odds, strict=False):
            step.log_odds = log_odds
        self.since_start = belief.since_start > 0
        changes = differences[0][(USUAL, BEFORE), (SIGNAL, LEVEL)]
        self._shifts = self._refined(belief.levels + changes, lead, changes[0])
        for m in ranked if odds[0] < 0 else ():
            self.histories[m.beam].note_sinr(m)
        self._lead, self._count = lead.beam, self._count + 1
        self._settle()

    def _refined(self, shifts: Doubles, lead: Measurement, signal_change: float) -> Doubles:
        """The network's estimates of `_shifts`, held to what a change of gain can do.

        Most often the gain has not moved. Where it has, the cell's own power is a second estimate.
        """
        history = self.histories[lead.beam]
        fading_var = 1.5 * history.spreads[1, SIGNAL] ** 2
        skew = min(fading_var / 2, np.euler_gamma)  # of the mean power over the mean logarithm
        # What the signal and the noise have both done is gain that the slow mean has yet to follow.
        settled = sorted([0, *(history.means[BEFORE] - history.means[USUAL])[[SIGNAL, LEVEL]]])[1]
        gain = shifts[0] - skew - settled
        buried = math.exp(-lead.tracked[SINR]) / 20  # the jammer's share of the measured signal
        gain *= gain**4 / (gain**4 + (_LEAST_GAIN_STEP + min(buried, 1)) ** 4)
        network_var = (_GAIN_ERROR * gain) ** 2
        weight = network_var / (network_var + fading_var + buried**2 + 1e-9)
        gain += (signal_change - settled - gain) * weight
        least_noise = -math.inf if self.since_start else min(gain, 0) * 1.1 - 0.05
        return np.array([settled + gain + skew, max(shifts[1], least_noise)])

    def _scorers_odds(self) -> list[float]:
        """A scorer that needs no backing is believed, once two steps in a row agree."""
        own = np.array([step.measurements[0].log_odds for step in reversed(self.steps)], float)
        odds: list[float] = np.where(own > 0, np.convolve(own, np.ones(3))[1:-1], own).tolist()
        return odds

    def _settle(self) -> None:
        """Learn from the steps that are now old enough, if they were clean."""
        learnt = max(self.histories[m.beam].count for m in self.steps[-1].measurements)
        wait = min(LAGS - 1, 4 + max(self._count // 3, learnt // 2))  # short, while little is known
        due = [step for step in [*self.steps][:-wait] if step.clean is None]
        for step in due:
            step.clean = step.log_odds < _CLEAN
            for m, differences in zip(step.measurements, step.differences, strict=True):
                if step.clean and m.beam in self.histories:
                    self.histories[m.beam].follow(m, differences)

    def levels(self, beam: Beam) -> tuple[float, float]:
        """A beam's residual with no jammer, and its mean power, at the radio's present gain."""
        history = self.histories.get(beam) or self.histories[max(self.histories, key=self._power)]
        signal, level = np.exp(history.means[(USUAL, BEFORE), (SIGNAL, LEVEL)] + self._shifts)
        return float(level), float(signal)

    def _power(self, beam: Beam) -> float:
        return math.exp(self.histories[beam].means[USUAL, SIGNAL])

    def _make_room(self, measurements: Sequence[Measurement]) -> None:
        """Give each new beam a history, and forget the weakest beams if there are too many."""
        while len(self.histories) > MAX_BEAMS:
            del self.histories[min(self.histories, key=self._power)]
        for m in measurements:
            if m.beam not in self.histories:
                # Probes end when a cell is found, and their past becomes that cell's.
                other = self.histories.pop(None, None) or self.histories.get(self._lead)
                self.histories[m.beam] = History.begun(m, other)
