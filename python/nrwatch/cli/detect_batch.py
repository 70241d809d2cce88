"""detect on many recordings: each one's records go to a file, which is then passed on in order."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO, cast

from nrwatch.batch.cluster import Failure, connect, run_jobs
from nrwatch.batch.store import content_digest, make_folder, result_path
from nrwatch.cli.batch import complain, exit_status, refuse_repeats
from nrwatch.cli.detect import detector_config, open_guided, tell_sensor
from nrwatch.cli.tables import Verdicts, describe_event, describe_summary
from nrwatch.cli.unattended import check_outputs, start_record
from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write, require_writable
from nrwatch.io.events import FORMAT_VERSION, Record, Recorder, summary_record, write_records
from nrwatch.io.live import SCHEMES
from nrwatch.io.metadata import sigmf_pair
from nrwatch.outputs.log import EventLog, check_log
from nrwatch.outputs.sensor import Sensor, SensorConfig
from nrwatch.outputs.status import utc_now
from nrwatch.report.log import DAMAGED, read_log

_REFUSED = (
    "annotate",
    "evidence",
    "metrics",
    "webhook",
    "test_alarm",
    "gain",
    "antenna",
    "untagged",
)
# These change where records go, and not what they say.
_NOT_KEYED = ("run", "config", "input", "name", "json", "log", "log_ssbs", "report")
_CHUNK_RECORDS = 1000


def run_batch(args: argparse.Namespace, batch: argparse.Namespace) -> int:
    """`batch` holds more, out, workers and scheduler; `args` holds the other options."""
    sources = [args.input, *batch.more]
    _check(args, batch, sources)
    settings = {name: value for name, value in vars(args).items() if name not in _NOT_KEYED}
    settings |= {name: path.absolute() for name in ("model", "profile") if (path := settings[name])}
    shared = argparse.Namespace(**settings)
    outlet, statuses = _Outlet(args), []
    with ExitStack() as stack:
        folder = make_folder(batch.out or Path(stack.enter_context(tempfile.TemporaryDirectory())))
        client = stack.enter_context(connect(batch.workers, batch.scheduler))
        jobs = (partial(detect_file, shared, Path(each).absolute(), folder) for each in sources)
        # The check is a job too, so that this process need not load torch while workers wait.
        results: Iterator[Any] = run_jobs(chain([partial(_check_detector, shared)], jobs), client)
        if isinstance(refusal := next(results), Failure):
            raise refusal.error()
        for source, result in zip(sources, results, strict=True):
            if not isinstance(result, Failure):
                try:
                    outlet.pass_on(source, _stored(result))
                except InputError as error:
                    result = Failure(str(error), 2)
                else:
                    if not batch.out:
                        result.unlink()
                    continue
            complain(source, result)
            outlet.pass_on(source, _failed(result))
            statuses.append(result.status)
    outlet.finish()
    return exit_status(statuses, len(sources)) or int(outlet.lost_records)


def _check(args: argparse.Namespace, batch: argparse.Namespace, sources: list[str]) -> None:
    for name in _REFUSED:
        if (value := getattr(args, name)) is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} is for a single input, not for a batch")
    if live := [each for each in sources if each == "-" or each.startswith(SCHEMES)]:
        raise InputError(f"a batch takes only recordings, not {live[0]}")
    if batch.scheduler and not batch.out:
        raise InputError("--scheduler needs --out, a folder that the workers share with you")
    refuse_repeats([Path(each) for each in sources])
    SensorConfig(heartbeat_s=args.heartbeat)
    check_outputs(args, None)
    if args.log:
        check_log(args.log)
    for path in filter(None, (args.log, args.report)):
        if path.is_file() or path is args.report:
            require_writable(path, (f for each in sources for f in (each, *sigmf_pair(each))))


def _check_detector(shared: argparse.Namespace) -> None:
    from nrwatch.detection import Detector

    Detector(detector_config(shared)).threshold()


def detect_file(shared: argparse.Namespace, recording: Path, folder: Path) -> Path:
    """The file in `folder` that holds every record of this recording, made if it is missing."""
    from nrwatch.models.files import DEFAULT_MODEL

    model = shared.model or (DEFAULT_MODEL if shared.detector == "cae" else None)
    digests = {"model": content_digest(model), "profile": content_digest(shared.profile)}
    path = result_path(folder, recording, sorted((vars(shared) | digests).items()), ".jsonl")
    if not path.exists():
        _detect(argparse.Namespace(**vars(shared), input=str(recording), name=recording.stem), path)
    return path


def _detect(args: argparse.Namespace, path: Path) -> None:
    source, search = open_guided(args)

    from nrwatch.batch.recording import detect_recording
    from nrwatch.detection import Detector
    from nrwatch.detection.events import Event
    from nrwatch.io.captures import Capture

    assert isinstance(source, Capture)
    detector, recorder = Detector(detector_config(args)), Recorder()
    start = start_record(args, source, detector.threshold())
    with atomic_write(path, "w") as file:

        def store(records: Sequence[Record]) -> None:
            write_records(
                cast(TextIO, file), (record | {"source": args.input} for record in records)
            )

        def on_events(events: list[Event]) -> None:
            tell_sensor(sensor, events, recorder.records(events))

        with Sensor(SensorConfig(heartbeat_s=args.heartbeat), start, source, store) as sensor:
            began_s = time.perf_counter()
            detect_recording(source, search, detector, on_events, sensor.progress)
            samples = source.sample_count
            elapsed_s = time.perf_counter() - began_s
            sensor.finish(summary_record(recorder.counts, samples, search.rate_hz, elapsed_s))


def _stored(path: Path) -> Iterator[Record]:
    record: Record = {}
    for record in read_log(path):
        if record["type"] == DAMAGED:
            break
        yield record
    if record.get("type") != "summary":
        raise InputError(f"{path} is damaged; delete it to run that recording again")


def _failed(failure: Failure) -> Iterator[Record]:
    """A run with no summary, so that a report counts it as unfinished and never as clear."""
    yield {"type": "start", "version": FORMAT_VERSION, "utc": utc_now(), "live": False}
    yield {"type": "error", "message": failure.message}


class _Outlet:
    """Standard output, the log and the report."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self.lost_records = False
        if args.report:
            from nrwatch.report.page import ReportData

            self._report = ReportData()

    def pass_on(self, source: str, records: Iterator[Record]) -> None:
        """One recording's records, from its start record on."""
        args = self._args
        start = next(records) | {"sensor": args.name, "input": source, "source": source}
        log = EventLog(args.log, start, partial(print, file=sys.stderr)) if args.log else None
        verdicts = Verdicts()
        self._show([start], verdicts)
        while chunk := [each | {"source": source} for each in islice(records, _CHUNK_RECORDS)]:
            self._show(chunk, verdicts)
            if log and (logged := [r for r in chunk if args.log_ssbs or r["type"] != "ssb"]):
                log.write(logged)
        self.lost_records |= bool(log and log.failed)

    def finish(self) -> None:
        if self._args.report:
            self._report.write(self._args.report)

    def _show(self, records: list[Record], verdicts: Verdicts) -> None:
        if self._args.report:
            self._report.add(records)
        if self._args.json:
            write_records(sys.stdout, (each for each in records if each["type"] != "heartbeat"))
            return
        verdicts.add(records)
        for record in records:
            if record["type"] == "summary":
                print(f"{record['source']}: {describe_summary(record, verdicts)}", flush=True)
            elif record["type"] not in ("start", "ssb", "heartbeat", "error"):
                for line in describe_event(record).splitlines():
                    print(f"{record['source']}: {line}")
