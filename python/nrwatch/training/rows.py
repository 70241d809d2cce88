"""Labelled observations in, a dataset out. Only clean SSBs ever reach a baseline."""

import copy
import hashlib
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import MIN_SSBS, Baseline, BeamKey, Reading, beam_key, learn
from nrwatch.detection.inputs import INPUTS
from nrwatch.errors import InputError
from nrwatch.receiver import Observation
from nrwatch.training.dataset import Dataset

BASELINE_SSBS = 50  # the detector's first second, at the usual period


def source_id(*parts: object) -> int:
    """A stable 63-bit name for the SSB that these strings, bytes and integers describe."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "big") >> 1


def can_teach(clean: Observation) -> bool:
    return clean.found and 0 < clean.signal_power < math.inf


def check_settings(inputs: Sequence[str], baseline_ssbs: int) -> None:
    if not inputs or not set(inputs) <= set(INPUTS):
        raise InputError(f"the inputs must be among {', '.join(INPUTS)}, not {list(inputs)}")
    if not MIN_SSBS <= baseline_ssbs <= 1000:
        raise InputError(f"a baseline takes {MIN_SSBS} to 1000 SSBs, not {baseline_ssbs}")


class RowMaker:
    """Gathers one site's rows, from SSBs in order of time.

    A beam that is not in `baselines` learns one from its first `baseline_ssbs` clean SSBs. Until
    then it gives no rows, if any of the inputs needs a baseline.
    """

    def __init__(
        self,
        site: str,
        inputs: Sequence[str],
        baselines: Mapping[BeamKey, Baseline] | None = None,
        baseline_ssbs: int = BASELINE_SSBS,
    ) -> None:
        check_settings(inputs, baseline_ssbs)
        self._site, self._baseline_ssbs = site, baseline_ssbs
        self._baselines = copy.deepcopy(dict(baselines or {}))
        self._lessons: dict[BeamKey, list[Observation]] = {}
        self._rows: dict[str, list[NDArray[np.float32]]] = {name: [] for name in inputs}
        self._labels: list[bool] = []
        self._sjrs_db: list[float] = []
        self._sources: list[int] = []

    def __len__(self) -> int:
        return len(self._labels)

    def add_clean(self, observation: Observation, source: int, key: BeamKey | None = None) -> bool:
        """Add a row, if one can be made. The baseline follows the SSB, as the detector's would."""
        key = key or beam_key(observation)
        if baseline := self._baselines.get(key):
            reading = baseline.read(observation)
            if reading.comparison and observation.mib and abs(reading.comparison.level_z) < 5:
                baseline.follow(observation, reading.comparison)
            return self._add(reading, False, math.nan, source)
        if can_teach(observation):
            lesson = self._lessons.setdefault(key, [])
            lesson.append(observation)
            if len(lesson) == self._baseline_ssbs:
                self._baselines[key] = learn(self._lessons.pop(key))
        return self._add(Reading(observation), False, math.nan, source)

    def add_jammed(
        self, observation: Observation, source: int, sjr_db: float, key: BeamKey | None = None
    ) -> bool:
        """Add a row, if one can be made. The baseline is only read, however weak the jammer."""
        baseline = self._baselines.get(key or beam_key(observation))
        reading = baseline.read(observation) if baseline else Reading(observation)
        return self._add(reading, True, sjr_db, source)

    def dataset(self) -> Dataset:
        return Dataset(
            {
                name: np.array(rows, np.float32).reshape(
                    -1, INPUTS[name].planes, INPUTS[name].length
                )
                for name, rows in self._rows.items()
            },
            np.array(self._labels, np.uint8),
            np.array(self._sjrs_db, np.float32),
            np.full(len(self), self._site),
            np.array(self._sources, np.int64),
        )

    def _add(self, reading: Reading, jammed: bool, sjr_db: float, source: int) -> bool:
        if reading.observation.blank:
            return False
        made = {}
        for name in self._rows:
            row = INPUTS[name].row(reading)
            if row is None or not np.isfinite(row).all():
                return False
            made[name] = row
        for name, row in made.items():
            self._rows[name].append(row)
        self._labels.append(jammed)
        self._sjrs_db.append(sjr_db)
        self._sources.append(source)
        return True
