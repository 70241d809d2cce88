"""Runs a part's cases in worker processes, and stores each result so that a rerun resumes.

A part is a module with `cases(settings)`, `measure(settings, case)`, `summarize(settings,
results)` and `describe(summary)`. One that can have no cases gives the reason in `SKIPPED`.
"""

import hashlib
import json
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from pathlib import Path

import torch
from tqdm import tqdm

import nrwatch
from nrwatch.errors import InputError
from nrwatch.evaluation import benign, curves, incidents, recordings, sites
from nrwatch.evaluation.settings import Record, Settings
from nrwatch.io.atomic import atomic_write, require_writable
from nrwatch.models.files import DEFAULT_MODEL, load_model

VERSION = 1
PARTS = {m.__name__.split(".")[-1]: m for m in (curves, incidents, benign, sites, recordings)}
_MEASURED_CODE = ("nr", "sim", "receiver", "detection", "models", "training", "evaluation")


def evaluate(
    folder: Path, parts: Sequence[str], settings: Settings, jobs: int = 1
) -> Iterator[tuple[str, Record]]:
    """Each part's name and summary, once that has been written to `folder`/NAME.json."""
    if not set(parts) <= set(PARTS):
        raise InputError(f"the parts must be among {', '.join(PARTS)}, not {list(parts)}")
    if jobs < 1:
        raise InputError(f"the number of jobs must be 1 or more, not {jobs}")
    stamp = _stamp(settings)
    try:
        (folder / "scenes").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    require_writable(folder / "scenes" / "any.json")
    # Forked workers need not load torch again. On arrays this small, a thread pool only spins.
    workers, context = min(jobs, os.cpu_count() or 1), multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, torch.set_num_threads, (1,))
    try:
        for name in parts:
            part, results = PARTS[name], _results(pool, folder / "scenes", name, settings, stamp)
            found = part.summarize(settings, results) if results else {"skipped": part.SKIPPED}
            summary = {**stamp, "size": settings.size, **found}
            _write(folder / f"{name}.json", summary, indent=1)
            yield name, summary
    finally:
        pool.shutdown(cancel_futures=True)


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
        "code": _digest(b"".join(path.read_bytes() for path in code)),
    }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _results(
    pool: Executor, folder: Path, name: str, settings: Settings, stamp: Record
) -> list[Record]:
    cases = {
        folder / f"{name}-{_digest(repr((stamp, case)).encode())}.json": case
        for case in PARTS[name].cases(settings)
    }
    missing = [(path, case) for path, case in cases.items() if not path.exists()]
    futures = [pool.submit(_measure, name, settings, case, path) for path, case in missing]
    for future in tqdm(as_completed(futures), name, len(futures), leave=False, disable=None):
        future.result()
    return [_read(path) for path in cases]


def _measure(name: str, settings: Settings, case: object, path: Path) -> None:
    _write(path, {"version": VERSION, "result": PARTS[name].measure(settings, case)})


def _read(path: Path) -> Record:
    try:
        return dict(json.loads(path.read_bytes())["result"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged; delete it to run that scene again") from error


def _write(path: Path, record: Record, indent: int | None = None) -> None:
    with atomic_write(path, "w") as file:
        print(json.dumps(record, indent=indent, default=lambda scalar: scalar.item()), file=file)
