"""Makes the model that comes with nrwatch: `python -m nrwatch.training.default_model`.

With `--without KIND... --out FOLDER` it also makes one for each of those kinds of jammer, trained
without it, to measure how the detector does on jammers that it has never met.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from tqdm import tqdm

from nrwatch.io.atomic import atomic_write
from nrwatch.models.classes import CLASSES, JAMMERS
from nrwatch.models.files import Model
from nrwatch.models.tail import Tail
from nrwatch.training.autoencoder import architecture_for, fit_network, load_preset
from nrwatch.training.default_rows import site_rows
from nrwatch.training.default_tables import describe

_SITES = 1600
_HOLD_OUT = 8  # one site in so many


def make_rows(sites: int = _SITES, jobs: int | None = None) -> NDArray[np.void]:
    with ProcessPoolExecutor(jobs) as pool:
        return np.concatenate(list(tqdm(pool.map(site_rows, range(sites)), "sites", sites)))


def train(rows: NDArray[np.void], without: str | None = None) -> Model:
    """Fit the network to most of the sites, and its temperature and tail to the rest."""
    classes = tuple(name for name in CLASSES if name != without)
    columns = np.array(
        [classes.index(name) if name in classes else 0 for name in CLASSES], np.uint8
    )
    labels = columns[rows["label"]]
    wanted = np.array(CLASSES)[rows["cause"]] != without
    fitted, checked = wanted & ~_held_out(rows), wanted & _held_out(rows)

    preset = load_preset("field")
    shape = replace(architecture_for("residual", preset), classes=classes, centred=True)
    network, _ = fit_network(shape, rows["row"][fitted], labels[fitted], preset, 0, "cpu")
    model, fresh = Model(network, Tail()), rows["row"][checked].astype(np.float32)
    factor = sharpness(model.classify(fresh), labels[checked])
    with torch.no_grad():
        for parameter in network.head[-1].parameters():
            parameter.mul_(factor)
    clean = fresh[rows["cause"][checked] == CLASSES.index("clean")]
    return replace(model, tail=Tail.fit(model.score(clean)))


def sharpness(logits: NDArray[np.float32], labels: NDArray[np.uint8]) -> float:
    """The factor on (n, classes) logits that makes these labels likeliest: 1 over a temperature."""

    def loss(factor: float) -> float:
        return -float(log_softmax(factor * logits, axis=1)[np.arange(len(labels)), labels].mean())

    return float(minimize_scalar(loss, bounds=(0.2, 5), options={"xatol": 1e-3}).x)


def _held_out(rows: NDArray[np.void]) -> NDArray[np.bool_]:
    held: NDArray[np.bool_] = rows["site"] % _HOLD_OUT == 0
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", nargs="+", choices=JAMMERS, default=[], metavar="KIND")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "models")
    parser.add_argument("--jobs", type=int, help="processes that make rows (default: one a core)")
    parser.add_argument("--rows", type=Path, help="a .npy file that keeps the rows between runs")
    args = parser.parse_args()
    if args.jobs is not None and args.jobs < 1:
        parser.error("--jobs must be 1 or more")
    if args.rows and args.rows.exists():
        rows = np.load(args.rows)
    else:
        rows = make_rows(jobs=args.jobs)
        if args.rows:
            with atomic_write(args.rows) as file:
                np.save(file, rows)
    args.out.mkdir(parents=True, exist_ok=True)
    for kind in [None, *args.without]:
        model, name = train(rows, kind), f"without-{kind}" if kind else "default"
        with atomic_write(args.out / f"{name}.safetensors") as file:
            file.write(model.to_bytes())
        if kind is None:
            print(describe(model, rows[_held_out(rows)]))


if __name__ == "__main__":
    main()
