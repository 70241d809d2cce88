"""The default detector against every kind of jammer: one incident each, rightly described."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nrwatch.detection import Incident
from nrwatch.evaluation.figures import fraction, proportion
from nrwatch.evaluation.settings import LEAD_IN_S, Record, Settings
from nrwatch.evaluation.watch import END_LIMIT_S, START_LIMIT_S, match, watch
from nrwatch.sim import Jammer, Scene
from nrwatch.sim.draws import add_benign, random_jammer, random_site
from nrwatch.training.markdown import table

_SCENES = 36
_OVER_NOISE_DB, _LOWEST_SJR_DB = 3.0, -30.0
_DESCRIBED_DB, _SJR_LIMIT_DB = 10.0, 2.0  # kind and SJR are checked within 10 dB of the signal
_GAP_S = 1.2  # longer than an incident is ever held open
# Those that neither move the stream nor put a floor of their own above the noise.
_CONDITIONS = (
    *("deep_fading", "fast_fading", "uplink", "gain_steps", "noise_drift"),
    *("dc_spike", "spurs", "iq_imbalance", "phase_noise"),
)
_CHECKS = {
    "one": "Exactly one",
    "start": f"Start within {START_LIMIT_S * 1e3:g} ms",
    "end": f"End within {END_LIMIT_S * 1e3:g} ms",
    "kind": "Right kind",
    "sjr": f"SJR within {_SJR_LIMIT_DB:g} dB",
}


def cases(settings: Settings) -> list[int]:
    return list(range(settings.scaled(_SCENES)))


def scene(settings: Settings, number: int) -> tuple[Scene, float, list[str]]:
    """A site with a jammer of each kind in turn, its length in seconds, and its conditions."""
    rng = settings.rng("incidents", number)
    snr_db = rng.uniform(10, 30)
    site, start_s, jammers = random_site(rng, snr_db), LEAD_IN_S, []
    for index in rng.permutation(len(settings.kinds)):
        start_s += rng.uniform(0, 0.02)  # at any phase of the SSBs' period
        span = (start_s, start_s + rng.uniform(0.5, 1.0))
        jammers.append(random_jammer(rng, settings.kinds[index], _sjr_db(rng, snr_db), (span,)))
        start_s = span[1] + _GAP_S
    conditions = rng.choice(_CONDITIONS, 3, replace=False).tolist() if number % 3 == 2 else []
    site = add_benign(rng, site, start_s, conditions)
    return replace(site, jammers=tuple(jammers)), start_s, conditions


def _sjr_db(rng: np.random.Generator, snr_db: float) -> float:
    """Both ends of the range are drawn often, as is the part in which jammers are described."""
    weakest_db = snr_db - _OVER_NOISE_DB
    anywhere_db = rng.uniform(_LOWEST_SJR_DB, weakest_db)
    described_db = rng.uniform(-_DESCRIBED_DB, min(_DESCRIBED_DB, weakest_db))
    options = (weakest_db, _LOWEST_SJR_DB, anywhere_db, described_db)
    return float(rng.choice(options, p=(0.2, 0.1, 0.3, 0.4)))


def measure(settings: Settings, number: int) -> Record:
    site, duration_s, conditions = scene(settings, number)
    reported = [e for e in watch(settings, site, duration_s) if isinstance(e, Incident)]
    matches = match([jammer.spans[0] for jammer in site.jammers], reported)
    where = {"scene": number, "snr_db": site.snr_db, "conditions": conditions}
    return {
        "jammers": [
            {**where, "channel": repr(site.cells[0].channel), **judge(jammer, found)}
            for jammer, found in zip(site.jammers, matches, strict=True)
        ]
    }


def judge(jammer: Jammer, found: Record) -> Record:
    """The jammer and what `match` found, with the checks. With no single incident, all fail."""
    one = found["exactly_one"]
    named = found["incidents"][0]["kind"] if one else "no single incident"
    checks = {
        "one": one,
        "start": one and abs(found["start_error_s"]) <= START_LIMIT_S,
        "end": one and abs(found["end_error_s"]) <= END_LIMIT_S,
    }
    if abs(jammer.sjr_db) <= _DESCRIBED_DB:
        checks["kind"] = named == jammer.kind
        checks["sjr"] = (
            one and abs(found["incidents"][0]["sjr_db"] - jammer.sjr_db) <= _SJR_LIMIT_DB
        )
    truth = {"kind": jammer.kind, "sjr_db": jammer.sjr_db, "jammer": repr(jammer)}
    return {**truth, "named": named, "checks": checks, **found}


def summarize(settings: Settings, results: Sequence[Record]) -> Record:
    rows = [row for result in results for row in result["jammers"]]
    return {
        "by_kind": {
            k: _measured([row for row in rows if row["kind"] == k]) for k in settings.kinds
        },
        "by_site": {
            name: _measured([row for row in rows if _site_type(row) == name])
            for name in sorted(set(map(_site_type, rows)))
        },
        "overall": _measured(rows),
        "failures": [row for row in rows if not all(row["checks"].values())],
    }


def _site_type(row: Record) -> str:
    if "gain_steps" in row["conditions"]:
        return "all, with gain steps among the jammers"
    return "all, with impairments" if row["conditions"] else "all, fading only"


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
    lines = [
        [kind, *(fraction(measured[name]) for name in _CHECKS)]
        for kind, measured in {**by_kind, **summary["by_site"], "all": summary["overall"]}.items()
    ]
    names = list(dict.fromkeys([*by_kind, *summary["overall"]["named"]]))
    confusion = [[kind, *(m["named"].get(n, "") for n in names)] for kind, m in by_kind.items()]
    return "\n\n".join(
        [
            f"Simulated jammers from {_OVER_NOISE_DB:g} dB above the noise to SJR "
            f"{_LOWEST_SJR_DB:g} dB. Kind and SJR are for SJRs within {_DESCRIBED_DB:g} dB of 0.",
            table(["Jammer", *_CHECKS.values()], lines),
            table(["Jammer, named as", *names], confusion),
            f"Jammers that failed a check, listed in incidents.json: {len(summary['failures'])}.",
        ]
    )
