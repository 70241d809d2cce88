"""Check this installation, and give the command that mends each problem. Exits 1 if any."""

import argparse
import json
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from nrwatch import __version__
from nrwatch.cli.installed import blocks_folder

_PYTHON = shlex.quote(sys.executable)
_IN_CONDA = Path(sys.base_prefix, "conda-meta").is_dir()
# Module, and the name pip knows it by.
_LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "torch": "torch",
    "safetensors": "safetensors",
    "sigmf": "sigmf",
    "tqdm": "tqdm",
    "yaml": "pyyaml",
    "jsonschema": "jsonschema",
    "matplotlib": "matplotlib",
    "jinja2": "jinja2",
    "PIL": "pillow",
    "prometheus_client": "prometheus-client",
    "requests": "requests",
    "soundfile": "soundfile",
    "h5py": "h5py",
}
# GNU Radio's optional parts, and what needs each.
_COMPONENTS = {"qtgui": "the lab", "soapy": "SoapySDR", "uhd": "USRPs", "zeromq": "ZeroMQ input"}

_KERNELS = "from nrwatch import _kernels; result = _kernels.instruction_sets()"
_MODEL = "from nrwatch.detection import Detector, DetectorConfig; Detector(DetectorConfig())"
# A block is made, as a NumPy that GNU Radio was not built for can go unnoticed until then.
_GNURADIO = """
import numpy
from gnuradio import blocks, gr
blocks.vector_source_c(numpy.zeros(1, numpy.complex64))
result = gr.version()
"""
_GRC = """
from gnuradio import gr
from gnuradio.grc.core.platform import Platform
import inspect
newer = "install_prefix" in inspect.signature(Platform.Config).parameters
prefix = {"install_prefix": gr.prefix()} if newer else {}
grc = Platform(version=gr.version(), prefs=gr.prefs(), **prefix)
result = grc.config.block_paths
"""


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    remedy: str = ""
    optional: bool = False

    @property
    def state(self) -> str:
        return "ok" if not self.remedy else "absent" if self.optional else "PROBLEM"


class _ProbeFailed(Exception):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def run(args: argparse.Namespace) -> int:
    problems = 0
    for finding in _examine():
        print(f"{finding.state:8} {finding.subject:18} {finding.detail}", flush=True)
        if finding.remedy:
            print(f"{'':8} {'to mend:':18} {finding.remedy}", flush=True)
        problems += finding.state == "PROBLEM"
    print(f"Problems: {problems or 'none'}.")
    return 1 if problems else 0


def _examine() -> Iterator[Finding]:
    yield Finding("nrwatch", f"{__version__} in {Path(__file__).parents[1]}")
    yield Finding("Python", f"{platform.python_version()} at {sys.executable}")
    reinstall = f"{_PYTHON} -m pip install --force-reinstall --no-deps .  # in the source tree"
    libraries = [_library(module, name) for module, name in _LIBRARIES.items()]
    yield from libraries
    try:
        best, *others = list(_probe(_KERNELS))
        yield Finding("instruction set", f"{best} (also usable: {', '.join(others) or 'none'})")
        if not any(library.remedy for library in libraries):
            _probe(_MODEL)
            yield Finding("default model", "loads")
    except _ProbeFailed as error:
        yield Finding("kernels and model", str(error), reinstall)
    try:
        yield Finding("GNU Radio", str(_probe(_GNURADIO)))
    except _ProbeFailed as error:
        yield Finding("GNU Radio", str(error), _gnuradio_remedy(str(error)))
        return
    for component, purpose in _COMPONENTS.items():
        try:
            _probe(f"from gnuradio import {component}")
            yield Finding(f"gr-{component}", f"for {purpose}")
        except _ProbeFailed as error:
            remedy = _install_gnuradio(component)
            yield Finding(f"gr-{component}", f"for {purpose}: {error}", remedy, optional=True)
    yield _grc_blocks(reinstall)


def _probe(code: str) -> list[str] | str:
    """The `result` of code, run in a process of its own because a broken library can crash it."""
    before = f"import sys; sys.path = {sys.path!r}; import json; result = ''"
    script = f"{before}\n{code}\nprint(); print(json.dumps(result))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise _ProbeFailed(lines[-1] if lines else f"crashed with status {done.returncode}")
    return json.loads(done.stdout.splitlines()[-1])


def _library(module: str, name: str) -> Finding:
    try:
        _probe(f"import {module}")
        return Finding(name, _version(name) or "present")
    except _ProbeFailed as error:
        held = f" numpy=={numpy}" if name != "numpy" and (numpy := _version("numpy")) else ""
        again = " --force-reinstall" if _version(name) else ""
        return Finding(name, str(error), f"{_PYTHON} -m pip install{again} {name}{held}")


def _version(name: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=name)), None)


def _gnuradio_remedy(error: str) -> str:
    if "No module named 'gnuradio'" not in error:
        installs = [found.version for found in metadata.distributions(name="numpy")]
        if len(set(installs)) > 1:  # pip's NumPy hides the one that came with GNU Radio
            return f"{_PYTHON} -m pip install numpy=={installs[-1]}"
        return _install_gnuradio("core")
    if sys.prefix == sys.base_prefix:
        return _install_gnuradio("core")
    reopen = f"-m venv --system-site-packages {shlex.quote(sys.prefix)}"
    return f"{_install_gnuradio('core')} && {shlex.quote(sys.base_prefix)}/bin/python3 {reopen}"


def _install_gnuradio(component: str) -> str:
    if _IN_CONDA:
        # Later builds of Qwt are for Qt 6, and abort under the Qt 5 plots of GNU Radio.
        packages = f"gnuradio-{component}" + (" 'qwt=6.3.0=*_0'" if component == "qtgui" else "")
        return f"conda install -p {shlex.quote(sys.base_prefix)} -c conda-forge {packages}"
    return "sudo apt-get install gnuradio"


def _grc_blocks(reinstall: str) -> Finding:
    ours = blocks_folder()
    if ours is None:
        return Finding("GRC blocks", "their definitions are not installed", reinstall)
    try:
        searched = [Path(folder).resolve() for folder in _probe(_GRC)]
    except _ProbeFailed as error:
        return Finding("GRC", str(error), _install_gnuradio("grc"))
    if any(ours.is_relative_to(folder) for folder in searched):
        return Finding("GRC blocks", f"{len(list(ours.glob('nrwatch_*.block.yml')))} in {ours}")
    path = os.pathsep.join(filter(None, [str(ours), os.environ.get("GRC_BLOCKS_PATH")]))
    remedy = f"export GRC_BLOCKS_PATH={shlex.quote(path)}"
    return Finding("GRC blocks", f"GRC does not look in {ours}", remedy)
