"""Two hours of mixed benign conditions, in which every incident is a false alarm."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

import numpy as np
from scipy.special import gammaincinv

from nrwatch.detection import Event, Incident, Outage, Verdict
from nrwatch.detection.events import Clipping
from nrwatch.evaluation import air
from nrwatch.evaluation.figures import fraction, percent, proportion
from nrwatch.evaluation.settings import LEAD_IN_S, Record, Settings
from nrwatch.evaluation.trial import Trial, draw_site
from nrwatch.evaluation.watch import END_LIMIT_S, watch
from nrwatch.sim import Scene, Simulation
from nrwatch.sim.conditions import add_benign, idle_then_busy
from nrwatch.sim.draws import random_conditions
from nrwatch.sim.scene import Silence
from nrwatch.training.markdown import table

_HOUR_S, _HOURS = 3600, 2
_BASE_STATION_SHARE, _UNDERLAY_SHARE = 0.1, 0.1  # of the scenes, where the files are there
_SAME_SSB_S = 70e-6  # a verdict this close to an SSB is of that SSB
_PLAIN_OUTAGE_S = 0.3  # a shorter silence may be taken for a fade
_CAUSES = {"off_air": "cell", "underflow": "cell", "dead_input": "input", "retuned": "cell"}


def cases(settings: Settings) -> list[int]:
    count, planned_s = 0, 0.0
    while planned_s < _HOURS * _HOUR_S * settings.size:
        planned_s += _duration_s(settings.rng("benign", count))
        count += 1
    return list(range(count))


def _duration_s(rng: np.random.Generator) -> float:
    return float(rng.integers(10, 31))


def scene(settings: Settings, number: int) -> Trial:
    """A site under a random mix of conditions. Some have a real downlink, or real air beneath."""
    rng = settings.rng("benign", number)
    duration_s, conditions = _duration_s(rng), random_conditions(rng)
    site, real = draw_site(rng, conditions), []
    station_draw, underlay_draw, file_draw = rng.random(3)
    level_db, files = rng.uniform(-25, -5), air.underlay_files()
    if station_draw < _BASE_STATION_SHARE and (station := air.base_station(site.cells[0].scs_hz)):
        site = replace(site, cells=(station.sending(site.cells[0]),))
        site = idle_then_busy(rng, site, duration_s)
        real.append(f"base_station:{station.name}")
        if station.name == "fdd":
            conditions = [name for name in conditions if name not in ("uplink", "phones")]
    if underlay_draw < _UNDERLAY_SHARE and files:
        path = files[int(file_draw * len(files))]
        site = replace(site, underlay=air.underlay(path, site.rate_hz, level_db))
        real.append(f"underlay:{path.stem}")
    return Trial(add_benign(rng, site, duration_s, conditions), duration_s, (*conditions, *real))


def measure(settings: Settings, number: int) -> Record:
    trial = scene(settings, number)
    return {"scene": number, **score(trial, watch(settings, trial.scene, trial.duration_s))}


def score(trial: Trial, events: Iterable[Event]) -> Record:
    """The incidents, the verdicts on the first and strongest cell, phantom PCIs and outages."""
    site, pci = trial.scene, trial.scene.cells[0].pci
    seen: Counter[int] = Counter()
    ours: list[tuple[int, str]] = []
    others = []
    for event in events:
        if isinstance(event, Verdict):
            seen[event.observation.pci] += 1
            if event.observation.pci == pci:
                ours.append((event.observation.sample, event.verdict))
        elif isinstance(event, Incident | Outage | Clipping):
            others.append(event)
    simulation = Simulation(replace(site, cells=site.cells[:1]))
    count = round(trial.duration_s * site.rate_hz)
    silences = simulation.outages(0, count)
    outages = [event for event in others if isinstance(event, Outage)]
    # The radio's silences are the neighbours' too.
    shared = [each for each in silences if each.cause in ("dead_input", "retuned")]
    theirs = [outage for outage in outages if outage.pci not in (None, pci)]
    real = {cell.pci for cell in site.cells if not cell.lte}
    return {
        "conditions": list(trial.conditions),
        "site": _site(site),
        "duration_s": trial.duration_s,
        "verdicts": _verdicts(simulation, count, ours),
        "incidents": [
            asdict(replace(event, pictures=None)) for event in others if isinstance(event, Incident)
        ],
        "phantoms": [{"pci": each, "ssbs": n} for each, n in seen.items() if each not in real],
        "clipping": {
            "simulated": "clipping" in trial.conditions,
            "hidden": "hidden_clipping" in trial.conditions,
            "possible": site.frontend.clip or site.frontend.bits is not None,
            "reported": any(isinstance(event, Clipping) for event in others),
        },
        "neighbour_outages": compare_outages(shared, theirs)["other_outages"],
        **compare_outages(silences, [outage for outage in outages if outage.pci in (None, pci)]),
    }


def _site(site: Scene) -> Record:
    cell = site.cells[0]
    return {
        "snr_db": site.snr_db,
        "rate_hz": site.rate_hz,
        "scs_hz": cell.scs_hz,
        "channel": repr(cell.channel),
        "beam_gains_db": list(cell.gains_db),
        "neighbours_db": [each.power_db for each in site.cells[1:]],
    }


def _verdicts(simulation: Simulation, count: int, given: Sequence[tuple[int, str]]) -> Record:
    """How many of the SSBs sent after the lead-in got each verdict. `unseen` ones got none."""
    rate_hz = simulation.scene.rate_hz
    sent = [ssb.sample for ssb in simulation.ssbs(round(LEAD_IN_S * rate_hz), count)]
    verdicts, reach = ["unseen"] * len(sent), _SAME_SSB_S * rate_hz
    for sample, verdict in given:
        place = bisect_left(sent, sample - reach)
        if place < len(sent) and sent[place] <= sample + reach:
            verdicts[place] = verdict
    return dict(Counter(verdicts))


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
        return [
            {"scene": result["scene"], "conditions": result["conditions"], **each}
            for result in results
            for each in result[name]
        ]

    silences, clipping = listed("silences"), [result["clipping"] for result in results]
    names = sorted({name.split(":")[0] for result in results for name in result["conditions"]})
    overall = _counted(results)
    return {
        **overall,
        "incidents": listed("incidents"),
        "most_per_hour": rate_bound(overall["incident_count"], overall["duration_s"] / _HOUR_S),
        "by_condition": {
            name: _counted(
                [r for r in results if any(c.split(":")[0] == name for c in r["conditions"])]
            )
            for name in names
        },
        "phantoms": listed("phantoms"),
        "outages": {
            cause: {
                check: proportion(each[check] for each in silences if each["cause"] == cause)
                for check in ("reported", "right_cause", "on_time")
            }
            for cause in _CAUSES
        },
        "wrong_outages": [s for s in silences if not (s["right_cause"] and s["on_time"])],
        "other_outages": listed("other_outages"),
        "neighbour_outages": listed("neighbour_outages"),
        "clipping": proportion(each["reported"] for each in clipping if each["simulated"]),
        "hidden_clipping": proportion(each["reported"] for each in clipping if each["hidden"]),
        "other_clipping": proportion(c["reported"] for c in clipping if not c["possible"]),
        "each_scene": [
            {name: result[name] for name in ("scene", "conditions", "site", "verdicts")}
            for result in results
        ],
    }


def _counted(results: Sequence[Record]) -> Record:
    verdicts: Counter[str] = sum((Counter(result["verdicts"]) for result in results), Counter())
    sent, clear = verdicts.total(), verdicts["clear"]
    judged = sent - verdicts["unseen"]
    return {
        "scenes": len(results),
        "duration_s": sum(result["duration_s"] for result in results),
        "alarmed_scenes": sum(bool(result["incidents"]) for result in results),
        "incident_count": sum(len(result["incidents"]) for result in results),
        "verdicts": dict(verdicts),
        "clear_of_sent": clear / sent if sent else None,
        "clear_of_reported": clear / judged if judged else None,
    }


def describe(summary: Record) -> str:
    verdicts, bound = summary["verdicts"], summary["most_per_hour"]
    lines = [
        ["Simulated scenes", summary["scenes"]],
        ["Time (s)", f"{summary['duration_s']:.0f}"],
        ["Incidents, listed in benign.json", summary["incident_count"]],
        ["Incidents an hour, 95% upper bound", "-" if bound is None else f"{bound:.3g}"],
        [
            "Clear, of the strongest cell's SSBs that were reported",
            percent(summary["clear_of_reported"]),
        ],
        ["Clear, of all that it sent", percent(summary["clear_of_sent"])],
        *([f"Its SSBs that were {name}", count] for name, count in sorted(verdicts.items())),
        ["Phantom PCIs", len(summary["phantoms"])],
        ["Outages while the cell was on the air", len(summary["other_outages"])],
        ["Outages of neighbours that were on the air", len(summary["neighbour_outages"])],
        ["Overdriven scenes with clipping reported", fraction(summary["clipping"])],
        ["The same, behind DC removal", fraction(summary["hidden_clipping"])],
        ["Scenes that cannot clip, with clipping reported", fraction(summary["other_clipping"])],
    ]
    outages = [[cause, *map(fraction, each.values())] for cause, each in summary["outages"].items()]
    head = [f"Silence of {_PLAIN_OUTAGE_S:g} s or more", "Reported", "Right cause"]
    head.append(f"Both ends within {END_LIMIT_S * 1e3:g} ms")
    conditions = [
        [name, each["scenes"], each["alarmed_scenes"], percent(each["clear_of_reported"])]
        for name, each in summary["by_condition"].items()
    ]
    return "\n\n".join(
        [
            f"SSBs are counted from {LEAD_IN_S:g} s into each scene, and incidents from its start.",
            table(["Measure", "Result"], lines),
            table(head, outages),
            table(["Condition", "Scenes", "With an incident", "Clear"], conditions),
        ]
    )
