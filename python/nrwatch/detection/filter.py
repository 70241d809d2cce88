"""One filter for each carrier: a few hypotheses about the radio's gain and about jamming.

Every 20 ms each hypothesis branches, by what the gain and a jammer may have done since. The
branches are weighed by the SSBs, and the likeliest that differ are kept. So a wrong guess needs no
repair: it loses later. docs/filter.md gives the equations, and the reason for each number.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection import fading
from nrwatch.detection.causes import Explanation, Measured
from nrwatch.detection.transitions import (
    END_COST,
    PERIOD_S,
    SUSPECT,
    Past,
    branch,
    first_hypotheses,
)

Doubles = NDArray[np.float64]

_MOST_EVIDENCE = 8.0  # from one period's residuals, so that no single event opens an incident
_HIT, _MISS = 0.3, 0.7  # likelihoods, for a jammer that hits only some SSBs
_MISS_IN_BURSTS = 0.85  # while the rest of the downlink shows that something is on
# A jammer is steady noise, or has a shape, or hits only some SSBs. From each, the chance of each:
_STYLE_CHANGE = np.array([[0.98, 0.01, 0.01], [5e-5, 0.98, 0.02], [5e-5, 0.02, 0.98]])
_FLAT_SHAPE = 0.3  # that a shaped jammer looks flat
_VANISH, _REAPPEAR = math.exp(-6), 0.05  # of a cell, in one period
_FALSE_SYNC = 0.01  # that the PSS and SSS of a cell that is off the air seem to be there
_TAILS = 5.0  # degrees of freedom of the fading's Student t
_KEPT = 12  # hypotheses, and cells
_HOPELESS = 30.0  # below the best log weight
_MEMORY_S = 1.5  # of an episode that has not been reported


class Cell(NamedTuple):
    """The strongest beam of one cell, in one period. Powers are in the input's units."""

    key: Hashable
    fading: fading.Fading
    mean_power: float
    power: float | None  # None if it could not be measured
    limit: float  # below which it could not have been
    found: bool  # whether its PSS and SSS were there


class Belief(NamedTuple):
    """What the filter makes of one period."""

    log_odds: float  # that there is an episode of jamming, now or just past
    start_s: float  # of that episode, and of its last SSB
    end_s: float
    gain: float  # as factors on the last period's: by the best hypothesis, or by a likely episode
    floor: float
    gain_moved: bool
    hit: list[float]  # for each SSB, the chance that it was jammed
    benign: list[Doubles]  # for each SSB, the likelihood of each benign cause
    changes: list[Doubles | None]  # for each cell, what its `Fading` can learn


@dataclass(slots=True)
class _Track:
    histories: Doubles  # (hypotheses, 4) amplitudes with the gain taken out
    absent: Doubles  # (hypotheses,) the chance that the cell is off the air
    count: int
    missed: float = 0.0


