"""The paper's experiment over several sites, kept in a folder so that it can be continued."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write, require_writable
from nrwatch.training.checkpoint import choose_device, fingerprint
from nrwatch.training.gan import load_gan_preset
from nrwatch.training.preset import load_preset
from nrwatch.training.reproduce_site import Settings, run_site
from nrwatch.training.reproduce_tables import gathered, tables
from nrwatch.training.sites import Site

VERSION = 1
_FIELDS = ("protocol", "site", "model", "accuracy", "precision", "recall", "f1", "far", "mdr")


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
) -> list[dict[str, Any]]:
    """Run the sites that `folder` lacks, write the tables, and return every site's result."""
    device = choose_device(device)
    try:
        (folder / "sites").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    require_writable(folder / "sites" / "any.json")
    # All of them, and before any work, so that a folder never mixes two experiments.
    stored = {path: _load(path, settings) for path in sorted(folder.glob("sites/*.json"))}
    for site in sites:
        path = _path(folder, site)
        if path in stored and stored[path]["definition"] != fingerprint(site):
            raise InputError(f"{path} is of another site; delete it, or choose another folder")
    results = []
    for site in tqdm(sites, "sites", unit="site", disable=not progress):
        path = _path(folder, site)
        if path not in stored:
            stored[path] = {
                **_stamp(settings),
                "definition": fingerprint(site),
                "result": run_site(site, settings, device, progress),
            }
            _write(path, json.dumps(stored[path]))
        results.append(stored[path]["result"])
    rows = [{name: row[name] for name in _FIELDS} for row in gathered(results, "results")]
    _write(folder / "results.json", json.dumps(rows, indent=1))
    for kind in ("augmentation", "fidelity"):
        _write(folder / f"{kind}.json", json.dumps(gathered(results, kind), indent=1))
    _write(folder / "tables.md", tables(results))
    return results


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


def _write(path: Path, text: str) -> None:
    with atomic_write(path, "w") as file:
        file.write(text.rstrip() + "\n")
