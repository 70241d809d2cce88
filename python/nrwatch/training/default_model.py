"""Makes the model that comes with nrwatch: `python -m nrwatch.training.default_model`."""

import numpy as np
import torch
from torch import nn
from tqdm import trange

from nrwatch.detection.beam import Beam
from nrwatch.detection.inputs import INPUTS
from nrwatch.models.autoencoder import Architecture, Autoencoder, Classifier
from nrwatch.models.files import DEFAULT_MODEL, Model
from nrwatch.models.tail import Tail
from nrwatch.sim import Cell, Channel, Jammer, Scene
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
    torch.manual_seed(0)
    made = [_rows(seed, True) for seed in trange(_SCENES)]
    rows, labels = (torch.from_numpy(np.concatenate(part)) for part in zip(*made, strict=True))
    kind = INPUTS["residual"]
    architecture = Architecture("residual", kind.planes, kind.length, statistics=kind.statistics)

    autoencoder = Autoencoder(architecture)
    optimizer = torch.optim.Adam(autoencoder.parameters(), 2e-3)
    for _ in trange(3):
        for batch in torch.randperm(len(rows)).split(128):
            optimizer.zero_grad()
            nn.functional.mse_loss(autoencoder(rows[batch]), rows[batch]).backward()
            optimizer.step()
    network = Classifier(architecture, autoencoder)
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in trange(10):
        for batch in torch.randperm(len(rows)).split(128):
            optimizer.zero_grad()
            logits = network(rows[batch])
            nn.functional.binary_cross_entropy_with_logits(logits, labels[batch]).backward()
            optimizer.step()

    clean = np.concatenate([_rows(_SCENES + n, False)[0] for n in trange(_CALIBRATION_SCENES)])
    scores = Model(network.eval(), Tail()).score(clean)
    DEFAULT_MODEL.write_bytes(Model(network, Tail.fit(scores)).to_bytes())


if __name__ == "__main__":
    main()
