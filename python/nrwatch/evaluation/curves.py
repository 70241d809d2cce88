"""Single SSBs at SNR 20 dB with fading: detection against SJR, and ROC curves."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nrwatch.detection.baseline import Reading, learn
from nrwatch.detection.scorers import SCORERS, Scorer, make_scorer
from nrwatch.evaluation.figures import percent, proportion
from nrwatch.evaluation.settings import LEAD_IN_S, Record, Settings
from nrwatch.receiver import snippet
from nrwatch.receiver.window import SparseWindow
from nrwatch.sim import Scene, Simulation, Ssb
from nrwatch.sim.draws import random_jammer, random_site
from nrwatch.training.markdown import table
from nrwatch.training.observe import observe

SNR_DB, TARGET_SJR_DB, FALSE_ALARMS = 20.0, 27, 0.01
_SITES = 42
_SJRS_DB = (-6, 0, 6, 12, 18, 21, 24, *[TARGET_SJR_DB] * 4, 30, 33, 36)  # of each kind, at a site
_INTERMITTENT = ("sweep", "pulsed")
_STRETCH = 2  # SSBs: so many jammed, then so many clean
_ROC_FALSE_ALARMS = np.geomspace(1e-3, 1, 31)


def cases(settings: Settings) -> list[int]:
    return list(range(settings.scaled(_SITES)))


def scene(settings: Settings, number: int) -> tuple[Scene, float]:
    """A site with its jammers in random order, and how long it lasts in seconds."""
    rng = settings.rng("curves", number)
    site = random_site(rng, SNR_DB)
    period_s = site.cells[0].period_ms / 1e3
    lead_in = round(LEAD_IN_S * site.rate_hz)
    start_s = Simulation(site).ssbs(lead_in, 2 * lead_in)[0].sample / site.rate_hz - period_s / 2
    plan = [(kind, sjr_db) for kind in settings.kinds for sjr_db in _SJRS_DB]
    jammers = []
    for index in rng.permutation(len(plan)):
        span = (start_s, start_s + _STRETCH * period_s)
        kind, sjr_db = plan[index]
        jammers.append(random_jammer(rng, kind, sjr_db, (span,)))
        start_s += 2 * _STRETCH * period_s
    return replace(site, jammers=tuple(jammers)), start_s


def measure(settings: Settings, number: int) -> Record:
    """Each SSB that was sent after the lead-in: its jammer, and its scores if it was judged."""
    site, duration_s = scene(settings, number)
    cell, rate_hz = site.cells[0], site.rate_hz
    sent = Simulation(site).ssbs(round(LEAD_IN_S * rate_hz), round(duration_s * rate_hz))
    times_s = np.array([ssb.sample for ssb in sent]) / rate_hz
    jammers: list[tuple[str, float] | None] = [None] * len(sent)
    for jammer in site.jammers:
        for index in range(*np.searchsorted(times_s, jammer.spans[0])):
            jammers[index] = (jammer.kind, jammer.sjr_db)

    heard = observe(site, duration_s + cell.period_ms / 1e3, whole_carrier=False)
    ours = [o for o in heard if (o.pci, o.ssb_index) == (cell.pci, cell.beams[0])]
    baseline = learn([o for o in ours if o.time_s < LEAD_IN_S and o.mib])
    readings: dict[int, Reading] = {}
    for seen in ours:
        reading, index = baseline.read(seen), int(np.abs(times_s - seen.time_s).argmin())
        if reading.comparison is not None and abs(times_s[index] - seen.time_s) < 1e-3:
            readings[index] = reading
    scores = {}
    for name, scorer in _scorers(settings).items():
        scored = dict(zip(readings, map(float, scorer.score([*readings.values()])), strict=True))
        scores[name] = [scored.get(index) for index in range(len(sent))]
    return {"jammers": jammers, "own_sjr_db": _own_sjrs_db(site, sent, jammers), "scores": scores}


def _own_sjrs_db(
    site: Scene, sent: Sequence[Ssb], jammers: Sequence[tuple[str, float] | None]
) -> list[float | None]:
    """The SJR on each SSB's own grid. For a jammer that comes and goes, that is not the mean."""
    alone = replace(site, snr_db=None, cells=(replace(site.cells[0], power_db=-150, channel=None),))
    source = SparseWindow(Simulation(alone).render, site.rate_hz)
    sjrs_db = [jammer and jammer[1] for jammer in jammers]
    for index, (ssb, jammer) in enumerate(zip(sent, jammers, strict=True)):
        if jammer and jammer[0] in _INTERMITTENT:
            samples, scale = snippet.cut(source, site.rate_hz, ssb.scs_hz, ssb.sample, ssb.cfo_hz)
            power = float(np.mean(np.abs(snippet.grids(samples)[0]) ** 2)) * scale**2
            sjrs_db[index] = -10 * math.log10(max(power / site.reference.re_power, 1e-10))
    return sjrs_db


