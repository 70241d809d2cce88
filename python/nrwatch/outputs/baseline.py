"""Keeps a live sensor's baseline in a file, so that a jammer is not learnt after a restart."""

import hashlib
import json
import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from nrwatch.detection import Detector
from nrwatch.detection.events import Event, Gap
from nrwatch.detection.profile import load_profile
from nrwatch.errors import InputError
from nrwatch.io.atomic import atomic_write
from nrwatch.io.live import LiveSource
from nrwatch.receiver import SearchConfig
from nrwatch.receiver.continuity import RETUNINGS

_SAVE_EVERY_S = 60.0
_ASK_EVERY_S = 0.5  # until there is something to save
_CLOSING_S = 5.0


def state_folder() -> Path:
    """systemd's folder for the unit, or else the user's, by the XDG Base Directory rules."""
    if unit := os.environ.get("STATE_DIRECTORY"):
        return Path(unit.partition(":")[0])
    base = os.environ.get("XDG_STATE_HOME", "")
    return Path(base if os.path.isabs(base) else os.path.expanduser("~/.local/state"), "nrwatch")


class SavedBaseline:
    """The file in `folder` for this sensor, source and tuning. No trouble with it is an error.

    Call the methods from the thread that pushes to the detector. `tell` gets one-line notices,
    in any thread.
    """

    def __init__(
        self, folder: Path, sensor: str, source: LiveSource, tell: Callable[[str], None]
    ) -> None:
        tuning = source.rate_hz, source.frequency_hz, source.gain_db, source.antenna
        digest = hashlib.sha256(json.dumps([sensor, source.name, *tuning]).encode()).hexdigest()
        self.path = folder / f"baseline-{digest[:16]}.profile"
        self.restored = False
        self.tell = tell
        self._source = source
        self._due_s = -math.inf
        self._retuned = self._failing = False
        self._writer: threading.Thread | None = None

    def restore(self, search: SearchConfig) -> SearchConfig:
        """`search`, guided by the file if that can be used, which `restored` then says."""
        if not os.path.lexists(self.path):
            return search
        try:
            search = load_profile(self.path).guide(search)
        except InputError as error:
            with suppress(OSError):
                self.path.replace(self.path.with_suffix(".unused"))
            cause = " ".join(str(error).splitlines())
            self.tell(f"the saved baseline is set aside, and the site is learnt afresh: {cause}")
        else:
            self.restored = True
            self.tell(f"starting from the baseline saved in {self.path}")
        return search

    def follow(self, detector: Detector, events: Iterable[Event]) -> None:
        """Save if it is time to. `events` are those that the detector has just given."""
        self._retuned |= any(isinstance(e, Gap) and e.cause in RETUNINGS for e in events)
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + (_SAVE_EVERY_S if self._save(detector) else _ASK_EVERY_S)

    def close(self, detector: Detector) -> None:
        """Save once more, and wait a short while for the disk."""
        self._wait()
        self._save(detector)
        self._wait()

    def _wait(self) -> None:
        if self._writer:
            self._writer.join(_CLOSING_S)

    def _save(self, detector: Detector) -> bool:
        """Whether a write was begun. It has its own thread, since a radio can't wait for a disk."""
        if self._retuned or (self._writer and self._writer.is_alive()):
            return False
        profile = detector.profile(self._source.rate_hz, self._source.frequency_hz)
        if profile is None:
            return False
        self._writer = threading.Thread(target=self._write, args=[profile.to_bytes()], daemon=True)
        self._writer.start()
        return True

    def _write(self, content: bytes) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self.path) as file:
                file.write(content)
        except (OSError, InputError) as error:
            if not self._failing:
                self.tell(f"the baseline can't be saved for the next start: {error}")
            self._failing = True
        else:
            if self._failing:
                self.tell("the baseline is being saved again")
            self._failing = False
