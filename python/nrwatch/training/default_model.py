"""Makes the model that comes with nrwatch: `python -m nrwatch.training.default_model`."""

from dataclasses import replace

import numpy as np
from tqdm import trange

from nrwatch.detection.beam import Beam
from nrwatch.detection.inputs import INPUTS
from nrwatch.io.atomic import atomic_write
from nrwatch.models.files import DEFAULT_MODEL
from nrwatch.models.tail import Tail
from nrwatch.sim import Cell, Channel, Jammer, Scene
from nrwatch.training.autoencoder import load_preset, train_classifier
from nrwatch.training.dataset import Dataset
from nrwatch.training.observe import observe

_SCENES, _CALIBRATION_SCENES = 100, 30


def _rows(seed: int, jam: bool) -> tuple[np.ndarray, np.ndarray]:
    """One random site: a second to learn it, then clean air and ever different jammers in turn."""
    rng = np.random.default_rng([1, seed])
    snr_db = rng.uniform(0, 40)
    spans = [(1.3 + 0.2 * n, 1.4 + 0.2 * n) for n in range(8 if jam else 0)]
    jammers = tuple(Jammer("barrage", snr_db + rng.triangular(-45, 8, 10), (s,)) for s in spans)
    profile = f"TDL-{rng.choice(list('ABCDE'))}"
    channel = Channel(profile, 10 ** rng.uniform(-7.7, -6.4), 10 ** rng.uniform(0, 2.4))
    cell = Cell(pci=int(rng.integers(1008)), channel=channel, delay_s=0.005)
    scene = Scene(3.84e6, 632.55e6, (cell,), snr_db, rng.uniform(-5, 5), jammers, seed)
    beam, rows, labels = Beam(1.0), [], []
    for observation in observe(scene, 2.9):
        if (row := INPUTS["residual"].row(beam.read(observation))) is not None:
            rows.append(row)
            labels.append(any(start <= observation.time_s < end for start, end in spans))
    return np.array(rows, np.float32).reshape(-1, 7, 240), np.array(labels, np.float32)


def main() -> None:
    made = [_rows(seed, True) for seed in trange(_SCENES)]
    rows, labels = (np.concatenate(part) for part in zip(*made, strict=True))
    dataset = Dataset(
        {"residual": rows},
        labels.astype(np.uint8),
        np.full(len(rows), np.nan, np.float32),
        np.full(len(rows), "simulated"),
        np.arange(len(rows)),
    )
    preset = replace(load_preset("default"), batch_size=128, classifier_epochs=10)
    model, _ = train_classifier(dataset, "residual", preset, seed=0)

    clean = np.concatenate([_rows(_SCENES + n, False)[0] for n in trange(_CALIBRATION_SCENES)])
    with atomic_write(DEFAULT_MODEL) as file:
        file.write(replace(model, tail=Tail.fit(model.score(clean))).to_bytes())


if __name__ == "__main__":
    main()
