"""`nrwatch doctor` on a broken installation. .ci/wheel runs it on a sound one."""

import os
import subprocess
import sys


def test_names_each_fault_with_its_remedy(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('libtorch is gone')")
    (tmp_path / "gnuradio.py").write_text("import os; os._exit(9)")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        [sys.executable, "-m", "nrwatch", "doctor"],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    lines = done.stdout.splitlines()
    faults = [(line, lines[i + 1]) for i, line in enumerate(lines) if line.startswith("PROBLEM")]
    assert done.returncode == 1
    (torch, mend_torch), (gnuradio, mend_gnuradio) = faults
    assert "libtorch is gone" in torch
    assert "pip install --force-reinstall torch numpy==" in mend_torch
    assert "crashed with status 9" in gnuradio
    assert "install" in mend_gnuradio
