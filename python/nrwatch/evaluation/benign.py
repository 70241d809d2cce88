"""An hour of mixed benign conditions, in which every incident is a false alarm."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, fields

from scipy.special import gammaincinv

from nrwatch.detection import Incident, Outage, Verdict
from nrwatch.detection.events import Clipping
from nrwatch.evaluation.figures import fraction, proportion
from nrwatch.evaluation.settings import Record, Settings
from nrwatch.evaluation.watch import END_LIMIT_S, watch
from nrwatch.sim import Scene, Simulation
from nrwatch.sim.draws import random_benign
from nrwatch.sim.frontend import Frontend
from nrwatch.sim.scene import Silence
from nrwatch.training.markdown import table

_HOUR_S = 3600
_LEARNING_ALLOWANCE_S = 1.5  # a scene is planned to count for this much less than its length
_SLOT_S = 0.1  # time is counted in slots this long
_PLAIN_OUTAGE_S = 0.3  # a shorter silence may be taken for a fade
_CAUSES = {"off_air": "cell", "dead_input": "input", "retuned": "cell"}


def cases(settings: Settings) -> list[int]:
    count, planned_s = 0, 0.0
    while planned_s < _HOUR_S * settings.size:
        planned_s += scene(settings, count)[1] - _LEARNING_ALLOWANCE_S
        count += 1
    return list(range(count))


def scene(settings: Settings, number: int) -> tuple[Scene, float]:
    """The scene, and how long it lasts in seconds."""
    rng = settings.rng("benign", number)
    duration_s = float(rng.integers(10, 31))
    return random_benign(rng, duration_s), duration_s


def measure(settings: Settings, number: int) -> Record:
    site, duration_s = scene(settings, number)
    verdicts: Counter[str] = Counter()
    learning, judging, events = set(), set(), []
    for event in watch(settings, site, duration_s):
        if isinstance(event, Verdict):
            slot = int(event.observation.time_s / _SLOT_S)
            verdicts[event.verdict] += 1
            if event.verdict == "learning":
                learning.add(slot)
            elif event.verdict != "lost":
                judging.add(slot)
        else:
            events.append(event)
    # From the first judgement on, less any time in which every beam was learning again.
    counted = set(range(min(judging), round(duration_s / _SLOT_S))) if judging else set()
    silences = Simulation(site).outages(0, round(duration_s * site.rate_hz))
    outages = [e for e in events if isinstance(e, Outage) and e.pci in (None, site.cells[0].pci)]
    return {
        "scene": number,
        "conditions": _conditions(site),
        "watched_s": len(counted - (learning - judging)) * _SLOT_S,
        "verdicts": dict(verdicts),
        "incidents": [asdict(event) for event in events if isinstance(event, Incident)],
        "clipping": {
            "simulated": site.frontend.clip,
            "possible": site.frontend.clip or site.frontend.bits is not None,
            "reported": any(isinstance(event, Clipping) for event in events),
        },
        **compare_outages(silences, outages),
    }


def _conditions(site: Scene) -> Record:
    radio = {field.name: getattr(site.frontend, field.name) for field in fields(Frontend)}
    cell = site.cells[0]
    conditions = {
        "channel": repr(cell.channel),
        "beams": len(cell.beams),
        "uplink_db": cell.uplink_db,
        "off_air": cell.off_air,
        "neighbours": [
            {"pci": each.pci, "power_db": each.power_db, "delay_s": each.delay_s - cell.delay_s}
            | ({"on_air_s": each.off_air[0][1]} if each.off_air else {})
            for each in site.cells[1:]
        ],
        "breaks": [asdict(each) for each in site.breaks],
        "repeat_s": site.repeat_s,
        **{name: value for name, value in radio.items() if value != getattr(Frontend(), name)},
    }
    return {"snr_db": site.snr_db, **{name: value for name, value in conditions.items() if value}}


def compare_outages(silences: Sequence[Silence], outages: Sequence[Outage]) -> Record:
    """What was reported of each long silence, and the outages in which the cell was on the air."""

    def overlap(silence: Silence, outage: Outage) -> bool:
        return silence.start_s < outage.end_s and outage.start_s < silence.end_s

    rows = []
    for silence in silences:
        if silence.end_s - silence.start_s >= _PLAIN_OUTAGE_S:
            found = [outage for outage in outages if overlap(silence, outage)]
            errors_s = [
                max(abs(o.start_s - silence.start_s), abs(o.end_s - silence.end_s)) for o in found
            ]
            rows.append(
                {
                    **asdict(silence),
                    "reported": [asdict(outage) for outage in found],
                    "right_cause": any(o.cause == _CAUSES[silence.cause] for o in found),
                    "on_time": any(error_s <= END_LIMIT_S for error_s in errors_s),
                }
            )
    others = [asdict(o) for o in outages if not any(overlap(each, o) for each in silences)]
    return {"silences": rows, "other_outages": others}


def rate_bound(count: int, hours: float) -> float | None:
    """The one-sided 95% upper bound, per hour, on the rate of a Poisson process."""
    return float(gammaincinv(count + 1, 0.95)) / hours if hours else None


def summarize(settings: Settings, results: Sequence[Record]) -> Record:
    def listed(name: str) -> list[Record]:
        return [{"scene": r["scene"], **each} for r in results for each in r[name]]

    watched_s, incidents = sum(result["watched_s"] for result in results), listed("incidents")
    silences, clipping = listed("silences"), [result["clipping"] for result in results]
    return {
        "scenes": len(results),
        "never_judged": [result["scene"] for result in results if not result["watched_s"]],
        "watched_s": watched_s,
        "verdicts": dict(sum((Counter(result["verdicts"]) for result in results), Counter())),
        "incidents": incidents,
        "most_per_hour": rate_bound(len(incidents), watched_s / _HOUR_S),
        "outages": {
            cause: {
                check: proportion(each[check] for each in silences if each["cause"] == cause)
                for check in ("reported", "right_cause", "on_time")
            }
            for cause in _CAUSES
        },
        "wrong_outages": [s for s in silences if not (s["right_cause"] and s["on_time"])],
        "other_outages": listed("other_outages"),
        "clipping": proportion(each["reported"] for each in clipping if each["simulated"]),
        "other_clipping": proportion(c["reported"] for c in clipping if not c["possible"]),
        "alarmed_scenes": [
            {name: result[name] for name in ("scene", "verdicts", "incidents", "conditions")}
            for result in results
            if result["incidents"] or "jammed" in result["verdicts"]
        ],
    }


def describe(summary: Record) -> str:
    verdicts, bound = summary["verdicts"], summary["most_per_hour"]
    lines = [
        ["Simulated scenes", summary["scenes"]],
        ["Scenes in which nothing was judged", len(summary["never_judged"])],
        ["Time after learning (s)", f"{summary['watched_s']:.0f}"],
        ["Incidents, listed in benign.json", len(summary["incidents"])],
        ["Incidents an hour, 95% upper bound", "-" if bound is None else f"{bound:.3g}"],
        ["SSBs called jammed", f"{verdicts.get('jammed', 0)}/{sum(verdicts.values())}"],
        ["Outages while the cell was on the air", len(summary["other_outages"])],
        ["Overdriven scenes with clipping reported", fraction(summary["clipping"])],
        ["Scenes that cannot clip, with clipping reported", fraction(summary["other_clipping"])],
    ]
    outages = [[cause, *map(fraction, each.values())] for cause, each in summary["outages"].items()]
    head = [f"Silence of {_PLAIN_OUTAGE_S:g} s or more", "Reported", "Right cause"]
    head.append(f"Both ends within {END_LIMIT_S * 1e3:g} ms")
    return table(["Measure", "Result"], lines) + "\n\n" + table(head, outages)
