"""Scorers: readings in, and for each a score and the evidence of its shape out."""

import math
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import Reading
from nrwatch.detection.classical import CLASSICAL
from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.models.classes import CLASSES, JAMMERS
from nrwatch.models.tail import Tail

SCORERS = ("cae", *CLASSICAL)
SUSPECT_SHARE = 1e-3  # of clean SSBs that score above a scorer's threshold
_MOST_LOG_ODDS = 10.0


class Shape(NamedTuple):
    """How likely a residual's shape is under each cause, over that under the likeliest."""

    likelihoods: NDArray[np.float64]  # of traffic, impulses and each of `JAMMERS`
    log_odds: float | None = None  # of jamming, from a scorer that needs no backing

    @property
    def kinds(self) -> NDArray[np.float64]:
        """Those of `JAMMERS`. The first, barrage, is white noise at any level."""
        return self.likelihoods[2:]


class Judgement(NamedTuple):
    score: float
    shape: Shape


class Scorer(Protocol):
    """Gives each SSB a score, higher for the more suspect."""

    @property
    def tail(self) -> Tail: ...

    @property
    def guarded(self) -> bool:
        """Whether a high score also needs the residual to back it before it is `jammed`."""

    def score(self, readings: Sequence[Reading]) -> list[float]: ...


def _finite(scores: list[float], readings: Sequence[Reading], name: str) -> list[float]:
    """NaN passes no threshold, so a detector that has broken down would otherwise say `clear`."""
    for reading, score in zip(readings, scores, strict=True):
        if reading.comparison and not math.isfinite(score):
            time_s = reading.observation.time_s
            raise InputError(f"{name} scored the SSB at {time_s:.3f} s as {score}")
    return scores


class NetworkScorer:
    """A trained autoencoder classifier. The score is its logit."""

    def __init__(self, path: Path | str | None = None) -> None:
        from nrwatch.models.files import DEFAULT_MODEL, load_model  # loads torch

        self._model = load_model(path or DEFAULT_MODEL)
        architecture = self._model.network.architecture
        known = INPUTS.get(architecture.input)
        if not known or (known.planes, known.length) != (architecture.planes, architecture.length):
            raise InputError(
                f"{path} takes an input, {architecture.input!r}, that is not made here"
            )
        self._row = known.row
        self.tail = self._model.tail
        self.guarded = architecture.input == "residual"
        classes = self._model.classes
        self.columns = [classes.index(name) for name in CLASSES if name in classes]

    def score(self, readings: Sequence[Reading]) -> list[float]:
        rows = [self._row(reading) for reading in readings]
        made = [row for row in rows if row is not None]
        scores = iter(self._model.score(np.stack(made)).tolist() if made else ())
        filled = [self.tail.median if row is None else next(scores) for row in rows]
        return _finite(filled, readings, "the model")

    def classify(self, readings: Sequence[Reading]) -> tuple[list[float], NDArray[np.float64]]:
        """The scores of readings that have a comparison, and the chance of each of `CLASSES`."""
        scores, logs = self._model.score_and_classify(np.array([*map(self._row, readings)]))
        chances = np.exp(logs[:, self.columns].astype(np.float64))
        return _finite(scores.tolist(), readings, "the model"), chances


class _Checked:
    """Any detector, a user's included, held to the `Scorer` contract."""

    def __init__(self, detector: object, name: str) -> None:
        self._name = f"the detector {name}"
        if isinstance(detector, type):
            try:
                detector = detector()
            except TypeError as error:
                raise InputError(f"{self._name} can't be made: {error}") from error
        score = getattr(detector, "score", detector)
        if not callable(score):
            raise InputError(f"{self._name} is not a function, and has no score(readings) method")
        self._score = score
        self.tail = getattr(detector, "tail", Tail())
        self.guarded = bool(getattr(detector, "guarded", False))
        if not (isinstance(self.tail, Tail) and math.isfinite(self.tail.threshold(1e-6))):
            raise InputError(f"the tail of {self._name} must be a finite nrwatch.models.tail.Tail")

    def score(self, readings: Sequence[Reading]) -> list[float]:
        if not readings:
            return []
        returned = self._score(readings)
        try:
            scores = [float(score) for score in returned]
        except (TypeError, ValueError) as error:
            raise InputError(f"{self._name} must return a list of numbers: {error}") from error
        if len(scores) != len(readings):
            raise InputError(f"{self._name} gave {len(scores)} scores for {len(readings)} SSBs")
        return _finite(scores, readings, self._name)


class Assessor:
    """Gives the filter its evidence of shape, from any scorer."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.threshold = scorer.tail.threshold(SUSPECT_SHARE)
        self._knows_shapes = len(getattr(scorer, "columns", ())) == len(CLASSES)

    def assess(self, readings: Sequence[Reading]) -> list[Judgement]:
        """Of readings that have a comparison."""
        if isinstance(self.scorer, NetworkScorer) and self._knows_shapes:
            scores, chances = self.scorer.classify(readings)
            return [Judgement(*each) for each in zip(scores, map(_shape, chances), strict=True)]
        return [Judgement(score, self._from_score(score)) for score in self.scorer.score(readings)]

    def _from_score(self, score: float) -> Shape:
        """A high score may be any rise, benign or not. A low one rules out a jammer."""
        log_odds = (score - self.threshold) / (self.scorer.tail.scale or 1e-9)
        log_odds = min(max(log_odds, -_MOST_LOG_ODDS), _MOST_LOG_ODDS)
        shaped = [1 / (1 + math.exp(-log_odds))] * (len(JAMMERS) - 1)
        return Shape(np.array([0.5, 0.5, 1.0, *shaped]), None if self.scorer.guarded else log_odds)


def _shape(chances: NDArray[np.float64]) -> Shape:
    chances[3] += chances[0]
    return Shape(chances[1:] / chances[1:].max())


def make_scorer(detector: str | Scorer = "cae", model: Path | str | None = None) -> Scorer:
    """One of `SCORERS`, or a user's own: an object, a class or a function, or its `module:name`."""
    if detector == "cae":
        return NetworkScorer(model)
    if model:
        raise InputError("a model file is for the detector cae alone")
    if not isinstance(detector, str):
        return _Checked(detector, getattr(detector, "__name__", type(detector).__name__))
    if detector in CLASSICAL:
        return _Checked(CLASSICAL[detector], detector)
    if ":" not in detector:
        raise InputError(f"the detector is {', '.join(SCORERS)} or module:name, not {detector!r}")
    try:
        found = pkgutil.resolve_name(detector)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(
            f"cannot load the detector {detector}: {error} (modules are looked for on PYTHONPATH)"
        ) from error
    return _Checked(found, detector)
