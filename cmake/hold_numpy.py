"""Adds to a wheel's dependencies the NumPy release that this machine's GNU Radio runs with.

GNU Radio is not a pip package, so pip would upgrade NumPy under it for the sake of a newer SciPy
or Matplotlib, after which it no longer imports. scikit-build-core calls these two functions.
"""

import subprocess
import sys

_PROBE = "import gnuradio, numpy; print(*numpy.__version__.split('.')[:2], sep='.')"


def dynamic_metadata(*_: object) -> dict[str, list[str]]:
    # -E looks past pip's build isolation, at the environment being installed into.
    probe = subprocess.run([sys.executable, "-E", "-c", _PROBE], capture_output=True, text=True)
    return {"dependencies": [] if probe.returncode else [f"numpy=={probe.stdout.strip()}.*"]}


def dynamic_wheel(*_: object) -> dict[str, bool]:
    """A wheel's list may differ from that of the sdist it was built from."""
    return {"dependencies": True}
