"""What an evaluation depends on."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nrwatch.detection import DetectorConfig
from nrwatch.errors import InputError
from nrwatch.sim.jammers import KINDS

Record = dict[str, Any]  # ready for JSON

MAX_SIZE = 1000
LEAD_IN_S = DetectorConfig().learning_s + 0.3  # clean air in which to find the cell and learn it
# Of random numbers. Training uses 0 to 99.
_STREAMS = {"curves": 100, "incidents": 101, "benign": 102, "recordings": 103, "weak": 104}


@dataclass(frozen=True)
class Settings:
    """The first of `models` is under test, in place of the supplied one. The rest get curves."""

    models: tuple[Path, ...] = ()
    seed: int = 0  # 0 to 9 are for tuning, and those from 100 are held out
    size: float = 1.0  # scales the amount of simulation
    kinds: tuple[str, ...] = tuple(KINDS)

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**63:
            raise InputError(f"the seed must be from 0 to 2^63 - 1, not {self.seed}")
        if not 0 < self.size <= MAX_SIZE:
            raise InputError(f"the size must be above 0 and at most {MAX_SIZE}, not {self.size:g}")
        if not self.kinds or not set(self.kinds) <= set(KINDS):
            raise InputError(f"the kinds must be among {', '.join(KINDS)}, not {list(self.kinds)}")
        if len({path.stem for path in self.models[1:]}) < len(self.models[1:]):
            raise InputError("the models need different file names, which label their results")

    @property
    def model(self) -> Path | None:
        return self.models[0] if self.models else None

    def scaled(self, count: int) -> int:
        return math.ceil(count * self.size)

    def rng(self, part: str, number: int) -> np.random.Generator:
        """The same at any size, so a larger run extends a smaller one."""
        return np.random.default_rng([_STREAMS[part], self.seed, number])
