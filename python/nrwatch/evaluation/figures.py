"""Proportions, and how they are shown."""

from collections.abc import Iterable

from nrwatch.evaluation.settings import Record
from nrwatch.training.metrics import wilson_interval


def proportion(outcomes: Iterable[object]) -> Record:
    """The share that are true, None if there are none, with its 95% Wilson interval."""
    flags = [bool(outcome) for outcome in outcomes]
    hits, trials = sum(flags), len(flags)
    low, high = wilson_interval(hits, trials)
    share = hits / trials if trials else None
    return {"hits": hits, "trials": trials, "share": share, "low": low, "high": high}


def fraction(measured: Record) -> str:
    return f"{measured['hits']}/{measured['trials']}"


def percent(share: float | None, digits: int = 1) -> str:
    return "-" if share is None else f"{share:.{digits}%}"
