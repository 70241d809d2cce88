"""The detector as a block."""

import sys
import time
from pathlib import Path
from typing import Any, TextIO

from gnuradio import gr

from nrwatch.blocks import pmts
from nrwatch.blocks.messages import Publisher, Subscriber
from nrwatch.blocks.receiver import SSB_PORT
from nrwatch.blocks.streams import stream_io
from nrwatch.detection import Detector, DetectorConfig
from nrwatch.detection.events import Clock, Event, Gap, Probe
from nrwatch.errors import InputError
from nrwatch.io.events import Record, Recorder, summary_record, write_records
from nrwatch.io.utc import read_utc
from nrwatch.outputs.log import check_log, end_line
from nrwatch.receiver import Observation

VERDICTS_PORT = "verdicts"
INCIDENTS_PORT = "incidents"


def _open_log(log: str | Path) -> TextIO:
    if log == "-":
        return sys.stdout
    try:
        if Path(log).is_file():
            check_log(Path(log))
            with open(log, "a+b") as file:
                end_line(file)
        return open(log, "a", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{log}: {error.strerror}") from error


def _lean(record: Record) -> Record:
    """A string in a PMT is a symbol, which is never freed: leave out the long and the frequent."""
    lean = {key: value for key, value in record.items() if key != "pictures"}
    if record["type"] == "ssb" and "utc" in lean:
        lean["utc_s"] = read_utc(lean.pop("utc")).timestamp()
    return lean


class CaeDetector(gr.hier_block2):
    """Judges SSB PDUs, and sends its records as messages.

    They are also appended to `log` as JSON Lines; "-" is standard output. `settings` holds the
    further fields of `DetectorConfig`, such as `detector`. Give the receiver the same `profile`.
    """

    def __init__(
        self,
        log: str | Path | None = None,
        model: str | Path | None = None,
        profile: str | Path | None = None,
        **settings: Any,
    ) -> None:
        model, profile = (Path(path) if path else None for path in (model, profile))
        self._detector = Detector(DetectorConfig(model, profile=profile, **settings))
        self._log = _open_log(log) if log else None
        self._recorder = Recorder()
        self._progress = pmts.Progress(sample_count=0, rate_hz=1.0)
        self._now_s = 0.0

        name = "CAE Detector"
        gr.hier_block2.__init__(self, name, stream_io(0), stream_io(0))
        self._subscriber = Subscriber(name, SSB_PORT, self._handle, self._finish, self._close)
        self.message_port_register_hier_in(SSB_PORT)
        self.msg_connect(self, SSB_PORT, self._subscriber, SSB_PORT)
        self._publisher = Publisher(name, VERDICTS_PORT, INCIDENTS_PORT)
        for port in (VERDICTS_PORT, INCIDENTS_PORT):
            self.message_port_register_hier_out(port)
            self.msg_connect(self._publisher, port, self, port)

    def set_false_alarms_per_day(self, false_alarms_per_day: float) -> None:
        self._detector.false_alarms_per_day = false_alarms_per_day

    def _handle(self, messages: list[Any]) -> None:
        heard: list[Observation | Event] = []
        for message in messages:
            if observation := pmts.observation_in(message):
                heard.append(observation)
                self._now_s = max(self._now_s, observation.time_s)
            elif isinstance(message, Gap | Clock | Probe):
                heard.append(message)
            elif not isinstance(message, pmts.Progress):
                raise ValueError(f"CAE Detector takes SSB PDUs, not {str(message)[:60]!r}")
            else:
                self._progress = progress = message
                self._detector.hear(progress.alive)
                self._now_s = max(self._now_s, progress.time_s)
        self._report(self._detector.push(heard, self._now_s))

    def _finish(self) -> None:
        self._report(self._detector.flush(self._now_s))
        elapsed_s = time.perf_counter() - self._subscriber.started_at
        progress = self._progress
        counts = self._recorder.counts
        summary = summary_record(counts, progress.sample_count, progress.rate_hz, elapsed_s)
        self._send([summary])

    def _close(self) -> None:
        self._publisher.close()
        if self._log and self._log is not sys.stdout:
            self._log.close()

    def _report(self, events: list[Event]) -> None:
        if events:
            self._send(self._recorder.records(events))

    def _send(self, records: list[Record]) -> None:
        if self._log:
            write_records(self._log, records)
        for record in records:
            port = VERDICTS_PORT if record["type"] == "ssb" else INCIDENTS_PORT
            if self._publisher.has_listeners(port):
                self._publisher.publish(port, pmts.encode(_lean(record)))
