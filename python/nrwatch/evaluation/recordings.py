"""Real recordings on repeat under fresh noise: clean at first, then with a simulated barrage."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from nrwatch.detection import Incident, Verdict
from nrwatch.evaluation.air import captures_folder
from nrwatch.evaluation.settings import LEAD_IN_S, Record, Settings
from nrwatch.evaluation.watch import START_LIMIT_S, match, watch
from nrwatch.io.captures import open_capture
from nrwatch.receiver import Observation, Receiver, SearchConfig
from nrwatch.sim import Jammer, Recording, Scene
from nrwatch.training.markdown import table

SKIPPED = "no SigMF recording of an NR cell is in the folder that NRWATCH_CAPTURES names"
_SNRS_DB = (10.0, 30.0)
_JAMMER_OVER_FLOOR_DB = 10.0
_CLEAN_S, _JAMMED_S, _AFTER_S = 4.0, 0.5, 0.5
_MAX_SAMPLES = 1 << 22  # of a longer recording, only these are played


@dataclass(frozen=True)
class Case:
    """One carrier of a recording, by its strongest SSB."""

    path: Path
    pci: int
    scs_hz: int
    ssb_offset_hz: float
    re_power: float
    sinr_db: float
    snr_db: float  # of the fresh noise
    clean_s: float


def cases(settings: Settings) -> list[Case]:
    clean_s = _CLEAN_S * settings.size
    return [
        Case(path, o.pci, o.scs_hz, o.ssb_offset_hz, o.signal_power, o.snr_db, snr_db, clean_s)
        for path in sorted(captures_folder().glob("*.sigmf-meta"))
        for o in _carriers(path)
        for snr_db in _SNRS_DB
    ]


def _carriers(path: Path) -> list[Observation]:
    capture = open_capture(path)
    receiver = Receiver(SearchConfig(capture.rate_hz, capture.frequency_hz))
    seen = receiver.push(capture.read(0, _MAX_SAMPLES)) + receiver.flush()
    seen.sort(key=lambda o: o.signal_power)
    return list({o.ssb_offset_hz: o for o in seen if o.found}.values())


def measure(settings: Settings, case: Case) -> Record:
    capture = open_capture(case.path)
    recording = Recording(capture.read(0, _MAX_SAMPLES), case.re_power, case.scs_hz)
    floor_db = 10 * math.log10(10 ** (-case.sinr_db / 10) + 10 ** (-case.snr_db / 10))
    start_s = LEAD_IN_S + case.clean_s
    span = (start_s, start_s + _JAMMED_S)
    jammer = Jammer("barrage", -floor_db - _JAMMER_OVER_FLOOR_DB, (span,))
    scene = Scene(
        capture.rate_hz,
        capture.frequency_hz,
        snr_db=case.snr_db,
        jammers=(jammer,),
        seed=int(settings.rng("recordings", round(case.snr_db)).integers(2**63)),
        recording=recording,
    )
    search = SearchConfig(capture.rate_hz, capture.frequency_hz, case.scs_hz, case.ssb_offset_hz)
    verdicts: Counter[str] = Counter()
    clean: list[Incident] = []
    jammed: list[Incident] = []
    for event in watch(settings, scene, span[1] + _AFTER_S, search):
        if isinstance(event, Verdict) and event.observation.time_s < start_s - START_LIMIT_S:
            verdicts[event.verdict] += 1
        elif isinstance(event, Incident):
            found = start_s - START_LIMIT_S <= event.start_s < span[1]
            (jammed if found else clean).append(event)
    return {
        "recording": case.path.stem,
        "pci": case.pci,
        "sinr_db": case.sinr_db,
        "snr_db": case.snr_db,
        "clean_verdicts": dict(verdicts),
        "clean_incidents": [asdict(incident) for incident in clean],
        "barrage": {"sjr_db": jammer.sjr_db, **match([span], jammed)[0]},
    }


def summarize(settings: Settings, results: Sequence[Record]) -> Record:
    return {"runs": list(results)}


def describe(summary: Record) -> str:
    lines = [
        [
            run["recording"],
            run["pci"],
            f"{run['snr_db']:g}",
            *(run["clean_verdicts"].get(state, 0) for state in ("clear", "jammed")),
            len(run["clean_incidents"]),
            f"{run['barrage']['sjr_db']:+.1f}",
            ", ".join(f"{i['kind']} {i['sjr_db']:+.1f}" for i in run["barrage"]["incidents"])
            or "missed",
        ]
        for run in summary["runs"]
    ]
    head = ["Recording", "PCI", "SNR (dB)", "Clear SSBs", "Called jammed", "False incidents"]
    return (
        "Real recordings on repeat under fresh noise, then a simulated barrage "
        f"{_JAMMER_OVER_FLOOR_DB:g} dB above their noise and interference.\n\n"
        + table([*head, "SJR (dB)", "Reported"], lines)
    )
