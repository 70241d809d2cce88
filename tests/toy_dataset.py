"""A dataset that any working classifier can learn: noise, raised in the jammed rows."""

import numpy as np

from nrwatch.detection.inputs import INPUTS
from nrwatch.training.dataset import Dataset


def toy_dataset(clean=24, jammed=24, seed=0, inputs=tuple(INPUTS)):
    rng, count = np.random.default_rng(seed), clean + jammed
    labels = np.repeat(np.array([0, 1], np.uint8), [clean, jammed])
    level = (1 + labels[:, None, None]).astype(np.float32)
    rows = {
        name: level * rng.random((count, INPUTS[name].planes, INPUTS[name].length), np.float32)
        for name in inputs
    }
    unknown = np.full(count, np.nan, np.float32)
    return Dataset(rows, labels, unknown, np.full(count, "toy"), np.arange(count))
