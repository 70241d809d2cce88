"""Time every feature, and print a Markdown table. docs/speed.md gives the method."""

import argparse
import importlib
import os

from benchmarks.timing import Row

_STREAMS = ("search", "raster", "scan", "detect", "calibrate", "dataset")
# Each has `run`.
_MODULES = ("flowgraphs", "simulator", "training", "acquisition", "startup", "batch")
_COLUMNS = ("What", "Through", "Size", "Result", "Baseline", "Ratio", "Peak MB")


def _figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _print(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def _show(row: Row) -> None:
    baseline = ratio = ""
    if row.baseline_value:
        baseline = f"{row.baseline}: {_figure(row.baseline_value, row.unit)}"
        ratio = f"{row.value / row.baseline_value:.1f}"
    peak = f"{row.peak_mb:.0f}" if row.peak_mb else ""
    _print(row.what, row.interface, row.size, _figure(row.value, row.unit), baseline, ratio, peak)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    groups = _STREAMS + _MODULES
    parser.add_argument("--only", nargs="+", choices=groups, default=groups, help="these groups")
    parser.add_argument("--quick", action="store_true", help="small inputs: rough figures")
    args = parser.parse_args()
    for library in ("OMP", "OPENBLAS", "MKL"):  # before NumPy loads; idle pools burn CPU time
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")

    from benchmarks import streams

    _print(*_COLUMNS)
    _print(*["---"] * len(_COLUMNS))
    for row in streams.run([name for name in _STREAMS if name in args.only], args.quick):
        _show(row)
    for name in _MODULES:
        if name in args.only:
            for row in importlib.import_module(f"benchmarks.{name}").run(args.quick):
                _show(row)


if __name__ == "__main__":
    main()
