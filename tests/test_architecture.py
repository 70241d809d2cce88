"""Imports run one way, as docs/architecture.md has it. Those inside functions count too."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "python" / "nrwatch"
# Lowest first. A part may import from earlier layers, and not from others in its own.
LAYERS = (
    ("__init__", "__version__", "errors", "_kernels"),
    ("stored", "nr"),
    ("receiver", "sim", "models"),
    ("detection",),
    ("io",),
    ("batch", "outputs", "report"),
    ("training",),
    ("evaluation", "blocks"),
    ("cli",),
    ("__main__",),
)
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer}
ONLY_FOR_BLOCKS = ("gnuradio", "pmt", "PyQt5")


def imported(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def forbidden(path, source):
    """What the module at `path`, within the package, imports and should not."""
    own = path.with_suffix("").parts[0]
    for name in imported(source, ".".join(("nrwatch", *path.parent.parts))):
        top, part, *_ = *name.split("."), "__init__"
        upward = top == "nrwatch" and part != own and HEIGHT[part] >= HEIGHT[own]
        if upward or (top in ONLY_FOR_BLOCKS and own != "blocks"):
            yield name


def test_imports_run_one_way_and_only_blocks_import_gnu_radio():
    paths = [path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py"))]
    assert {path.with_suffix("").parts[0] for path in paths} == {*HEIGHT} - {
        "__version__",
        "_kernels",
    }
    broken = [
        f"{path} imports {name}"
        for path in paths
        for name in forbidden(path, (PACKAGE / path).read_text())
    ]
    assert not broken


@pytest.mark.parametrize(
    "source",
    [
        "import nrwatch.cli.main",
        "from nrwatch import sim",
        "from ..io import events",
        "def late():\n    from gnuradio import gr",
    ],
)
def test_a_wrong_import_is_seen_however_it_is_written(source):
    assert len(list(forbidden(Path("receiver/sync.py"), source))) == 1
