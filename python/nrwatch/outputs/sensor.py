"""Hands each record of a run to the outputs that were asked for, and beats the heart."""

from __future__ import annotations

import queue
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nrwatch.errors import InputError
from nrwatch.io.captures import Capture
from nrwatch.io.events import Record, Recorder
from nrwatch.outputs.evidence import Evidence
from nrwatch.outputs.log import EventLog
from nrwatch.outputs.status import Status, utc_now
from nrwatch.receiver.continuity import Continuity

if TYPE_CHECKING:
    from nrwatch.outputs.webhook import Webhook

_LIVE_BEAT_S, _FILE_BEAT_S = 10.0, 1.0


@dataclass(frozen=True, slots=True, kw_only=True)
class SensorConfig:
    log: Path | None = None
    log_ssbs: bool = False
    metrics: str | None = None
    webhook: str | None = None
    heartbeat_s: float | None = None
    evidence: Path | None = None
    evidence_quota_bytes: int = 10**10
    evidence_span_s: float = 0.5

    def __post_init__(self) -> None:
        if self.heartbeat_s is not None and not 0.1 <= self.heartbeat_s <= 86400:
            raise InputError(f"--heartbeat must be from 0.1 to 86400 s, not {self.heartbeat_s:g}")


class Sensor:
    """A context manager, whose methods are called by one thread at a time.

    `capture` is None for live input. `listener` gets every record, those of SSBs included.
    """

    def __init__(
        self,
        config: SensorConfig,
        start: Record,
        capture: Capture | None,
        listener: Callable[[Sequence[Record]], None] | None = None,
    ) -> None:
        held_s = start.get("settings", {}).get("learning") if capture else None
        self.status = Status(start["rate"], held_s)
        self.evidence: Evidence | None = None
        self._webhook: Webhook | None = None
        self._log: EventLog | None = None
        self._config, self._listener, self._live = config, listener, capture is None
        self._news: queue.SimpleQueue[Record] = queue.SimpleQueue()  # from the outputs' threads
        self._sample_count = capture.sample_count if capture else None
        self._finished = False
        self._dates = Recorder()
        if capture:
            follow = Continuity(capture.rate_hz, capture.frequency_hz).follow
            self._dates.records(clock for mark in capture.marks if (clock := follow(mark)[1]))
        with ExitStack() as stack:
            self._open(stack, start, capture)
            self._stack = stack.pop_all()
        self._beat_s = config.heartbeat_s or (_LIVE_BEAT_S if self._live else _FILE_BEAT_S)
        self._next_beat_s = self._clock_s() + self._beat_s
        self._send([start])
        if listener:
            listener([start])

    def _open(self, stack: ExitStack, start: Record, capture: Capture | None) -> None:
        """The log comes last, so that a run that is refused leaves nothing in it."""
        config = self._config
        if config.webhook is not None:
            from nrwatch.outputs.webhook import Webhook

            envelope = {"version": start["version"], "sensor": start["sensor"]}
            self._webhook = Webhook(config.webhook, envelope | {"run_utc": start["utc"]}, self.say)
            stack.callback(self._webhook.close)
        if config.evidence:
            sizes = config.evidence_quota_bytes, config.evidence_span_s
            self.evidence = Evidence(config.evidence, *sizes, start, capture, self._news.put)
            stack.callback(self.evidence.close)
        if config.metrics is not None:
            from nrwatch.outputs.metrics import Metrics

            stack.callback(Metrics(config.metrics, start, self.status, self.tallies).close)
        if config.log:
            self._log = EventLog(config.log, start, self.say)

    def __enter__(self) -> Sensor:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._stack:
            if not self._finished:
                cause = "interrupted" if kind is KeyboardInterrupt else "failed"
                self.finish({"type": "stop", "time": self.status.time_s, "cause": cause})

    def add(self, records: Sequence[Record]) -> None:
        for record in records:
            self.status.add(record)
            if self.evidence and not record.get("test"):
                self.evidence.add(record)
        self._send(records)
        self._keep(records)

    def progress(self, samples: int) -> None:
        """Call it a few times a second, whether or not `samples` has grown."""
        self.status.advance(samples)
        if self.evidence:
            self.evidence.advance(samples)
            if self.status.stalled:
                self.evidence.flush()
        self._pass_news()
        # A recording's last SSBs are still to come, so its end waits for the beat in `finish`.
        if (now_s := self._clock_s()) >= self._next_beat_s and samples != self._sample_count:
            self._next_beat_s = now_s + self._beat_s - (now_s - self._next_beat_s) % self._beat_s
            self._beat()

    def say(self, message: str) -> None:
        """Give a notice to standard error and the outputs. Any thread may call this."""
        self._news.put({"type": "notice", "message": message})

    def test_alarm(self) -> None:
        """An alarm that takes the way of a real one, and changes neither state nor counts."""
        alarm = {"type": "alarm", "test": True, "number": 0, "kind": "test", "sjr_db": None}
        alarm |= {"severity": "minor", "cells": []}
        now = utc_now()
        self.add([alarm | {"start": 0.0, "time": 0.0, "utc": now, "start_utc": now}])
        print("nrwatch: raised a test alarm", file=sys.stderr)

    def finish(self, last: Record) -> None:
        """End with this record. The log's copy also says how the other outputs fared."""
        self._finished = True
        self._beat()
        if self.evidence:
            self.evidence.close()
        self._pass_news()
        self._send([last])
        if self._webhook:
            self._webhook.close()
        self._pass_news()
        self._keep([last | {"outputs": self.tallies()}])
        self._pass_news()

    def tallies(self) -> dict[str, int]:
        counted = {
            "log": (self._log, ["failed"]),
            "webhook": (self._webhook, ["sent", "failed"]),
            "evidence": (self.evidence, ["saved", "failed", "deleted"]),
        }
        return {
            f"{name}_{count}": getattr(output, count)
            for name, (output, counts) in counted.items()
            for count in counts
            if output
        }

    def _clock_s(self) -> float:
        return time.monotonic() if self._live else self.status.time_s

    def _beat(self) -> None:
        """Live input goes by the system clock, and a recording by its own, if it has one."""
        self.add([self._dates.date(self.status.heartbeat(utc_now() if self._live else None))])

    def _send(self, records: Sequence[Record]) -> None:
        for record in records:
            if self._webhook and record["type"] != "ssb":
                self._webhook.send(record)

    def _keep(self, records: Sequence[Record]) -> None:
        logged = [each for each in records if self._config.log_ssbs or each["type"] != "ssb"]
        if self._log and logged:
            self._log.write(logged)
        if self._listener:
            self._listener(records)

    def _pass_news(self) -> None:
        while not self._news.empty():
            record = self._news.get() | {"utc": utc_now()}
            print("nrwatch:", _describe(record), file=sys.stderr)
            # Trouble with the webhook is not sent to it, or each failure would breed another.
            if not record.get("message", "").startswith("the webhook"):
                self._send([record])
            self._keep([record])


def _describe(news: Record) -> str:
    if news["type"] == "notice":
        return news["message"]
    fate = f"is in {news['path']}" if news["path"] else f"was not saved: {news['error']}"
    deleted = f"; to keep to the quota, deleted {', '.join(news['deleted'])}"
    return f"the evidence of incident {news['number']} {fate}{deleted if news['deleted'] else ''}"
