"""Results on standard output, as JSON Lines or for people; the rest on standard error."""

import sys
import time
from collections import Counter
from collections.abc import Sequence

from tqdm import tqdm

from nrwatch.cli.tables import CellTable, describe_event, describe_summary
from nrwatch.detection.events import Event
from nrwatch.io.events import Record, summary_record, to_record, write_records
from nrwatch.receiver import Observation, SearchConfig


class Output:
    """One run's output. Speed is timed from when this is made, so make it after start-up."""

    def __init__(self, search: SearchConfig, sample_count: int, as_json: bool) -> None:
        self._search = search
        self._as_json = as_json
        self._counts: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._cells = CellTable()
        self._bar = tqdm(
            total=sample_count, unit="S", unit_scale=True, delay=1, leave=False, disable=None
        )
        self._started_s = time.perf_counter()

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.close()

    def show_progress(self, samples: int) -> None:
        """`samples` counts from the start of the input."""
        self._bar.update(samples - self._bar.n)

    def add(self, items: Sequence[Observation | Event]) -> None:
        records = [to_record(item) for item in items]
        self._counts.update(record["type"] for record in records)
        self._verdicts.update(record["verdict"] for record in records if "verdict" in record)
        if self._as_json:
            write_records(sys.stdout, records)
        else:
            for record in records:
                self._show(record)

    def finish(self, samples: int) -> None:
        """Write the summary. A run that fails has none, which tells it from a complete one."""
        elapsed_s = time.perf_counter() - self._started_s
        self._bar.close()
        summary = summary_record(self._counts, samples, self._search.rate_hz, elapsed_s)
        if self._as_json:
            write_records(sys.stdout, [summary])
        else:
            print(*self._cells.lines(), describe_summary(summary, self._verdicts), sep="\n")
        if not self._counts["ssb"]:
            print(f"No NR cell found. Searched: {self._search.describe()}", file=sys.stderr)
        elif set(self._verdicts) == {"learning"}:
            print("Nothing was judged: the input ended during learning.", file=sys.stderr)

    def _show(self, record: Record) -> None:
        if record["type"] == "ssb":
            self._cells.add(record)
        else:
            self._bar.clear()
            print(describe_event(record), flush=True)
