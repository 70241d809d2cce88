"""What a log shows, in words that claim nothing for time that was not watched."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from nrwatch.detection.events import Severity
from nrwatch.report.html import count, duration

SEVERITIES: tuple[str, ...] = get_args(Severity)  # the least first

_MANY_UNSURE = 0.05  # of the SSBs judged
_LONG_UNSURE_S = 60.0  # which a long run's share would hide


@dataclass(frozen=True, slots=True)
class Finding:
    state: Literal["jammed", "clear", "unsure", "partial", "blind"]
    sentence: str
    caveats: tuple[str, ...]


def doubtful(totals: Mapping[str, float]) -> bool:
    """Whether too many SSBs were unsure to say that there was no jamming."""
    many = totals["unsure"] > _MANY_UNSURE * totals["judged"]
    return many or totals["unsure_s"] >= _LONG_UNSURE_S


def find(totals: Mapping[str, float]) -> Finding:
    """`totals` is a Counter: that of `Run.tally`, or the sum of several."""
    caveats = tuple(_caveats(totals))
    watched, whole = duration(totals["watched_s"]), duration(totals["duration_s"])
    if incidents := totals["incidents"] + totals["open"]:
        sentence = f"Jamming was detected: {count(incidents, 'incident')}"
        if totals["incidents"]:
            least = "at least " if totals["open"] or totals["cut_short"] else ""
            sentence += f", lasting {least}{duration(totals['jammed_s'])} of the {watched} watched"
        if worst := next((each for each in reversed(SEVERITIES) if totals[each]), None):
            sentence += f". {'It' if incidents == 1 else 'The worst'} was {worst}"
        return Finding("jammed", f"{sentence}.", caveats)
    if not totals["watched_s"]:
        if totals["learning_s"]:
            why = "the sensor was still learning the site"
        else:
            why = "no SSB was judged" if totals["cells"] else "no 5G NR cell was found"
        return Finding("blind", f"Nothing can be said about jamming: {why}.", caveats)
    if doubtful(totals):
        sentence = f"Jamming cannot be ruled out: the {watched} watched gave no incident, but "
        return Finding("unsure", f"{sentence}held interference that was not explained.", caveats)
    sentence = f"No jamming was detected in the {watched} that the sensor watched"
    sentence += "." if watched == whole else f", out of {whole} of input."
    flawed = any(totals[key] for key in ("outage", "gap", "stalled_s", "unfinished", "damaged"))
    partial = flawed or totals["watched_s"] < 0.9 * totals["duration_s"]
    return Finding("partial" if partial else "clear", sentence, caveats)


def _caveats(totals: Mapping[str, float]) -> list[str]:
    def some(key: str, noun: str) -> str:
        return count(totals[key], noun)

    lost = f" (at least {duration(totals['gap_s'])})" if totals["gap_s"] else ""
    mostly = f" For {duration(totals['unsure_s'])}, most were." if totals["unsure_s"] else ""
    sentences = {
        "open": f"The log holds no end for {some('open', 'incident')}.",
        "cut_short": f"Watching ended before the jamming did in {some('cut_short', 'incident')}.",
        "unsure": f"Unsure: {totals['unsure']:,.0f} of the {some('judged', 'SSB')} judged, raised "
        f"and not explained.{mostly}",
        "learning_s": f"Not watched: {duration(totals['learning_s'])} of learning, before there "
        "was a baseline.",
        "unwatched_s": f"Not watched: {duration(totals['unwatched_s'])} in which no SSB was "
        "judged.",
        "stalled_s": f"Not watched: at least {duration(totals['stalled_s'])} in which the input "
        "had stalled.",
        "gap": f"The input had {some('gap', 'gap')}{lost}, not watched.",
        "outage": f"A cell or the input was missing in {some('outage', 'outage')}, "
        f"{duration(totals['outage_s'])} in all.",
        "clipping": f"The radio was overdriven in {some('clipping', 'period')}, which makes "
        "levels less sure.",
        "unfinished": f"The log holds no summary for {some('unfinished', 'run')}: still going, "
        "interrupted or failed. Nothing is known past the last record.",
        "damaged": f"{some('damaged', 'line')} of the log could not be read, and may have held "
        "an incident.",
    }
    between = ["Not watched: any time between the runs."] if totals["runs"] > 1 else []
    return [sentence for key, sentence in sentences.items() if totals[key] > 1e-3] + between