def _scorers(settings: Settings) -> dict[str, Scorer]:
    return {
        **{name: make_scorer(name, settings.model if name == "cae" else None) for name in SCORERS},
        **{f"cae {path.stem}": make_scorer("cae", path) for path in settings.models[1:]},
    }


def summarize(settings: Settings, results: Sequence[Record]) -> Record:
    """A jammed SSB that was never judged is a miss. A clean one plays no part in the threshold."""
    groups: dict[str, dict[float, list[int]]] = {kind: defaultdict(list) for kind in settings.kinds}
    jammers = [jammer for result in results for jammer in result["jammers"]]
    for index, jammer in enumerate(jammers):
        if jammer:
            groups[jammer[0]][jammer[1]].append(index)
    is_clean = np.array([jammer is None for jammer in jammers])
    own_db = np.array([sjr_db for result in results for sjr_db in result["own_sjr_db"]], float)
    # Evenly round the target, among SSBs of any mean SJR.
    at_target = {
        kind: [i for each in group.values() for i in each if abs(own_db[i] - TARGET_SJR_DB) <= 1]
        for kind, group in groups.items()
        if kind in _INTERMITTENT
    }
    detectors = {}
    for name in results[0]["scores"]:
        scores = np.array([s for result in results for s in result["scores"][name]], float)
        clean = scores[is_clean & ~np.isnan(scores)]
        threshold = _threshold(clean, FALSE_ALARMS)
        detectors[name] = {
            "threshold": threshold,
            "false_alarms": proportion(clean > threshold),
            "unjudged": int(np.isnan(scores).sum()),
            "detection": {
                kind: [
                    {"sjr_db": sjr_db, **proportion(scores[members] > threshold)}
                    for sjr_db, members in sorted(group.items())
                ]
                for kind, group in groups.items()
            },
            "by_own_sjr": {k: proportion(scores[i] > threshold) for k, i in at_target.items()},
            "roc": {
                kind: _roc(clean, scores[group[TARGET_SJR_DB]]) for kind, group in groups.items()
            },
        }
    return {
        "sites": len(results),
        "snr_db": SNR_DB,
        "sjr_db": TARGET_SJR_DB,
        "false_alarms": FALSE_ALARMS,
        "detectors": detectors,
    }


def _threshold(clean: NDArray[np.float64], false_alarms: float) -> float:
    """The lowest clean score that at most this share of the clean scores exceed."""
    return float(np.quantile(clean, 1 - false_alarms, method="inverted_cdf"))


def _roc(clean: NDArray[np.float64], jammed: NDArray[np.float64]) -> Record:
    thresholds = [_threshold(clean, share) for share in _ROC_FALSE_ALARMS]
    return {
        "false_alarms": [float(np.mean(clean > threshold)) for threshold in thresholds],
        "detection": [float(np.mean(jammed > threshold)) for threshold in thresholds],
    }


def describe(summary: Record) -> str:
    detectors = summary["detectors"]
    first = next(iter(detectors.values()))
    lines = []
    for kind in first["detection"]:
        points = [
            next(p for p in detector["detection"][kind] if p["sjr_db"] == summary["sjr_db"])
            for detector in detectors.values()
        ]
        shown = [f"{percent(p['share'])} ({p['low']:.0%} to {p['high']:.0%})" for p in points]
        lines.append([kind, points[0]["trials"], *shown])
    for kind, measured in first["by_own_sjr"].items():
        shares = [percent(each["by_own_sjr"][kind]["share"]) for each in detectors.values()]
        lines.append([f"{kind}, by the SSB's own SJR", measured["trials"], *shares])
    alarms = [percent(detector["false_alarms"]["share"]) for detector in detectors.values()]
    lines.append(["no jammer", first["false_alarms"]["trials"], *alarms])
    return (
        f"SSBs caught at SJR {summary['sjr_db']:+g} dB, with 95% intervals. Simulated sites: "
        f"{summary['sites']}. SSBs sent but never judged: {first['unjudged']}.\n\n"
        + table(["Jammer", "SSBs", *detectors], lines)
    )
