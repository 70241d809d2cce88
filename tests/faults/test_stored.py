"""Every stored format: round trips, and files that are damaged or only look right."""

import io
import json
import os
from functools import cache

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nrwatch.blocks.detector import CaeDetector, _lean
from nrwatch.cli.main import main
from nrwatch.detection.calibration import calibrate
from nrwatch.detection.profile import load_profile
from nrwatch.errors import InputError
from nrwatch.io.events import write_records
from nrwatch.models.autoencoder import Architecture, Classifier
from nrwatch.models.files import DEFAULT_MODEL, Model, load_model
from nrwatch.models.gan import GanArchitecture, Generator, load_generator
from nrwatch.models.tail import Tail
from nrwatch.report.log import read_log
from nrwatch.sim import Cell, Scene
from nrwatch.training.checkpoint import Checkpoint
from nrwatch.training.dataset import Dataset, load_dataset, save_dataset
from nrwatch.training.observe import hinted, observe
from toy_dataset import toy_dataset

LOADERS = {
    "model": load_model,
    "generator": load_generator,
    "dataset": load_dataset,
    "profile": load_profile,
}
SEEDS = st.integers(0, 2**31)
WIDTHS = st.lists(st.integers(1, 6), min_size=1, max_size=3).map(tuple)


@cache
def profile_bytes(pci=42, seed=0):
    scene = Scene(3.84e6, 632.55e6, (Cell(pci=pci),), snr_db=25, seed=seed)
    return calibrate([list(observe(scene, 0.46))], hinted(scene), 0.46).profile.to_bytes()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    generator = Generator(GanArchitecture("magnitude", 1, 64, 4, (4, 4), (4,)))
    (folder / "generator").write_bytes(generator.to_bytes())
    (folder / "model").write_bytes(DEFAULT_MODEL.read_bytes())
    (folder / "profile").write_bytes(profile_bytes())
    save_dataset(toy_dataset(2, 2), folder / "dataset")
    return folder


@pytest.mark.parametrize("kind", LOADERS)
def test_foreign_files_folders_and_pipes_are_refused(folder, tmp_path, kind):
    os.mkfifo(tmp_path / "pipe")
    for path in [tmp_path, tmp_path / "pipe", *(folder / k for k in LOADERS if k != kind)]:
        with pytest.raises(InputError, match=r"not a regular file|not an nrwatch"):
            LOADERS[kind](path)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((kind, "version", value) for kind in LOADERS for value in (99, float("nan"), "1", -1)),
        *(("model", "tail/start", value) for value in (float("nan"), 1e30, "high", None)),
        ("model", "tail/scale", -1),
        ("model", "architecture/length", 10**12),
        ("model", "architecture/widths", [1] * 10**5),
        ("model", "architecture/strides", [0, 0, 0]),
        ("model", "architecture/input", {}),
        ("model", "scale", 0),
        ("model", "offset", np.inf),
        ("generator", "architecture/generator_widths", [1] * 10**5),
        ("generator", "architecture/length", 0),
        ("generator", "scale", np.nan),
        ("dataset", "sites", ["x" * 10**6]),
        ("dataset", "sites", 3),
        ("dataset", "labels", 7),
        ("dataset", "site", 99),
        ("profile", "rate_hz", 1e300),
        ("profile", "beams", [[0, 15000, 5000, 0, 0.02]]),
        ("profile", "0.baseline.noise_power", 1e300),
        ("profile", "0.baseline.level_var", 1e9),
        ("profile", "0.baseline.distortion", -5),
        ("profile", "0.history.means", 1e9),
        ("profile", "0.baseline.colour", 1e30),
    ],
    ids=lambda value: str(value)[:24],
)
def test_absurd_contents_are_refused(folder, tmp_path, kind, name, value):
    with safetensors.safe_open(folder / kind, "np") as file:
        ((key, text),) = file.metadata().items()
    tensors, description = safetensors.numpy.load_file(folder / kind), json.loads(text)
    if name in tensors:
        tensors[name] = np.full_like(tensors[name], value)
    else:
        section, _, field = name.rpartition("/")
        (description[section] if section else description)[field] = value
    safetensors.numpy.save_file(tensors, tmp_path / kind, {key: json.dumps(description)})
    with pytest.raises(
        InputError, match="newer" if (name, value) == ("version", 99) else "damaged"
    ):
        LOADERS[kind](tmp_path / kind)


