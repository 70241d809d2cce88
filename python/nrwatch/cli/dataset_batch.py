"""dataset's two passes over its recordings: one for the site's baselines, and one for the rows."""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from nrwatch.batch.cluster import Failure, connect, run_jobs
from nrwatch.batch.store import make_folder, result_path
from nrwatch.cli.batch import complain
from nrwatch.cli.inputs import open_recording
from nrwatch.detection.baseline import BeamKey
from nrwatch.training.captures import (
    Labelled,
    Lesson,
    Recipe,
    Teachers,
    capture_dataset,
    find_teachers,
    learn_baselines,
)
from nrwatch.training.dataset import Dataset, concatenate, load_dataset, save_dataset

T = TypeVar("T")

_NOT_KEYED = {"run", "config", "out", "keep", "workers", "scheduler", "input"}
_AHEAD = 64  # each result of the first pass holds whole SSBs


def make_dataset(
    args: argparse.Namespace, recordings: Mapping[str, Sequence[Path]], recipe: Recipe
) -> tuple[Dataset | None, list[int]]:
    """The rows of the recordings that could be read, if any, and a status for each of the rest."""
    shared = {name: getattr(args, name) for name in vars(args).keys() - _NOT_KEYED - {*recordings}}
    left = {
        path: argparse.Namespace(**shared, input=path.absolute(), labels=labels)
        for labels, paths in recordings.items()
        for path in paths
    }
    alone, statuses = len(left) == 1, []
    folder = args.keep and make_folder(args.keep)

    def each(job: Callable[[argparse.Namespace], T], client: Any) -> Iterator[T]:
        results = run_jobs([partial(job, one) for one in left.values()], client, _AHEAD)
        progress = tqdm(list(left), unit="file", disable=None, leave=False)
        for path, result in zip(progress, results, strict=True):
            if not isinstance(result, Failure):
                yield result
            elif alone:
                raise result.error()
            else:
                complain(path, result)
                statuses.append(result.status)
                del left[path]

    with connect(args.workers, args.scheduler) as client:
        lessons = {} if alone else learn_baselines(each(partial(_teachers, recipe), client), recipe)
        parts = list(each(partial(_rows, recipe, lessons, folder), client))
    return concatenate(parts) if parts else None, statuses


def _open(args: argparse.Namespace) -> Labelled:
    return Labelled(*open_recording(args), args.labels)


def _teachers(recipe: Recipe, args: argparse.Namespace) -> Teachers:
    return find_teachers(_open(args), recipe)


def _rows(
    recipe: Recipe, lessons: dict[BeamKey, Lesson], folder: Path | None, args: argparse.Namespace
) -> Dataset:
    if not folder:
        return capture_dataset(_open(args), recipe, lessons)
    taught = [(key, sorted(lesson.sources)) for key, lesson in lessons.items()]
    settings = sorted(vars(args).items()), recipe, taught
    path = result_path(folder, args.input, settings, ".safetensors")
    if not path.exists():
        save_dataset(capture_dataset(_open(args), recipe, lessons), path)
    return load_dataset(path)
