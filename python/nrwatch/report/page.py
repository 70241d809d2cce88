"""The report: one HTML page, from the records of one run or several."""

import os
from collections import Counter, deque
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

from nrwatch.io.events import Record
from nrwatch.report.chart import chart
from nrwatch.report.finding import find
from nrwatch.report.html import write_page
from nrwatch.report.incidents import PALETTE
from nrwatch.report.log import DAMAGED, RUN_TYPES, checked
from nrwatch.report.run import Run

MOST_INCIDENTS = 1000  # shown one by one; the finding counts them all
MOST_RUNS = 50


class ReportData:
    """Takes records as they come, in bounded memory, and can write the page at any time."""

    def __init__(self) -> None:
        self.runs: deque[Run] = deque()
        self._earlier: Any = Counter()  # the totals of all but the last run
        self._listed = 0  # incidents that those runs hold
        self._records = 0

    def add(self, records: Iterable[Record]) -> None:
        """Raises InputError for a record that lacks a field, or has one of the wrong type."""
        for record in records:
            self._records += 1
            with checked(record, self._records):
                self._add(record)

    def totals(self) -> dict[str, float]:
        """Those of `Run.tally`, over every run."""
        totals = self._earlier.copy()
        totals.update(self.runs[-1].tally() if self.runs else {})
        return totals

    def write(self, path: str | os.PathLike[str]) -> None:
        totals = self.totals()
        write_page(
            path,
            "report.html",
            finding=find(totals),
            totals=totals,
            runs=self.runs,
            chart=chart,
            palette=PALETTE,
            written=datetime.now(timezone.utc),
        )

    def _add(self, record: Record) -> None:
        if record["type"] == DAMAGED:
            self._earlier[DAMAGED] += 1
        elif record["type"] in (*RUN_TYPES, "summary") and not record.get("test"):
            if not self.runs or self.runs[-1].ends_before(record):
                self._next_run()
            run = self.runs[-1]
            run.add(record, listed=self._listed + len(run.incidents) < MOST_INCIDENTS)

    def _next_run(self) -> None:
        if self.runs:
            self._earlier.update(self.runs[-1].tally())
        self.runs.append(Run(self._earlier["runs"] + 1))
        if len(self.runs) > MOST_RUNS:
            # A service that keeps restarting must not push the evidence off the page.
            earlier = list(self.runs)[:-1]
            self.runs.remove(min(earlier, key=lambda run: bool(run.incidents or run.open)))
        self._listed = sum(len(run.incidents) for run in self.runs)


def write_report(path: str | os.PathLike[str], records: Iterable[Record]) -> None:
    data = ReportData()
    data.add(records)
    data.write(path)
