from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from nrwatch.models.autoencoder import Architecture, Classifier
from nrwatch.models.files import Model, load_model
from nrwatch.models.tail import Tail


@pytest.mark.parametrize("on_error", [False, True])
@pytest.mark.parametrize("kernel", [None, 5])
@pytest.mark.parametrize(("planes", "length", "statistics"), [(7, 240, 8), (1, 61, 0)])
def test_a_few_rows_score_as_the_network_scores_them(planes, length, statistics, kernel, on_error):
    torch.manual_seed(0)
    shape = Architecture(
        "any", planes, length, kernel=kernel, dropout=0.5, statistics=statistics, on_error=on_error
    )
    network = Classifier(shape).eval()
    network.offset.normal_()
    network.scale.uniform_(0.5, 2)
    model = Model(network, Tail())
    batches = [3 * torch.randn(count, planes, length) for count in (1, 1, 3, 3, 16, 17, 1)]
    scores = [model.score(batch.numpy()) for batch in batches]  # none may overwrite another
    for batch, ours in zip(batches, scores, strict=True):
        np.testing.assert_allclose(ours, network(batch).detach(), rtol=1e-5, atol=1e-6)


def test_threads_can_share_a_model():
    model = load_model()
    batches = np.random.default_rng(0).normal(size=(100, 2, 7, 240)).astype(np.float32)
    with ThreadPoolExecutor(3) as pool:
        scores = list(pool.map(model.score, batches))
    np.testing.assert_allclose(scores, list(map(model.score, batches)), rtol=1e-5, atol=1e-5)
