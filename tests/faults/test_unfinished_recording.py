import numpy as np
import pytest

from nrwatch.errors import InputError
from nrwatch.io.writer import write_sigmf


def test_live_samples_outlast_a_failure_and_later_writers(tmp_path):
    samples = np.arange(100, dtype=np.complex64)

    def chunks():
        yield samples
        raise RuntimeError("the radio has gone")

    with pytest.raises(RuntimeError):
        write_sigmf(tmp_path / "take", chunks(), 1e6, live=True)
    write_sigmf(tmp_path / "other", [samples], 1e6, live=True)
    with pytest.raises(InputError, match="unfinished recording"):
        write_sigmf(tmp_path / "take", [samples], 1e6, live=True)
    np.testing.assert_array_equal(np.fromfile(tmp_path / "take.unfinished.cf32", "<c8"), samples)
    assert not (tmp_path / "other.unfinished.cf32").exists()
