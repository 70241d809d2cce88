"""Reading only parts of a recording gives what pushing all of it gives."""

import numpy as np
import pytest

from nrwatch.io.captures import CaptureReader, open_capture
from nrwatch.receiver import Receiver, SearchConfig
from nrwatch.sim import Scene, Simulation

RATE = 7.68e6


@pytest.mark.parametrize(("start", "count"), [(-9, 4), (-3, 70_010), (5, 40_000), (70_005, 3)])
def test_take_decodes_and_pads_with_zeros(tmp_path, start, count):
    stored = np.random.default_rng(0).integers(-30_000, 30_000, 140_000).astype("<i2")
    stored.tofile(tmp_path / "a.ci16")
    padded = np.pad((stored[::2] + 1j * stored[1::2]) / 32768, 10)
    taken = CaptureReader(open_capture(tmp_path / "a.ci16", RATE)).take(start, count)
    np.testing.assert_array_equal(taken, padded[start + 10 :][:count])


def test_read_and_finish_equal_push_and_flush(tmp_path):
    samples = Simulation(Scene(RATE)).render(0, round(0.121 * RATE))
    samples.tofile(tmp_path / "a.cf32")
    reader = CaptureReader(open_capture(tmp_path / "a.cf32", RATE))
    reading, pushing = Receiver(SearchConfig(RATE)), Receiver(SearchConfig(RATE))
    read = [ssb for _ in reader.steps(len(samples)) for ssb in reading.read(reader)]
    assert len(read) == 6
    read += reading.finish(reader)
    assert len(read) == 7
    for ours, theirs in zip(read, pushing.push(samples) + pushing.flush(), strict=True):
        assert ours.sample == theirs.sample
        np.testing.assert_array_equal(ours.residual, theirs.residual)