class Filter:
    def __init__(self, past: Past) -> None:
        self.past = past
        self._hypotheses = first_hypotheses(past.start_s)
        self._tracks: dict[Hashable, _Track] = {}

    def step(self, time_s: float, ssbs: Sequence[Measured], cells: Sequence[Cell]) -> Belief:
        """Take in one period, whose last SSB is at `time_s`."""
        past, tracks = self.past, [self._track(cell) for cell in cells]
        quietest = min(ssbs, key=lambda ssb: ssb.level)
        unusual = quietest.bursts and past.bursty < 0.2
        past.bursts_s = min(past.bursts_s, time_s - PERIOD_S) if unusual else math.inf
        h, parents = self._predict(time_s, quietest, cells[0], tracks[0])
        floors = np.exp(h["floor"] - past.floor)
        flags = past.agc, past.stepped, past.reported
        explained = [ssb.explain(floors, h["var"] * ~h["jammed"], *flags) for ssb in ssbs]
        bursts = past.bursts_s < time_s
        moved = h["floor"] - self._hypotheses["floor"][parents]
        plunged = quietest.plunged & (moved > -0.5)
        hits = self._weigh_residuals(h, explained, _MISS_IN_BURSTS if bursts else _MISS, plunged)
        h["end"] = np.where(h["jammed"] & (bursts | (hits.max(axis=0) > 0.5)), time_s, h["end"])
        brief = ~h["jammed"] & (h["end"] - h["start"] < 1.5 * PERIOD_S)
        h["start"][(brief | (time_s - h["end"] > _MEMORY_S)) & (not past.reported)] = math.nan
        self._follow_floor(h, ssbs, explained)
        # An error in a gain that is being held is already in the cells' past amplitudes.
        var = np.where((h["regime"] == 0) & (moved == 0), 0, h["var"])
        seen = [_weigh_cell(h, var, parents, *each) for each in zip(cells, tracks, strict=True)]

        kept = _distinct(h)
        h = self._hypotheses = h[kept]
        h["weight"] -= h["weight"][0]
        chances, episodes = np.exp(h["weight"]), ~np.isnan(h["start"])
        log_odds = math.log((chances[episodes].sum() + 1e-30) / (chances[~episodes].sum() + 1e-30))
        episode = int(episodes.argmax())
        # An SSB is compared with the floor before a doubtful step, until the doubt is settled.
        lead = episode if log_odds > SUSPECT else 0
        changes = self._follow_cells(parents[kept], cells, tracks, [each[kept] for each in seen])
        gain, floor = h["gain"][lead] - past.gain, h["floor"][lead] - past.floor
        past.gain, past.floor = past.gain + gain, past.floor + floor
        past.note(time_s, quietest, floor)
        if log_odds < SUSPECT:
            past.note_habits(h["gain"][0], h["regime"][0], quietest.bursts)
        return Belief(
            log_odds,
            float(h["start"][episode]),
            float(h["end"][episode]),
            math.exp(gain),
            math.exp(floor),
            abs(h["gain"][0] - past.gain + gain) > 0.2 or h["regime"][0] > 0,
            (hits[:, kept] @ (chances * h["jammed"]) / chances.sum()).tolist(),
            [each.benign[:, kept[0]] for each in explained],
            changes,
        )

    def commit(self) -> None:
        """The episode has been reported, so it is no longer in question."""
        self.past.reported = True
        self._keep(np.flatnonzero(~np.isnan(self._hypotheses["start"])))

    def forget(self, time_s: float) -> None:
        """The reported episode is over."""
        h, self.past.reported = self._hypotheses, False
        h["weight"] -= END_COST * h["jammed"]
        h["jammed"], h["start"], h["end"], h["since"] = False, math.nan, math.nan, time_s

    def _keep(self, which: NDArray[np.intp]) -> None:
        self._hypotheses = self._hypotheses[which]
        for track in self._tracks.values():
            track.histories, track.absent = track.histories[which], track.absent[which]

    def _track(self, cell: Cell) -> _Track:
        if cell.key not in self._tracks:
            if len(self._tracks) == _KEPT:
                del self._tracks[max(self._tracks, key=lambda key: self._tracks[key].missed)]
            count, amplitude = len(self._hypotheses), cell.mean_power * math.exp(-self.past.gain)
            histories = np.full((count, 4), math.sqrt(amplitude))
            known = self.past.age and not self.past.periods
            self._tracks[cell.key] = _Track(
                histories, np.zeros(count), 100 if known else 5, max(self.past.age * known, 20)
            )
        return self._tracks[cell.key]

    def _predict(
        self, time_s: float, ssb: Measured, cell: Cell, track: _Track
    ) -> tuple[np.ndarray, NDArray[np.intp]]:
        """Every branch that can still win, and the index of each one's parent."""
        old, shown = self._hypotheses, None
        if cell.power:
            mean, std = cell.fading.predict(track.histories, track.missed)
            mean = np.maximum(mean, std)
            shown = math.log(cell.power) - old["gain"] - 2 * np.log(mean), (2 * std / mean) ** 2
        h = branch(old, self.past, time_s, ssb, shown).ravel()
        possible = np.flatnonzero(h["weight"] > -_HOPELESS - _MOST_EVIDENCE)
        return h[possible], possible % len(old)

    def _weigh_residuals(
        self, h: np.ndarray, explained: list[Explanation], miss: float, plunged: NDArray[np.bool_]
    ) -> Doubles:
        """Returns (SSBs, hypotheses), the chance that each SSB was hit if there is a jammer."""
        benign = np.array([each.benign.max(axis=0) for each in explained]) + 1e-12
        noise = np.array([each.noise for each in explained]) + 1e-12
        shaped = np.maximum(np.array([each.shaped for each in explained]), _FLAT_SHAPE * noise)
        hit = _HIT * np.maximum(shaped, noise)
        by_style = np.log([noise, shaped, hit + miss * benign]).sum(axis=1).T
        # Noise that falls, with no fall in gain, is no longer the steady jammer that it was.
        styles = np.where(plunged[:, None], h["style"] @ np.eye(3)[[1, 1, 2]], h["style"])
        by_style += np.log(styles @ _STYLE_CHANGE)
        with_jammer = np.logaddexp.reduce(by_style, axis=1)
        h["style"] = np.exp(by_style - with_jammer[:, None])
        evidence = np.where(h["jammed"], with_jammer, np.log(benign).sum(axis=0))
        h["weight"] += np.maximum(evidence - evidence.max(), -_MOST_EVIDENCE)
        hits: Doubles = 1 - h["style"][:, 2] * miss * benign / (hit + miss * benign)
        return hits

    def _follow_floor(
        self, h: np.ndarray, ssbs: Sequence[Measured], explained: list[Explanation]
    ) -> None:
        """A Kalman update of the gain, from each SSB that noise alone explains."""
        precision = shift = np.zeros(len(h))
        for ssb, (benign, _, _, drift, share) in zip(ssbs, explained, strict=True):
            quiet = benign[0] / (benign.max(axis=0) + 1e-12) * (benign[0] > 1e-4)
            weight = quiet * ~h["jammed"] * share / ssb.level_var
            precision, shift = precision + weight * share, shift + weight * drift
        h["var"] /= 1 + h["var"] * precision
        h["floor"] += h["var"] * shift
        h["gain"] += h["var"] * shift

    def _follow_cells(
        self,
        parents: NDArray[np.intp],
        cells: Sequence[Cell],
        tracks: list[_Track],
        absent: list[Doubles],
    ) -> list[Doubles | None]:
        for track in self._tracks.values():
            track.histories, track.absent = track.histories[parents], track.absent[parents]
        changes: list[Doubles | None] = []
        for cell, track, chance in zip(cells, tracks, absent, strict=True):
            changes.append(None)
            track.absent = chance
            if not cell.power:
                track.missed += 1
                continue
            amplitudes = math.sqrt(cell.power) * np.exp(-self._hypotheses["gain"] / 2)
            if not track.missed:
                changes[-1] = fading.changes(track.histories[0], amplitudes[0])
            track.count += 1
            track.histories = fading.advance(track.histories, amplitudes, track.count)
            if track.missed > 2:
                track.histories[:, 1] = amplitudes
            track.missed = 0
        return changes


