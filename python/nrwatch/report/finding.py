"""What a log shows, in words that claim nothing for time that was not watched."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from nrwatch.report.html import count, duration


@dataclass(frozen=True, slots=True)
class Finding:
    state: Literal["jammed", "clear", "partial", "blind"]
    sentence: str
    caveats: tuple[str, ...]


def find(totals: Mapping[str, float]) -> Finding:
    """`totals` is a Counter: that of `Run.tally`, or the sum of several."""
    caveats = tuple(_caveats(totals))
    watched, whole = duration(totals["watched_s"]), duration(totals["duration_s"])
    if incidents := totals["incidents"] + totals["open"]:
        sentence = f"Jamming was detected: {count(incidents, 'incident')}"
        if totals["incidents"]:
            least = "at least " if totals["open"] else ""
            sentence += f", lasting {least}{duration(totals['jammed_s'])} of the {watched} watched"
        return Finding("jammed", f"{sentence}.", caveats)
    if not totals["watched_s"]:
        if totals["learning_s"]:
            why = "the sensor was still learning the site"
        else:
            why = "no SSB was judged" if totals["cells"] else "no 5G NR cell was found"
        return Finding("blind", f"Nothing can be said about jamming: {why}.", caveats)
    sentence = f"No jamming was detected in the {watched} that the sensor watched"
    sentence += "." if watched == whole else f", out of {whole} of input."
    flawed = any(totals[key] for key in ("outage", "gap", "stalled_s", "unfinished", "damaged"))
    partial = flawed or totals["watched_s"] < 0.9 * totals["duration_s"]
    return Finding("partial" if partial else "clear", sentence, caveats)


def _caveats(totals: Mapping[str, float]) -> list[str]:
    def some(key: str, noun: str) -> str:
        return count(totals[key], noun)

    lost = f" (at least {duration(totals['gap_s'])})" if totals["gap_s"] else ""
    sentences = {
        "open": f"The log holds no end for {some('open', 'incident')}.",
        "learning_s": f"Not watched: {duration(totals['learning_s'])} of learning, in which the "
        "air was taken to be clean.",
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
