import numpy as np
import pytest
import safetensors.torch
import torch

from nrwatch.errors import InputError
from nrwatch.models import files
from nrwatch.models.autoencoder import Architecture, Classifier
from nrwatch.models.files import DEFAULT_MODEL, Model, load_model
from nrwatch.models.tail import Tail


@pytest.mark.parametrize("on_error", [False, True])
def test_a_model_comes_back_the_same(tmp_path, on_error):
    network = Classifier(Architecture("magnitude", 1, 64, on_error=on_error)).eval()
    network.offset += 2
    model = Model(network, Tail(1.0, 2.0, 3.0))
    (tmp_path / "m").write_bytes(model.to_bytes())
    rows = np.random.default_rng(0).random((5, 1, 64), np.float32)
    loaded = load_model(tmp_path / "m")
    np.testing.assert_array_equal(loaded.score(rows), model.score(rows))
    assert loaded.tail == model.tail


def test_the_default_model_is_small():
    assert DEFAULT_MODEL.stat().st_size < 1e6


def test_bad_files_name_their_cause(tmp_path, monkeypatch):
    (tmp_path / "cut").write_bytes(DEFAULT_MODEL.read_bytes()[:-9])
    torch.save({}, tmp_path / "pickle")
    safetensors.torch.save_file({"w": torch.ones(1)}, tmp_path / "foreign")
    model = load_model()
    with monkeypatch.context() as patch:
        patch.setattr(files, "VERSION", files.VERSION + 1)
        (tmp_path / "newer").write_bytes(model.to_bytes())
    causes = {"cut": "damaged", "pickle": "not a safetensors", "foreign": "not an nrwatch"}
    for name, cause in {**causes, "newer": "newer nrwatch", "missing": "cannot read"}.items():
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path / name)


def test_the_tail_extrapolates_an_exponential():
    tail = Tail.fit(np.random.default_rng(0).exponential(size=200_000))
    assert tail.threshold(1e-7) == pytest.approx(np.log(1e7), rel=0.05)
