"""Makes the filter's weights: `python -m nrwatch.training.default_filter`.

Run it after `default_model`, as the supplied model's evidence is one of the filter's inputs.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import chain, count, repeat
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from tqdm import tqdm

from nrwatch.detection.scorers import Assessor, make_scorer
from nrwatch.io.atomic import atomic_write
from nrwatch.models.recurrent import FILTER_WEIGHTS, Weights
from nrwatch.training.filter_fit import fit
from nrwatch.training.filter_rows import Measured, Rows, draw_rows, listen, measure_scene
from nrwatch.training.filter_scenes import draw_scene


class Stage(NamedTuple):
    scenes: Sequence[int]
    rounds: int
    epochs: int


# Scenes 4500 to 4799 are held out, to choose the threshold on. The later ones are of rare cases.
_STAGES = Stage(range(4500), 6, 4), Stage([*range(4500), *[*range(4800, 5500)] * 2], 3, 3)
_STREAM = 3  # of random numbers
_FEWEST_PERIODS = 6


@cache
def _assessor(name: str) -> Assessor:
    torch.set_num_threads(1)
    return Assessor(make_scorer(name))


def measure(number: int) -> list[Measured]:
    """One scene by the supplied model. Some are also by a plain statistic, as users may choose."""
    scene, duration_s = draw_scene(number)
    heard = list(listen(scene, duration_s))
    plain = ["evm"] * (number % 8 == 1) + ["empty"] * (number % 24 == 4)
    made = (
        measure_scene(np.random.default_rng([_STREAM, number]), scene, heard, _assessor(name))
        for name in (*plain, "cae")
    )
    return [each for each in made if len(each.periods) >= _FEWEST_PERIODS]


def _rows(turn: int, number: int, measured: Measured, weights: Weights | None) -> Rows:
    return draw_rows(np.random.default_rng([_STREAM, number, turn]), measured, weights)


def train(stages: Sequence[Stage], jobs: int | None = None) -> Weights:
    numbers = sorted({number for stage in stages for number in stage.scenes})
    turns = iter(tqdm(range(sum(stage.rounds for stage in stages)), "rounds"))
    weights = None
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        results = tqdm(pool.map(measure, numbers), "scenes", len(numbers))
        measured = dict(zip(numbers, results, strict=True))

        def draw(scenes: Sequence[int], weights: Weights | None) -> list[Rows]:
            each = chain.from_iterable(measured[number] for number in scenes)
            work = repeat(next(turns)), count(), each, repeat(weights)
            return list(pool.map(_rows, *work, chunksize=32))

        for stage in stages:
            weights = fit(partial(draw, stage.scenes), stage.rounds, stage.epochs, weights)
    assert weights
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=FILTER_WEIGHTS)
    parser.add_argument("--jobs", type=int, help="processes that simulate (default: one a core)")
    args = parser.parse_args()
    if args.jobs is not None and args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    weights = train(_STAGES, args.jobs)
    with atomic_write(args.out) as file:
        file.write(safetensors.numpy.save(weights))


if __name__ == "__main__":
    main()
