"""The paper's figures, drawn from the sites' stored results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nrwatch.io.atomic import atomic_write

Results = Sequence[dict[str, Any]]  # one for each site, from `training.reproduce_site.run_site`
_CLASSES = ("clean", "jammed")
_DPI = 80


def draw_figures(results: Results, folder: Path) -> None:
    for name, draw in {
        "gan-losses": _losses,
        "accuracy": _accuracy,
        "real-and-generated": _examples,
    }.items():
        figure = Figure(layout="constrained")
        draw(figure, results)
        with atomic_write(folder / f"{name}.png") as file:
            figure.savefig(file, format="png", dpi=_DPI)


def _losses(figure: Figure, results: Results) -> None:
    """Figure 4."""
    figure.set_size_inches(11, 3.2)
    figure.suptitle("CWGAN-GP on each whole site (thin lines), and the mean")
    titles = {
        "critic": "Critic loss (equation 9)",
        "generator": "Generator loss (equation 10)",
        "wasserstein": "Wasserstein estimate",
    }
    for axes, (name, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        curves = np.array([result["losses"][name] for result in results])
        epochs = np.arange(1, curves.shape[1] + 1)
        axes.plot(epochs, curves.T, color="C0", alpha=0.35, linewidth=0.8)
        axes.plot(epochs, curves.mean(axis=0), color="black")
        axes.set(title=title, xlabel="Epoch")
        axes.locator_params(axis="x", integer=True)


def _accuracy(figure: Figure, results: Results) -> None:
    """Figure 5, once for each protocol."""
    figure.set_size_inches(11, 5)
    rows = [row for result in results for row in result["results"]]
    protocols, models = (list(dict.fromkeys(r[key] for r in rows)) for key in ("protocol", "model"))
    positions, width = np.arange(len(results)), 0.8 / len(models)
    panels = figure.subplots(len(protocols), sharex=True)
    for axes, protocol in zip(panels, protocols, strict=True):
        for index, model in enumerate(models):
            chosen = [r for r in rows if (r["protocol"], r["model"]) == (protocol, model)]
            heights = [100 * row["accuracy"] for row in chosen]
            axes.bar(positions - 0.4 + (index + 0.5) * width, heights, width, label=model)
        axes.axhline(50, color="black", linestyle=":", label="Chance")
        axes.set(title=f"Protocol: {protocol}", ylabel="Accuracy (%)", ylim=(0, 100))
    panels[-1].set_xticks(positions, [str(result["site"]) for result in results])
    panels[-1].set_xlabel("Simulated site")
    panels[0].legend(loc="upper left", bbox_to_anchor=(1, 1))


def _examples(figure: Figure, results: Results) -> None:
    """One real and one generated SSB of each class, and the spread of their levels."""
    figure.set_size_inches(11, 4.6)
    figure.suptitle(f"Site {results[0]['site']}: received SSBs and generated ones")
    grid = figure.subplots(2, 3, sharey=True, sharex="col", width_ratios=(3, 3, 1.6))
    for panels, name, example in zip(grid, _CLASSES, results[0]["examples"], strict=True):
        bins = np.histogram_bin_edges([x for part in example.values() for x in part["levels"]], 20)
        for index, kind in enumerate(("received", "generated")):
            panels[index].plot(example[kind]["row"], color=f"C{index}", linewidth=0.5)
            panels[index].set_title(f"{kind.capitalize()}, {name}")
            panels[2].hist(
                example[kind]["levels"],
                bins,
                orientation="horizontal",
                color=f"C{index}",
                alpha=0.6,
            )
        panels[0].set_ylabel("|I/Q|")
        panels[2].set_title("Mean level of each SSB")
    for axes, label in zip(grid[-1], ("Sample", "Sample", "SSBs"), strict=True):
        axes.set_xlabel(label)
