import os
import signal
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

# A shell starts background jobs with SIGINT ignored, which the commands tested would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# As the commands do before NumPy loads. LAPACK rounds differently on more threads, and the tests
# compare commands run in this process with those on workers, bit for bit.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _state_home(tmp_path_factory):
    """Keeps saved baselines out of the real home, those of fixtures that tests share too."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STATE_DIRECTORY", raising=False)
        patch.setenv("XDG_STATE_HOME", str(folder := tmp_path_factory.mktemp("state")))
        yield folder


@pytest.fixture(autouse=True)
def state_home(_state_home, monkeypatch):
    """No test starts from the baseline that another saved."""
    monkeypatch.setenv("XDG_STATE_HOME", str(folder := _state_home / uuid.uuid4().hex))
    return folder


@pytest.fixture(scope="session")
def captures():
    """The folder of real recordings, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "captures"
    folder = Path(os.environ.get("NRWATCH_CAPTURES", default)).resolve()
    if not (folder / "truth.json").is_file():
        pytest.skip(f"no recordings in {folder}: set NRWATCH_CAPTURES to their folder")
    return folder
