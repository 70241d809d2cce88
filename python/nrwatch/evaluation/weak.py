"""Jammers below the noise, at a quiet site with a steady gain: is there an alarm in time?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from nrwatch.detection import Alarm, Event
from nrwatch.evaluation.figures import fraction, percent, proportion
from nrwatch.evaluation.settings import Record, Settings
from nrwatch.evaluation.trial import GAP_S, Trial, draw_site
from nrwatch.evaluation.watch import watch
from nrwatch.sim.draws import add_benign, random_jammer
from nrwatch.training.markdown import table

_SCENES = 20
_SNR_DB, _SJR_DB, _LIMIT_S = 20.0, 24.0, 0.5
_STEADY_S, _JAMMED_S = 2.0, 0.7


def cases(settings: Settings) -> list[int]:
    return list(range(settings.scaled(_SCENES)))


def scene(settings: Settings, number: int) -> Trial:
    """A fading site with a jammer of each kind in turn."""
    rng = settings.rng("weak", number)
    conditions = ("control",) if number % 2 else ()
    site, start_s, jammers = draw_site(rng, conditions, _SNR_DB), _STEADY_S, []
    for index in rng.permutation(len(settings.kinds)):
        start_s += rng.uniform(0, 0.02)  # at any phase of the SSBs' period
        span = (start_s, start_s + _JAMMED_S)
        jammers.append(random_jammer(rng, settings.kinds[index], _SJR_DB, (span,)))
        start_s = span[1] + GAP_S
    site = add_benign(rng, site, start_s, conditions)
    return Trial(replace(site, jammers=tuple(jammers)), start_s, conditions)


def measure(settings: Settings, number: int) -> Record:
    trial = scene(settings, number)
    return {"scene": number, **score(trial, watch(settings, trial.scene, trial.duration_s))}


def score(trial: Trial, events: Iterable[Event]) -> Record:
    """How long after each jammer came on an alarm was raised, and the alarms that none explains."""
    alarms_s = [event.time_s for event in events if isinstance(event, Alarm)]
    rows, stray_s = [], set(alarms_s)
    for jammer in trial.scene.jammers:
        start_s, end_s = jammer.spans[0]
        own_s = [time_s for time_s in alarms_s if start_s <= time_s < end_s + _LIMIT_S]
        stray_s -= set(own_s)
        delay_s = min(own_s) - start_s if own_s else None
        in_time = delay_s is not None and delay_s <= _LIMIT_S
        rows.append(
            {"kind": jammer.kind, "delay_s": delay_s, "in_time": in_time, "jammer": repr(jammer)}
        )
    return {
        "conditions": list(trial.conditions),
        "channel": repr(trial.scene.cells[0].channel),
        "jammers": rows,
        "stray_alarms_s": sorted(stray_s),
    }


def summarize(settings: Settings, results: Sequence[Record]) -> Record:
    rows = [
        {**{name: result[name] for name in ("scene", "conditions", "channel")}, **row}
        for result in results
        for row in result["jammers"]
    ]
    return {
        "by_kind": {
            kind: proportion(row["in_time"] for row in rows if row["kind"] == kind)
            for kind in settings.kinds
        },
        "overall": proportion(row["in_time"] for row in rows),
        "stray_alarms": sum(len(result["stray_alarms_s"]) for result in results),
        "failures": [row for row in rows if not row["in_time"]],
    }


def describe(summary: Record) -> str:
    lines = [
        [kind, fraction(measured), percent(measured["share"], 0)]
        for kind, measured in {**summary["by_kind"], "all": summary["overall"]}.items()
    ]
    return "\n\n".join(
        [
            f"Simulated jammers at SJR {_SJR_DB:+g} dB, with an SNR of {_SNR_DB:g} dB.",
            table(["Jammer", f"Alarm within {_LIMIT_S:g} s", "Share"], lines),
            f"Alarms with no jammer: {summary['stray_alarms']}.",
        ]
    )
