"""The default detector against every kind of jammer: one incident each, rightly described."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from nrwatch.detection import Event, Incident
from nrwatch.evaluation.figures import fraction, percent, proportion
from nrwatch.evaluation.settings import LEAD_IN_S, Record, Settings
from nrwatch.evaluation.trial import GAP_S, Trial, draw_site
from nrwatch.evaluation.watch import END_LIMIT_S, START_LIMIT_S, match, watch
from nrwatch.sim import Jammer, Scene
from nrwatch.sim.conditions import add_benign, add_cells, pick, random_channel
from nrwatch.sim.draws import random_jammer
from nrwatch.sim.floor import floor_db
from nrwatch.training.markdown import table

# Each type of site, and its scenes at size 1. A scene has a jammer of each kind, but for
# `from_start`, which has one.
SITES = {
    "plain": 6,
    "impaired": 6,
    "gain_changes": 12,
    "busy_neighbours": 12,
    "six_cells": 12,
    "agc": 6,
    "fading_jammers": 4,
    "approaching_jammers": 4,
    "from_start": 54,
}
_OVER_FLOOR_DB, _LOWEST_SJR_DB = 3.0, -30.0
_DESCRIBED_DB, _SJR_LIMIT_DB = 10.0, 2.0  # kind and SJR are checked within 10 dB of the signal
_CONDITIONS = {
    "gain_changes": ("gain_steps", "gain_ramps"),
    "busy_neighbours": ("busy_neighbours",),
    "agc": ("agc",),
}
_NEIGHBOURHOODS = ((), ("data_beams",), ("lte",), ("neighbour_traffic",))
# Those that neither break the stream, nor silence the cell, nor add another.
_IMPAIRMENTS = (
    *("deep_fading", "fast_fading", "shadowing", "uplink", "phones", "control", "windowing"),
    *("peak_limit", "iq_image", "noise_drift", "dc_spike", "spurs", "iq_imbalance"),
    *("phase_noise", "eight_bit", "machinery"),
)
_CHECKS = {
    "in_time": "Exactly one, in time",
    "one": "Exactly one",
    "start": f"Start within {START_LIMIT_S * 1e3:g} ms",
    "end": f"End within {END_LIMIT_S * 1e3:g} ms",
    "kind": "Right kind",
    "sjr": f"SJR within {_SJR_LIMIT_DB:g} dB",
}


def cases(settings: Settings) -> list[int]:
    """Scene numbers. They go round SITES, so that a number is the same scene at any size."""
    return sorted(
        turn * len(SITES) + place
        for place, count in enumerate(SITES.values())
        for turn in range(settings.scaled(count))
    )


def scene(settings: Settings, number: int) -> Trial:
    """A site of one of the types in SITES, with its jammers in turn."""
    rng = settings.rng("incidents", number)
    turn, place = divmod(number, len(SITES))
    name = list(SITES)[place]
    kinds = rng.permutation(settings.kinds).tolist()
    if name == "from_start":
        kinds, spans = [settings.kinds[turn % len(kinds)]], [(0.0, rng.uniform(1.2, 2.2))]
    else:
        spans = _spans(rng, len(kinds), 1.5 if name == "approaching_jammers" else 0.0)
    duration_s = spans[-1][1] + GAP_S

    count = {"plain": 0, "impaired": 4}.get(name, int(rng.integers(3)))
    conditions = [*_CONDITIONS.get(name, ()), *rng.choice(_IMPAIRMENTS, count, False).tolist()]
    if name == "busy_neighbours":
        conditions += _NEIGHBOURHOODS[turn % len(_NEIGHBOURHOODS)]
    site = add_benign(rng, draw_site(rng, conditions, rng.uniform(10, 30)), duration_s, conditions)
    if name == "six_cells":
        site = add_cells(rng, site, 6)
    elif name == "gain_changes":
        site = _turn_gain_down(rng, site, spans)

    jammers = []
    for kind, span in zip(kinds, spans, strict=True):
        jammer = random_jammer(rng, kind, _sjr_db(rng, floor_db(site, *span)), (span,))
        if name == "fading_jammers":
            jammer = replace(jammer, channel=random_channel(rng))
        elif name == "approaching_jammers":
            jammer = replace(jammer, approach_db=rng.uniform(10, 30), approach_s=1.5)
        jammers.append(jammer)
    return Trial(replace(site, jammers=tuple(jammers)), duration_s, tuple(conditions), name)


def _spans(rng: np.random.Generator, count: int, approach_s: float) -> list[tuple[float, float]]:
    spans, start_s = [], LEAD_IN_S
    for _ in range(count):
        start_s += rng.uniform(0, 0.02)  # at any phase of the SSBs' period
        spans.append((start_s, start_s + approach_s + rng.uniform(0.5, 1.0)))
        start_s = spans[-1][1] + GAP_S
    return spans


def _turn_gain_down(
    rng: np.random.Generator, site: Scene, spans: Sequence[tuple[float, float]]
) -> Scene:
    """For one jammer in three, the gain goes down soon after it starts, and up after it ends."""
    steps = list(site.frontend.gain_steps)
    for start_s, end_s in spans:
        if pick(rng, (True, False, False)):
            change_db, (down_s, up_s) = rng.uniform(3, 20), rng.uniform(0.02, 0.4, 2).tolist()
            steps += [(start_s + down_s, -change_db), (end_s + up_s, change_db)]
    return replace(site, frontend=replace(site.frontend, gain_steps=tuple(sorted(steps))))


def _sjr_db(rng: np.random.Generator, benign_db: float) -> float:
    """Both ends of the range are drawn often, as is the part in which jammers are described."""
    weakest_db = -benign_db - _OVER_FLOOR_DB
    anywhere_db = rng.uniform(_LOWEST_SJR_DB, weakest_db)
    described_db = rng.uniform(*np.minimum((-_DESCRIBED_DB, _DESCRIBED_DB), weakest_db))
    options = (weakest_db, _LOWEST_SJR_DB, anywhere_db, described_db)
    return float(rng.choice(options, p=(0.2, 0.1, 0.3, 0.4)))


def measure(settings: Settings, number: int) -> Record:
    trial = scene(settings, number)
    return {"scene": number, **score(trial, watch(settings, trial.scene, trial.duration_s))}


def score(trial: Trial, events: Iterable[Event]) -> Record:
    """For each jammer: the site, the incidents that count for it or against it, and the checks."""
    site, rows = trial.scene, []
    reported = [event for event in events if isinstance(event, Incident)]
    matches = match([jammer.spans[0] for jammer in site.jammers], reported)
    for jammer, found in zip(site.jammers, matches, strict=True):
        over_db = -jammer.sjr_db - floor_db(site, *jammer.spans[0])
        faint_s = 0.0
        if jammer.approach_db:
            faint_s = jammer.approach_s * max(
                1 - (over_db - _OVER_FLOOR_DB) / jammer.approach_db, 0
            )
        rows.append(
            {
                "site": trial.site,
                "conditions": list(trial.conditions),
                "snr_db": site.snr_db,
                "channel": repr(site.cells[0].channel),
                "over_floor_db": over_db,
                **judge(jammer, found, faint_s),
            }
        )
    return {"jammers": rows}


def judge(jammer: Jammer, found: Record, faint_s: float = 0.0) -> Record:
    """The jammer and what `match` found, with the checks. With no single incident, all fail.

    The incident may start up to `faint_s` later, the time for which the jammer was too weak.
    """
    one = found["exactly_one"]
    named = found["incidents"][0]["kind"] if one else "no single incident"
    checks = {
        "one": one,
        "start": one and -START_LIMIT_S <= found["start_error_s"] <= faint_s + START_LIMIT_S,
        "end": one and abs(found["end_error_s"]) <= END_LIMIT_S,
    }
    checks["in_time"] = all(checks.values())
    if abs(jammer.sjr_db) <= _DESCRIBED_DB:
        checks["kind"] = named == jammer.kind
        checks["sjr"] = (
            one and abs(found["incidents"][0]["sjr_db"] - jammer.sjr_db) <= _SJR_LIMIT_DB
        )
    truth = {"kind": jammer.kind, "sjr_db": jammer.sjr_db, "jammer": repr(jammer)}
    return {**truth, "named": named, "checks": checks, **found}


def summarize(settings: Settings, results: Sequence[Record]) -> Record:
    rows = [{"scene": result["scene"], **row} for result in results for row in result["jammers"]]
    return {
        "by_kind": {
            k: _measured([row for row in rows if row["kind"] == k]) for k in settings.kinds
        },
        "by_site": {
            name: _measured([row for row in rows if row["site"] == name]) for name in SITES
        },
        "overall": _measured(rows),
        "failures": [row for row in rows if not all(row["checks"].values())],
    }


def _measured(rows: Sequence[Record]) -> Record:
    checks, single = [row["checks"] for row in rows], [row for row in rows if row["exactly_one"]]
    return {
        **{name: proportion(each[name] for each in checks if name in each) for name in _CHECKS},
        **{
            f"worst_{name}": max((row[name] for row in single), key=abs, default=None)
            for name in ("start_error_s", "end_error_s")
        },
        "named": dict(Counter(row["named"] for row in rows if "kind" in row["checks"])),
    }


def describe(summary: Record) -> str:
    by_kind = summary["by_kind"]

    def lines(groups: Record) -> list[list[str]]:
        return [
            [name, percent(m["in_time"]["share"]), *(fraction(m[check]) for check in _CHECKS)]
            for name, m in groups.items()
        ]

    head = ["Share in time", *_CHECKS.values()]
    names = list(dict.fromkeys([*by_kind, *summary["overall"]["named"]]))
    confusion = [[kind, *(m["named"].get(n, "") for n in names)] for kind, m in by_kind.items()]
    return "\n\n".join(
        [
            f"Simulated jammers from {_OVER_FLOOR_DB:g} dB above the noise and benign interference "
            f"to SJR {_LOWEST_SJR_DB:g} dB. "
            f"Kind and SJR are for SJRs within {_DESCRIBED_DB:g} dB of 0.",
            table(["Site", *head], lines({**summary["by_site"], "all": summary["overall"]})),
            table(["Jammer", *head], lines(by_kind)),
            table(["Jammer, named as", *names], confusion),
            f"Jammers that failed a check, listed in incidents.json: {len(summary['failures'])}.",
        ]
    )
