"""Results on standard output, as JSON Lines or for people; the rest on standard error."""

import sys
import time
from collections.abc import Sequence

from tqdm import tqdm

from nrwatch.cli.status import StatusLine
from nrwatch.cli.tables import CellTable, Verdicts, describe_event, describe_summary
from nrwatch.detection.events import Event
from nrwatch.io.events import Record, Recorder, summary_record, write_records
from nrwatch.receiver import Observation, SearchConfig
from nrwatch.receiver.meter import Level, likely_cause

_PATIENCE_S = 10.0  # of live input with no cell, before saying why that may be


class Output:
    """One run's output. Speed is timed from when this is made, so make it after start-up.

    `sample_count` is None for live input, which gets a status line in place of a progress bar.
    """

    def __init__(self, search: SearchConfig, sample_count: int | None, as_json: bool) -> None:
        self._search = search
        self.searched = search.describe()
        self._as_json = as_json
        self._recorder = Recorder()
        self._counts = self._recorder.counts
        self._verdicts = Verdicts()
        self._cells = CellTable(search.frequency_hz)
        self._level: Level | None = None
        self._status = StatusLine() if sample_count is None else None
        self._bar = tqdm(
            total=sample_count,
            unit="S",
            unit_scale=True,
            delay=1,
            leave=False,
            disable=True if self._status else None,
        )
        self._explained = False
        self._started_s = time.perf_counter()

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()
        self._bar.close()

    @property
    def found(self) -> bool:
        """Whether there has been an SSB."""
        return bool(self._counts["ssb"])

    def show_progress(self, samples: int) -> None:
        """`samples` counts from the start of the input."""
        if not self._status:
            self._bar.update(samples - self._bar.n)
            return
        self._status.show(samples, self._level, self._counts["gap"])
        waited = time.perf_counter() - self._started_s > _PATIENCE_S
        if waited and not self._counts["ssb"] and not self._explained:
            self._explained = True
            self._explain("No NR cell found yet")

    def add(self, items: Sequence[Observation | Event]) -> list[Record]:
        """Show these, and return their records."""
        self._level = next((i for i in reversed(items) if isinstance(i, Level)), self._level)
        records = self._recorder.records(items)
        self._verdicts.add(records)
        if self._status:
            self._status.add(records)
        if not self._as_json:
            for record in records:
                self._show(record)
        elif records:
            if self._status and sys.stdout.isatty():
                self._clear()
            write_records(sys.stdout, records)
        return records

    def finish(self, samples: int, **extra: object) -> Record:
        """Write the summary. A run that fails has none, which tells it from a complete one."""
        elapsed_s = time.perf_counter() - self._started_s
        self._clear()
        self._bar.close()
        summary = summary_record(self._counts, samples, self._search.rate_hz, elapsed_s) | extra
        if self._as_json:
            write_records(sys.stdout, [summary])
        else:
            print(*self._cells.lines(), describe_summary(summary, self._verdicts), sep="\n")
        if not self._counts["ssb"]:
            self._explain("No NR cell found")
        elif set(self._verdicts.counts) == {"learning"} and not self._counts["alarm"]:
            print("Nothing was judged: the input ended during learning.", file=sys.stderr)
        return summary

    def _explain(self, finding: str) -> None:
        self._clear()
        print(f"{finding}. Searched: {self.searched}", file=sys.stderr)
        jammed = self._counts["alarm"]
        cause = "the jammer that was heard" if jammed else likely_cause(self._level, self._search)
        print(f"Likely cause: {cause}.", file=sys.stderr)

    def _clear(self) -> None:
        (self._status or self._bar).clear()

    def _show(self, record: Record) -> None:
        if record["type"] == "ssb":
            self._cells.add(record)
            return
        if record["type"] == "gap":
            self._cells.frequency_hz = record["frequency"]
        self._clear()
        print(describe_event(record), flush=True)
