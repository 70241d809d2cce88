"""Scorers: readings in, a number for each out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from nrwatch.detection.beam import Reading
from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.models.tail import Tail


class Scorer(Protocol):
    """Gives each SSB a score, higher for the more suspect."""

    tail: Tail
    guarded: bool  # whether a high score also needs the residual to back it before it is `jammed`

    def score(self, readings: Sequence[Reading]) -> list[float]: ...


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

    def score(self, readings: Sequence[Reading]) -> list[float]:
        rows = [self._row(reading) for reading in readings]
        made = [row for row in rows if row is not None]
        scores = iter(self._model.score(np.stack(made)).tolist() if made else ())
        return [self.tail.median if row is None else next(scores) for row in rows]