@pytest.mark.parametrize("kind", LOADERS)
@given(place=st.floats(0, 1, exclude_max=True))
def test_a_file_cut_anywhere_is_refused(folder, kind, place):
    whole = (folder / kind).read_bytes()
    (folder / "cut").write_bytes(whole[: int(place * len(whole))])
    with pytest.raises(InputError, match="damaged"):
        LOADERS[kind](folder / "cut")


@pytest.mark.parametrize(
    "line",
    [
        '{"type":"ssb","time":1e400}',
        '{"type":"summary","version":1,"duration":NaN}',
        '{"type":"heartbeat","time":1,"cells":7,"verdicts":[]}',
        '{"type":"incident","start":"soon","pictures":{"grid":"!"}}',
        '{"type":"outage","start":-1e14,"end":1e14,"cause":"input","pci":null}',
        '{"type":"gap","time":1e14,"lost":-5,"cause":[]}',
    ],
)
def test_an_absurd_log_never_reads_as_clear(tmp_path, capsys, line):
    (tmp_path / "log").write_text('{"type":"start","version":1}\n' + line + "\n")
    assert main(["report", str(tmp_path / "log"), "--out", str(tmp_path / "page")]) in (0, 2)
    assert "No jamming" not in capsys.readouterr().out


@given(SEEDS, WIDTHS, st.sampled_from([None, 3]), st.booleans(), st.floats(-99, 99))
def test_models_and_generators_come_back(folder, seed, widths, kernel, on_error, start):
    torch.manual_seed(seed)
    shape = Architecture("magnitude", 1, 64, widths, (2,) * len(widths), kernel, on_error=on_error)
    model = Model(Classifier(shape).eval(), Tail(0.0, start, 1.0))
    generator = Generator(GanArchitecture("magnitude", 1, 64, 3, widths, widths))
    for stored, load in ((model, load_model), (generator, load_generator)):
        (folder / "trip").write_bytes(stored.to_bytes())
        assert load(folder / "trip").to_bytes() == stored.to_bytes()


@given(SEEDS, st.lists(st.text(st.characters(min_codepoint=1), max_size=9), min_size=1))
def test_datasets_come_back(folder, seed, sites):
    toy = toy_dataset(len(sites) - 1, 1, seed)
    dataset = Dataset(toy.rows, toy.labels, toy.sjr_db, np.array(sites), toy.source + seed)
    save_dataset(dataset, folder / "trip")
    np.testing.assert_equal(vars(load_dataset(folder / "trip")), vars(dataset))


@settings(max_examples=3)
@given(st.integers(0, 1007), SEEDS)
def test_profiles_come_back(folder, pci, seed):
    (folder / "trip").write_bytes(profile_bytes(pci, seed))
    assert load_profile(folder / "trip").to_bytes() == profile_bytes(pci, seed)


@given(SEEDS, st.lists(st.floats(allow_nan=False)))
def test_checkpoints_come_back(folder, seed, progress):
    torch.manual_seed(seed)
    saved, restored, cpu = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2), torch.device("cpu")
    Checkpoint(folder / "trip", "run", {"net": saved}, cpu).save(progress)
    assert Checkpoint(folder / "trip", "run", {"net": restored}, cpu).restore() == progress
    assert torch.equal(saved.weight, restored.weight)


@given(st.lists(st.text() | st.floats(allow_nan=False, allow_infinity=False) | st.none()))
def test_logs_come_back(folder, values):
    records = [{"type": "start", "version": 1}, *({"type": "notice", "v": v} for v in values)]
    write_records(text := io.StringIO(), records)
    (folder / "trip").write_text(text.getvalue())
    assert list(read_log(folder / "trip")) == records


def test_the_block_adds_its_log_to_no_other_file(folder):
    with pytest.raises(InputError, match="not an event log"):
        CaeDetector(log=folder / "profile")


def test_messages_hold_no_long_or_frequent_strings():
    assert _lean({"type": "incident", "pictures": {"grid": "eJw="}}) == {"type": "incident"}
    ssb = {"type": "ssb", "utc": "1970-01-01T00:01:00.500000Z"}
    assert _lean(ssb) == {"type": "ssb", "utc_s": 60.5}