def _weigh_cell(
    h: np.ndarray, gain_var: Doubles, parents: NDArray[np.intp], cell: Cell, track: _Track
) -> Doubles:
    """Weigh each hypothesis by the cell's power. Returns the chance that the cell is absent."""
    mean, std = (each[parents] for each in cell.fading.predict(track.histories, track.missed))
    std = np.sqrt(std**2 + gain_var * mean**2 / 4)
    absent = _VANISH + (1 - _VANISH - _REAPPEAR) * track.absent[parents]
    amplitude = math.sqrt(cell.power or cell.limit) * np.exp(-h["gain"] / 2)
    z = (amplitude - mean) / std
    if cell.power:
        density = np.log(amplitude / std) - (_TAILS + 1) / 2 * np.log1p(z**2 / _TAILS)
        h["weight"] += np.log1p(-absent) + density
        return np.zeros(len(h))
    hidden = (1 - absent) * (1 + np.tanh(0.8 * z)) / 2  # nearly the normal distribution
    absent = absent * (_FALSE_SYNC if cell.found else 1.0)
    h["weight"] += np.log(absent + hidden)
    chance: Doubles = absent / (absent + hidden)
    return chance


def _distinct(h: np.ndarray) -> NDArray[np.intp]:
    """The indices of the likeliest hypotheses that differ, best first. Both answers stay alive."""
    order = np.argsort(-h["weight"], kind="stable")
    ranked = h[order]
    episodes = np.isnan(ranked["start"])
    bins = [np.rint((ranked[name] - ranked[name][0]) / 0.25) for name in ("gain", "floor")]
    keys = ((bins[0] * 4096 + bins[1]) * 4 + ranked["regime"]) * 4 + 2 * episodes + ranked["jammed"]
    first = np.sort(np.unique(keys, return_index=True)[1])[:_KEPT]
    first = first[ranked["weight"][first] > ranked["weight"][0] - _HOPELESS]
    kept: NDArray[np.intp] = order[np.union1d(first, [episodes.argmax(), episodes.argmin()])]
    return kept
