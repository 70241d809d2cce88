"""Posts records to a URL from a thread of its own, so that no receiver can hold up detection.

The URL may hold a secret. No message here names any part of it, or quotes an exception that might.
"""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import requests

from nrwatch.errors import InputError
from nrwatch.io.events import Record

CAPACITY = 256  # records
# The lowest goes first, and the other records are 1.
_URGENCY = {"alarm": 0, "update": 0, "incident": 0, "heartbeat": 2}
_TRY_AGAIN = (408, 425, 429)


@dataclass(frozen=True, slots=True)
class Patience:
    timeout_s: float = 5.0  # to connect, and again to answer
    waits_s: tuple[float, ...] = (0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60)  # between tries
    closing_s: float = 3.0


@dataclass(order=True, slots=True)
class _Letter:
    urgency: int
    serial: int
    record: Record = field(compare=False)
    tries: int = field(default=0, compare=False)


class Webhook:
    """Each record ends up counted as `sent` or `failed`, but for a heartbeat that a newer replaces.

    `envelope` is merged into every body. `tell` hears, in any thread, of each change of fortune.
    """

    def __init__(
        self,
        url: str,
        envelope: Record,
        tell: Callable[[str], None],
        patience: Patience | None = None,
    ) -> None:
        check_url(url)
        self.sent = self.failed = 0
        self._url, self._envelope, self._tell = url, envelope, tell
        self._patience = patience or Patience()
        self._queue: list[_Letter] = []
        self._posting: _Letter | None = None
        self._serials = itertools.count(1)
        self._changed = threading.Condition()
        self._closing = self._closed = False
        self._trouble: str | None = None
        # A daemon, since a receiver that trickles its answer outlasts any time-out.
        self._thread = threading.Thread(target=self._work, name="webhook", daemon=True)
        self._thread.start()

    def send(self, record: Record) -> None:
        """Never waits. A full queue loses the oldest of its least urgent records."""
        with self._changed:
            if record["type"] == "heartbeat":
                self._queue = [each for each in self._queue if each.record["type"] != "heartbeat"]
            self._enqueue(_Letter(_URGENCY.get(record["type"], 1), next(self._serials), record))
            self._changed.notify()

    def close(self) -> None:
        """Give what is waiting a last short chance, and count the rest as failed."""
        with self._changed:
            if self._closing:
                return
            self._closing = True
            self._changed.notify()
        self._thread.join(self._patience.closing_s)
        with self._changed:
            self._closed = True
            self.failed += len(self._queue) + (self._posting is not None)
            self._queue.clear()
        if self.failed:
            self._tell(
                f"the webhook did not get {self.failed} of {self.failed + self.sent} records"
            )

    def _enqueue(self, letter: _Letter) -> None:
        self._queue.append(letter)
        if len(self._queue) > CAPACITY:
            self._queue.remove(max(self._queue, key=lambda each: (each.urgency, -each.serial)))
            self.failed += 1
            if not self._trouble:
                self._note("it is too slow, and records are being dropped")

    def _work(self) -> None:
        while letter := self._next():
            trouble, worth_retrying = self._post(letter)
            with self._changed:
                if self._closed:
                    return
                self._posting = None
                self._settle(letter, trouble, worth_retrying)

    def _next(self) -> _Letter | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            self._posting = min(self._queue, default=None)
            if self._posting:
                self._queue.remove(self._posting)
            return self._posting

    def _settle(self, letter: _Letter, trouble: str | None, worth_retrying: bool) -> None:
        if trouble or not self._queue:  # it has not recovered until it has caught up
            self._note(trouble)
        waits_s = self._patience.waits_s if letter.record["type"] != "heartbeat" else ()
        if not trouble:
            self.sent += 1
        elif not worth_retrying or letter.tries >= len(waits_s) or self._closing:
            self.failed += 1
        else:
            letter.tries += 1
            self._enqueue(letter)
            # Something more urgent is tried at once, however long the wait has grown.
            self._changed.wait_for(
                lambda: self._closing or min(self._queue, default=letter) < letter,
                waits_s[letter.tries - 1],
            )

    def _note(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._tell(
                f"the webhook is failing: {trouble}" if trouble else "the webhook works again"
            )
        self._trouble = trouble

    def _post(self, letter: _Letter) -> tuple[str | None, bool]:
        """What went wrong, if anything, and whether another try could help."""
        try:
            # Only the status is read. A redirect would turn the POST into a GET that "succeeds".
            with requests.post(
                self._url,
                json={**letter.record, **self._envelope, "serial": letter.serial},
                timeout=self._patience.timeout_s,
                allow_redirects=False,
                stream=True,
            ) as response:
                status = response.status_code
        except requests.Timeout:
            return "it did not answer in time", True
        except requests.exceptions.SSLError:
            return "the TLS handshake or certificate was refused", True
        except (OSError, ValueError):
            return "it can't be reached", True
        if 200 <= status < 300:
            return None, False
        return f"it answered HTTP {status}", status >= 500 or status in _TRY_AGAIN


def check_url(url: str) -> None:
    try:
        requests.Request("POST", url).prepare()
        if url.lower().startswith(("http://", "https://")):
            return
    except ValueError:
        pass
    raise InputError("--webhook must be a valid URL that starts with http:// or https://")
