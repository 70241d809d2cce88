"""How a detector's scores fall on clean SSBs, which turns a false-alarm rate into a threshold."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_TAIL = 0.01
MIN_SCORES = 1000


@dataclass(frozen=True)
class Tail:
    """Above its top 1%, the distribution is taken to fall off exponentially.

    The defaults make the threshold 0 at any rate. For a logit that is the paper's gamma = 0.5.
    """

    median: float = 0.0
    start: float = 0.0
    scale: float = 0.0

    @classmethod
    def fit(cls, clean_scores: ArrayLike) -> "Tail":
        """From at least `MIN_SCORES` scores of clean SSBs that played no part in training."""
        scores = np.asarray(clean_scores, np.float64)
        median, start = np.quantile(scores, [0.5, 1 - _TAIL])
        # By the median, not the mean, so that a few freak SSBs do not set the slope.
        scale = np.median(scores[scores >= start] - start) / math.log(2)
        return cls(float(median), float(start), float(scale))

    def threshold(self, probability: float) -> float:
        """The score that a clean SSB passes with this probability."""
        return self.start + self.scale * math.log(_TAIL / probability)
