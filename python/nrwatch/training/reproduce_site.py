"""The paper's experiment at one site, as a pure function of the site and the settings."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.stats import mannwhitneyu

from nrwatch.models.files import Model
from nrwatch.training.autoencoder import Preset, train_classifier
from nrwatch.training.dataset import Dataset, split
from nrwatch.training.gan import GanPreset, generate, top_up, train_gan
from nrwatch.training.metrics import classification_metrics
from nrwatch.training.recipe import oversample
from nrwatch.training.reproduce_fidelity import fidelity
from nrwatch.training.sites import Site, reinjected, site_dataset, site_seed, site_test_set

PAPER_INPUT = "magnitude"
TEST_SHARE = 0.2
_EXAMPLE_LEVELS = 400


@dataclass(frozen=True)
class Settings:
    """Everything but the site that the results depend on."""

    gan: GanPreset
    models: dict[str, Preset]  # by the name in the tables; "CAE" compares the augmentations
    seed: int = 0
    per_class: int = 2500  # training rows, once augmented
    test_per_class: int = 1000
    inputs: tuple[str, ...] = (PAPER_INPUT, "residual")  # those to compare augmentations on


def run_site(
    site: Site, settings: Settings, device: torch.device | None = None, progress: bool = True
) -> dict[str, Any]:
    """Both protocols at one site. The result is ready for JSON."""
    seed = site_seed(settings.seed, site)
    whole = site_dataset(site, seed, inputs=settings.inputs)
    run = _Run(site.number, settings, seed, device, progress)
    result: dict[str, Any] = {
        "site": site.number,
        "name": site.name,
        "jammed": int(whole.labels.sum()),
        "clean": int((whole.labels == 0).sum()),
        "results": [],
        "augmentation": [],
        "fidelity": [],
    }

    made, result["losses"] = run.generated(whole, PAPER_INPUT)
    train, test = split(made, TEST_SHARE, seed)
    for model in settings.models:
        measured = _measure(run.fit(train, PAPER_INPUT, model), test)
        result["results"].append(run.row(protocol="paper", model=model, **measured))

    train, test = held_out_split(site, whole, settings, seed)
    noisy = reinjected(site, seed, train, settings.per_class, inputs=settings.inputs)
    for input in settings.inputs:
        _held_out(run, input, train, noisy, test, result)
    return result


def held_out_split(
    site: Site, whole: Dataset, settings: Settings, seed: int
) -> tuple[Dataset, Dataset]:
    """(train, test). A fifth of a site holds some seven clean SSBs, so fresh ones replace it."""
    test = site_test_set(site, seed, settings.test_per_class, inputs=settings.inputs)
    return split(whole, TEST_SHARE, seed)[0], test


@dataclass(frozen=True)
class _Run:
    site: int
    settings: Settings
    seed: int
    device: torch.device | None
    progress: bool

    def generated(self, real: Dataset, input: str) -> tuple[Dataset, dict[str, list[float]]]:
        generator, losses = train_gan(
            real, input, self.settings.gan, self.seed, self.device, progress=self.progress
        )
        return generate(generator, self.settings.per_class, self.seed), losses

    def fit(self, train: Dataset, input: str, model: str) -> Model:
        preset = self.settings.models[model]
        fitted, _ = train_classifier(
            train, input, preset, self.seed, self.device, progress=self.progress
        )
        return fitted

    def row(self, **fields: Any) -> dict[str, Any]:
        return {"site": self.site, **fields}


def _held_out(
    run: _Run, input: str, train: Dataset, noisy: Dataset, test: Dataset, result: dict[str, Any]
) -> None:
    """Add one input's rows to `result`. Nothing here is fitted to `test`."""
    made, _ = run.generated(train, input)
    recipes = {
        "none": train,
        "oversampling": oversample(train, per_class=run.settings.per_class),
        "fresh-noise": noisy,
        "gan": made,
        "gan-and-real": top_up(train, made, run.settings.per_class),
    }
    fit = cache(lambda recipe, model: run.fit(recipes[recipe], input, model))
    for recipe in recipes:
        measured = _measure(fit(recipe, "CAE"), test)
        result["augmentation"].append(run.row(input=input, augmentation=recipe, **measured))
    pairs = [[d.input(input)[d.labels == label] for d in (test, made)] for label in (0, 1)]
    for label, (real, generated) in enumerate(pairs):
        measured = fidelity(real, generated, label, fit("oversampling", "CAE").score)
        result["fidelity"].append(run.row(input=input, label=label, **measured))
    if input == PAPER_INPUT:
        for model in run.settings.models:
            measured = _measure(fit("gan", model), test)
            result["results"].append(run.row(protocol="held-out", model=model, **measured))
        result["examples"] = [
            {"received": _example(real), "generated": _example(generated)}
            for real, generated in pairs
        ]


def _measure(model: Model, test: Dataset) -> dict[str, float]:
    """The paper's metrics at its threshold of 0.5, and the ROC's area, which needs none."""
    scores = model.score(test.input(model.input))
    jammed, clean = scores[test.labels == 1], scores[test.labels == 0]
    return {
        **classification_metrics(test.labels, scores),
        "auc": float(mannwhitneyu(jammed, clean).statistic / (len(jammed) * len(clean))),
        "test_jammed": len(jammed),
        "test_clean": len(clean),
    }


def _example(rows: np.ndarray) -> dict[str, list[float]]:
    levels = rows[:_EXAMPLE_LEVELS].mean(axis=(1, 2))
    return {"row": rows[0, 0].tolist(), "levels": levels.tolist()}
