"""Finds the files that are installed beside the package, or lie in the checkout that holds it."""

from pathlib import Path


def blocks_folder() -> Path | None:
    """The folder of our GRC block definitions."""
    return _folder_with("nrwatch_cae_detector.block.yml", "grc", "share/gnuradio/grc/blocks")


def examples_folder() -> Path | None:
    return _folder_with("lab.grc", "examples", "share/gnuradio/examples/nrwatch")


def _folder_with(name: str, in_checkout: str, in_prefix: str) -> Path | None:
    package = Path(__file__).resolve().parents[1]
    folders = [package.parents[1] / in_checkout, *(above / in_prefix for above in package.parents)]
    return next((folder for folder in folders if (folder / name).is_file()), None)
