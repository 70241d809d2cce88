"""The paper's experiment over several sites, kept in a folder so that it can be continued."""

import json
import threading
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from nrwatch.batch.cluster import Failure, run_jobs
from nrwatch.batch.store import make_folder
from nrwatch.errors import InputError
from nrwatch.io.atomic import require_writable, write_text
from nrwatch.training.checkpoint import choose_device, fingerprint
from nrwatch.training.gan import load_gan_preset
from nrwatch.training.preset import load_preset
from nrwatch.training.reproduce_site import Settings, run_site
from nrwatch.training.reproduce_tables import gathered, tables
from nrwatch.training.sites import Site

VERSION = 1
_FIELDS = ("protocol", "site", "model", "accuracy", "precision", "recall", "f1", "far", "mdr")
_torch_state = threading.Lock()  # a worker's threads share one random state


def paper_settings(seed: int = 0) -> Settings:
    """Tables II and III."""
    models = {name: load_preset(name.lower()) for name in ("CAE", "CDAE", "CSAE")}
    return Settings(load_gan_preset(), models, seed)


def reproduce(
    folder: Path,
    sites: Sequence[Site],
    settings: Settings,
    device: torch.device | str | None = None,
    progress: bool = True,
    client: Any = None,
) -> list[dict[str, Any]]:
    """Run the sites that `folder` lacks, write the tables, and return every site's result.

    `client` is a Dask client, or None for this process. If a site fails, the others still finish
    and are kept, but no table is written without it.
    """
    if client is None:  # workers may have a GPU that this machine lacks
        choose_device(device)
    make_folder(folder / "sites")
    # All of them, and before any work, so that a folder never mixes two experiments.
    stored = {path: _load(path, settings) for path in sorted(folder.glob("sites/*.json"))}
    for site in sites:
        path = _path(folder, site)
        if path in stored and stored[path]["definition"] != fingerprint(site):
            raise InputError(f"{path} is of another site; delete it, or choose another folder")
    missing = [site for site in sites if _path(folder, site) not in stored]
    bars = progress and client is None
    jobs = (
        partial(_run, site, settings, device, bars, _path(folder.absolute(), site))
        for site in missing
    )
    outcomes = tqdm(run_jobs(jobs, client), "sites", len(missing), disable=not progress)
    failed = [(s, f) for s, f in zip(missing, outcomes, strict=True) if isinstance(f, Failure)]
    if failed:
        causes = "; ".join(f"site {site.number}: {failure.message}" for site, failure in failed)
        raise Failure(causes, min(failure.status for _, failure in failed)).error()
    results = [_load(_path(folder, site), settings)["result"] for site in sites]
    rows = [{name: row[name] for name in _FIELDS} for row in gathered(results, "results")]
    write_text(folder / "results.json", json.dumps(rows, indent=1))
    for kind in ("augmentation", "fidelity"):
        write_text(folder / f"{kind}.json", json.dumps(gathered(results, kind), indent=1))
    write_text(folder / "tables.md", tables(results))
    return results


def _run(
    site: Site, settings: Settings, device: torch.device | str | None, progress: bool, path: Path
) -> None:
    with _torch_state:
        if path.exists():  # a worker finished it, and died before saying so
            return
        require_writable(path)
        # Sums depend on how many threads share them, and results must not depend on the machine.
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            result = run_site(site, settings, choose_device(device), progress)
        finally:
            torch.set_num_threads(threads)
    stored = {**_stamp(settings), "definition": fingerprint(site), "result": result}
    write_text(path, json.dumps(stored))


def _path(folder: Path, site: Site) -> Path:
    return folder / "sites" / f"{site.number:02}.json"


def _stamp(settings: Settings) -> dict[str, Any]:
    """As it reads back from JSON, with lists for tuples."""
    return {"version": VERSION, "settings": json.loads(json.dumps(asdict(settings)))}


def _load(path: Path, settings: Settings) -> dict[str, Any]:
    try:
        file = json.loads(path.read_bytes())
        stored = {name: file[name] for name in ("version", "settings", "definition", "result")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged; delete it to run that site again") from error
    if not _stamp(settings).items() <= stored.items():
        raise InputError(f"{path} was made with other settings; repeat them, or use another folder")
    return stored
