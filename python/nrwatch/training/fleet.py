"""Per-site, pooled and leave-one-site-out training, kept in a folder so that it can resume."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu
from tqdm import tqdm

from nrwatch.batch.cluster import Failure, run_jobs
from nrwatch.errors import InputError
from nrwatch.io.atomic import write_text
from nrwatch.models.files import DEFAULT_MODEL, Model, load_model
from nrwatch.training.autoencoder import Preset, train_classifier
from nrwatch.training.checkpoint import choose_device, fingerprint
from nrwatch.training.dataset import Dataset, concatenate, load_dataset, save_dataset
from nrwatch.training.fleet_data import Recorded, simulate
from nrwatch.training.fleet_tables import LEFT_OUT, PER_SITE, POOLED, SUPPLIED, Row, means, tables
from nrwatch.training.metrics import summarize
from nrwatch.training.recipe import level_sites, oversample
from nrwatch.training.sites import Site

VERSION = 1


@dataclass(frozen=True)
class Settings:
    """Everything but the sites that the results depend on."""

    presets: dict[str, Preset]  # by input
    seed: int = 0
    # Rows are repeated up to the paper's count, or one site's model would get too few steps.
    least_per_class: int = 2500
    test_per_class: int = 1000  # of a simulated site


@dataclass(frozen=True)
class _Job:
    """One model, and the places in the list of sites that it is trained and tested on."""

    name: str
    input: str
    training: str
    train: Sequence[int]
    test: Sequence[int]


@dataclass(frozen=True)
class _Work:
    """What a worker needs. Rows go by way of the folder."""

    folder: Path
    settings: Settings
    device: str | None

    def data(self, place: int, use: str) -> Path:
        return self.folder / "data" / f"{place + 1:02}-{use}.safetensors"

    def result(self, job: _Job) -> Path:
        return self.folder / "runs" / f"{job.name}.json"

    def store(self, place: int, train: Dataset, test: Dataset) -> None:
        save_dataset(train, self.data(place, "train"))
        save_dataset(test, self.data(place, "test"))

    def simulate(self, place: int, site: Site) -> None:
        settings = self.settings
        made = simulate(site, settings.seed, settings.test_per_class, list(settings.presets))
        self.store(place, *made)

    def load(self, place: int, use: str, input: str) -> Dataset:
        dataset = load_dataset(self.data(place, use))
        return replace(dataset, rows={input: dataset.input(input)})

    def run(self, job: _Job) -> None:
        model = load_model() if job.training == SUPPLIED else self.fit(job)
        rows = [
            {"input": job.input, "training": job.training}
            | _measure(model, self.load(place, "test", job.input))
            for place in job.test
        ]
        write_text(self.result(job), json.dumps({"version": VERSION, "results": rows}))

    def fit(self, job: _Job) -> Model:
        seed, least = self.settings.seed, self.settings.least_per_class
        train = level_sites(concatenate(self.load(p, "train", job.input) for p in job.train), seed)
        if len(train) < 2 * least:
            train = oversample(train, seed, least)
        preset = self.settings.presets[job.input]
        return train_classifier(train, job.input, preset, seed, self.device, progress=False)[0]


def compare(
    folder: Path,
    sites: Sequence[Site | Recorded],
    settings: Settings,
    device: str | None = None,
    progress: bool = True,
    client: Any = None,
) -> dict[str, Any]:
    """Train the models that `folder` lacks, and write results.json and tables.md.

    With a Dask `client`, its workers do the work, and must see `folder`.
    """
    if len(sites) < 2:
        raise InputError("a comparison needs two sites or more: see `nrwatch dataset --site`")
    if client is None:
        choose_device(device)
    _claim(folder, sites, settings)
    work = _Work(folder.absolute(), settings, device)
    jobs = _jobs(len(sites), list(settings.presets))

    def each(unit: str, calls: Sequence[Callable[[], None]]) -> None:
        bar = tqdm(run_jobs(calls, client), f"{unit}s", len(calls), unit=unit, disable=not progress)
        if failures := [result for result in bar if isinstance(result, Failure)]:
            raise failures[0].error()

    if to_do := [job for job in jobs if not work.result(job).exists()]:
        to_simulate = []
        for place, site in enumerate(sites):
            if isinstance(site, Recorded):
                work.store(place, site.train, site.test)
            elif not all(work.data(place, use).exists() for use in ("train", "test")):
                to_simulate.append(partial(work.simulate, place, site))
        each("site", to_simulate)
        each("model", [partial(work.run, job) for job in to_do])

    rows = [row for job in jobs for row in _read(work.result(job), "results")]
    averages = means(rows, settings.seed)
    results = {"version": VERSION, "means": averages, "results": rows}
    write_text(folder / "results.json", json.dumps(results, indent=1))
    write_text(folder / "tables.md", tables(rows, averages))
    return results


def _jobs(count: int, inputs: Sequence[str]) -> list[_Job]:
    """The longest first, so that no worker is left with one at the end."""
    every = range(count)
    jobs = [_Job(f"{input}-{POOLED}", input, POOLED, every, every) for input in inputs]
    for training in (LEFT_OUT, PER_SITE):
        for input in inputs:
            for place in every:
                train = [place] if training == PER_SITE else [p for p in every if p != place]
                name = f"{input}-{training}-{place + 1:02}"
                jobs.append(_Job(name, input, training, train, [place]))
    if (input := load_model().input) in inputs:
        jobs.append(_Job(SUPPLIED, input, SUPPLIED, [], every))
    return jobs


def _measure(model: Model, test: Dataset) -> Row:
    scores = model.score(test.input(model.input))
    jammed, clean = scores[test.labels == 1], scores[test.labels == 0]
    auc = float(mannwhitneyu(jammed, clean).statistic / (len(jammed) * len(clean)))
    return {"site": str(test.site[0]), **summarize(test.labels, scores), "auc": auc}


def _claim(folder: Path, sites: Sequence[Site | Recorded], settings: Settings) -> None:
    """Before any work, so that a folder never mixes two experiments or loses other files."""
    supplied = np.frombuffer(DEFAULT_MODEL.read_bytes(), np.uint8)
    digest = fingerprint(settings, supplied, *map(_definition, sites))
    stamp = folder / "settings.json"
    if stamp.exists():
        if _read(stamp, "fingerprint") != digest:
            raise InputError(f"{folder} is of other sites or settings; choose another folder")
    elif any((folder / name).exists() for name in ("data", "runs", "results.json", "tables.md")):
        raise InputError(f"{folder} holds other results; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_text(
            stamp, json.dumps({"version": VERSION, "fingerprint": digest, **asdict(settings)})
        )
        for name in ("data", "runs"):
            (folder / name).mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error


def _definition(site: Site | Recorded) -> str:
    if isinstance(site, Site):
        return fingerprint(site)
    arrays = [a for part in (site.train, site.test) for a in (part.labels, *part.rows.values())]
    return fingerprint(site.name, *arrays)


def _read(path: Path, key: str) -> Any:
    try:
        stored = json.loads(path.read_bytes())
        version, value = stored["version"], stored[key]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged; delete it, or choose another folder") from error
    if version != VERSION:
        raise InputError(f"{path} is of another version of nrwatch; choose another folder")
    return value
