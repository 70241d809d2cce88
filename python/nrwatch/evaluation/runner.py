"""Runs a part's cases here or on Dask's workers, and stores each result so that a rerun resumes.

A part is a module with `cases(settings)`, `measure(settings, case)`, `summarize(settings,
results)` and `describe(summary)`. One that can have no cases gives the reason in `SKIPPED`.
In `incidents`, `weak` and `benign`, `measure` is `scene(settings, number)`, which gives a `Trial`,
then `watch`, then `score(trial, events)`.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

import nrwatch
from nrwatch.batch.cluster import Failure, connect, run_jobs
from nrwatch.batch.store import make_folder
from nrwatch.errors import InputError
from nrwatch.evaluation import air, benign, curves, incidents, recordings, sites, weak
from nrwatch.evaluation.settings import Record, Settings
from nrwatch.io.atomic import atomic_write
from nrwatch.models.files import DEFAULT_MODEL, load_model

VERSION = 1
PARTS = {
    part.__name__.split(".")[-1]: part
    for part in (curves, incidents, weak, benign, sites, recordings)
}
_MEASURED_CODE = ("nr", "sim", "receiver", "detection", "models", "training", "evaluation")


def evaluate(
    folder: Path, parts: Sequence[str], settings: Settings, workers: int | None = None
) -> Iterator[tuple[str, Record]]:
    """Each part's name and summary, once that has been written to `folder`/NAME.json."""
    if not set(parts) <= set(PARTS):
        raise InputError(f"the parts must be among {', '.join(PARTS)}, not {list(parts)}")
    stamp = _stamp(settings)
    with connect(workers) as client:
        scenes = make_folder(folder / "scenes")
        for name in parts:
            part, results = PARTS[name], _results(client, scenes, name, settings, stamp)
            found = part.summarize(settings, results) if results else {"skipped": part.SKIPPED}
            summary = {**stamp, "size": settings.size, **found}
            _write(folder / f"{name}.json", summary, indent=1)
            yield name, summary


def describe(name: str, summary: Record) -> str:
    """A part's summary in Markdown."""
    reason = summary.get("skipped")
    return f"## {name}\n\n" + (f"Skipped: {reason}." if reason else PARTS[name].describe(summary))


def _stamp(settings: Settings) -> Record:
    """All that a result depends on, but for its case."""
    models = settings.models or (DEFAULT_MODEL,)
    for path in models:
        load_model(path)  # refuse a bad one before any work
    package = Path(nrwatch.__file__).parent
    code = [path for name in _MEASURED_CODE for path in sorted(package.glob(f"{name}/*.py"))]
    code += sorted(package.glob("_kernels.*"))
    return {
        "version": VERSION,
        "seed": settings.seed,
        "kinds": list(settings.kinds),
        "models": [{"name": path.stem, "digest": _digest(path.read_bytes())} for path in models],
        "real_signals": air.file_names(),
        "code": _digest(b"".join(path.read_bytes() for path in code)),
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _results(
    client: Any, folder: Path, name: str, settings: Settings, stamp: Record
) -> list[Record]:
    cases = {
        folder / f"{name}-{_digest(repr((stamp, case)).encode())}.json": case
        for case in PARTS[name].cases(settings)
    }
    missing = [(path, case) for path, case in cases.items() if not path.exists()]
    jobs = (partial(_measure, name, settings, case, path) for path, case in missing)
    for result in tqdm(run_jobs(jobs, client), name, len(missing), leave=False, disable=None):
        if isinstance(result, Failure):
            raise result.error()
    return [_read(path) for path in cases]


def _measure(name: str, settings: Settings, case: object, path: Path) -> None:
    torch.set_num_threads(1)  # on arrays this small, a thread pool only spins
    _write(path, {"version": VERSION, "result": PARTS[name].measure(settings, case)})


def _read(path: Path) -> Record:
    try:
        return dict(json.loads(path.read_bytes())["result"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged; delete it to run that scene again") from error


def _write(path: Path, record: Record, indent: int | None = None) -> None:
    with atomic_write(path, "w") as file:
        print(json.dumps(record, indent=indent, default=lambda scalar: scalar.item()), file=file)
