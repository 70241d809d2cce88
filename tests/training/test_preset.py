from importlib.resources import files

import pytest

from nrwatch.errors import InputError
from nrwatch.training.preset import load_preset


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("cae", (30, "adam", 0, 0, False)),
        ("cdae", (15, "adagrad", 0.3, 0, True)),
        ("csae", (15, "sgd", 0, 0.01, True)),
    ],
)
def test_the_presets_are_table_iii(name, column):
    p = load_preset(name)
    assert (p.autoencoder_epochs, p.autoencoder_optimizer) == column[:2]
    assert (p.noise_factor, p.sparsity_factor, p.on_error) == column[2:]
    assert (len(p.widths), p.dropout, p.batch_size, p.learning_rate) == (3, 0.2, 200, 1e-4)
    assert (p.classifier_epochs, p.classifier_optimizer) == (30, "adam")
    assert (p.sparsity_probability, p.schedule, p.weight_decay) == (0.05, "constant", 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("dropout:", "drop_out:", "drop_out"),
        ("hidden: 256", "", "hidden"),
        ("batch_size: 200", "batch_size: 200.0", "batch_size"),
        ("kernel: null", "kernel: 4", "kernel"),
        ("[16, 4, 2]", "[16, 4]", "as many strides"),
        ("[16, 4, 2]", "[16", "not YAML"),
        ("version: 1", "version: 2", "version"),
    ],
)
def test_a_mistake_is_named(old, new, cause, tmp_path):
    text = (files("nrwatch.training") / "presets" / "cae.yaml").read_text()
    (tmp_path / "p").write_text(text.replace(old, new))
    with pytest.raises(InputError) as error:
        load_preset(tmp_path / "p")
    assert cause in str(error.value).removeprefix(str(tmp_path))
