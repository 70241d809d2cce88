"""Keeps the I/Q from just before and after each incident's start. A thread does the writing."""

import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from nrwatch.errors import InputError
from nrwatch.io.captures import Capture
from nrwatch.io.events import Record
from nrwatch.outputs.clips import Clip, update_annotation, write_clip
from nrwatch.outputs.locker import META_BYTES, Locker
from nrwatch.receiver.continuity import RETUNINGS
from nrwatch.receiver.types import Samples

_ALARM_LAG_S = 1.5  # an alarm comes within this of the start, unless it is raised in hindsight
_GAP_LAG_S = 0.3  # and that a gap is told after its samples
_MAX_SPAN_S = 10.0
_MAX_IN_MEMORY = 3  # clips waiting for a slow disk
_CLOSING_S = 20.0
_SAMPLE_BYTES = 8
_CHUNK = 1 << 20


class Evidence:
    """A recording is read again for its clips. Live input is remembered, through `remember`.

    `tell` gets an `evidence` record for each alarm, in any thread.
    """

    def __init__(
        self,
        folder: Path,
        quota_bytes: int,
        span_s: float,
        start: Record,
        capture: Capture | None,
        tell: Callable[[Record], None],
    ) -> None:
        """`span_s` is kept on each side of the start. `start` is the run's record of that type."""
        if not 0 < span_s <= _MAX_SPAN_S:
            raise InputError(f"--evidence-span must be above 0 and at most {_MAX_SPAN_S:g} s")
        self._rate_hz, self._span_s = start["rate"], span_s
        if (needed := _bytes(2 * math.ceil(span_s * self._rate_hz))) > quota_bytes:
            raise InputError(
                f"one incident's evidence takes {math.ceil(needed / 1e6)} MB: "
                "raise --evidence-quota or lower --evidence-span"
            )
        self.saved = self.failed = self.deleted = 0
        self._locker = Locker(folder, quota_bytes, capture.path if capture else None)
        self._start, self._capture, self._tell = start, capture, tell
        self._memory: deque[tuple[int, Samples]] = deque()
        self._gaps: deque[Record] = deque(maxlen=1000)
        self._tunings: deque[Record] = deque([start | {"sample": 0, "time": 0.0}], 1000)
        self._filling: list[Clip] = []
        self._open: Clip | None = None
        self._end = capture.sample_count if capture else 0
        self._asked = 0
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(_MAX_IN_MEMORY)
        self._thread = threading.Thread(target=self._work, name="evidence", daemon=True)
        self._thread.start()

    def remember(self, start: int, samples: Samples) -> None:
        """Copies each chunk once. The writer then shares the copies, which nothing changes."""
        self._memory.append((start, samples.copy()))
        oldest = start - (self._span_s + _ALARM_LAG_S) * self._rate_hz
        oldest = min([oldest, *(clip.first for clip in self._filling)])
        while len(self._memory) > 1 and self._memory[1][0] <= oldest:
            self._memory.popleft()
        self._end = start + len(samples)

    def add(self, record: Record) -> None:
        if record["type"] == "gap":
            self._gaps.append(record)
            if record["cause"] in RETUNINGS:
                self._tunings.append(record)
                self._rate_hz = record["rate"]
        elif record["type"] == "alarm":
            self._asked += 1
            self._open = self._plan(record)
            self._filling.append(self._open)
        elif record["type"] == "incident" and self._open:
            clip, self._open = self._open, None
            clip.incident = record
            if clip not in self._filling:
                self._jobs.put(partial(self._update, clip))

    def advance(self, samples: int) -> None:
        """Write the clips that detection has left behind, now that their gaps are known."""
        judged = samples - _GAP_LAG_S * self._rate_hz
        self._hand_over([clip for clip in self._filling if clip.last <= judged])

    def flush(self) -> None:
        """Write the clips as they are, since no more samples are coming, or not soon."""
        self._hand_over(list(self._filling))

    def close(self) -> None:
        self.flush()
        self._jobs.put(None)
        self._thread.join(_CLOSING_S)
        if unwritten := self._asked - self.saved - self.failed:
            self.failed += unwritten
            self._tell(
                {"type": "notice", "message": f"{unwritten} clips of evidence are unwritten"}
            )

    def _plan(self, alarm: Record) -> Clip:
        earlier = (each for each in reversed(self._tunings) if each["time"] <= alarm["start"])
        tuning = next(earlier, self._tunings[0])
        rate_hz, span = tuning["rate"], math.ceil(self._span_s * tuning["rate"])
        onset = tuning["sample"] + round((alarm["start"] - tuning["time"]) * rate_hz)
        first = max(onset - span, tuning["sample"], self._memory[0][0] if self._memory else 0)
        path = self._locker.path(self._start["utc"], alarm["number"])
        last = max(onset, first) + span
        return Clip(path, alarm, first, onset, last, rate_hz, tuning["frequency"])

    def _hand_over(self, clips: list[Clip]) -> None:
        for clip in clips:
            self._filling.remove(clip)
            # One recording has one frequency and one rate.
            retunes = (each["sample"] for each in self._tunings if each["sample"] > clip.onset)
            clip.last = max(min(clip.last, self._end, *retunes), clip.onset, clip.first)
            since = min(clip.first, clip.onset)
            clip.gaps = [gap for gap in self._gaps if since < gap["sample"] < clip.last]
            if self._capture or self._room.acquire(blocking=False):
                self._jobs.put(partial(self._write, clip, self._samples(clip)))
            else:
                self._jobs.put(partial(self._fail, clip, "the disk is too slow", []))

    def _samples(self, clip: Clip) -> Iterable[Samples]:
        if capture := self._capture:
            starts = range(clip.first, clip.last, _CHUNK)
            return (capture.read(start, min(_CHUNK, clip.last - start)) for start in starts)
        return [
            chunk[max(clip.first - start, 0) : clip.last - start]
            for start, chunk in self._memory
            if clip.first - len(chunk) < start < clip.last
        ]

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            del job  # and its samples

    def _write(self, clip: Clip, chunks: Iterable[Samples]) -> None:
        deleted: list[str] = []
        try:
            deleted = self._locker.make_room(_bytes(clip.last - clip.first))
            self.deleted += len(deleted)
            write_clip(clip, chunks, self._start["sensor"])
        except (OSError, InputError) as error:
            self._fail(clip, str(error), deleted)
        else:
            self.saved += 1
            self._tell(_record(clip, str(clip.path), None, deleted))
        finally:
            self._room.release()

    def _fail(self, clip: Clip, cause: str, deleted: list[str]) -> None:
        self.failed += 1
        self._tell(_record(clip, None, cause, deleted))

    def _update(self, clip: Clip) -> None:
        try:
            if clip.path.exists():
                update_annotation(clip)
        except (OSError, ValueError, LookupError) as error:
            self._tell({"type": "notice", "message": f"cannot update {clip.path}: {error}"})


def _bytes(samples: int) -> int:
    return samples * _SAMPLE_BYTES + META_BYTES


def _record(clip: Clip, path: str | None, error: str | None, deleted: list[str]) -> Record:
    return {
        "type": "evidence",
        "number": clip.alarm["number"],
        "path": path,
        "sample": clip.first,
        "samples": clip.last - clip.first,
        "deleted": deleted,
        "error": error,
    }
