"""A block that writes SSBs to a dataset."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from gnuradio import gr

from nrwatch.blocks import pmts
from nrwatch.blocks.messages import Subscriber
from nrwatch.blocks.receiver import SSB_PORT
from nrwatch.blocks.streams import stream_io
from nrwatch.errors import InputError
from nrwatch.io.atomic import require_writable
from nrwatch.training.dataset import DEFAULT_INPUTS, save_dataset
from nrwatch.training.labels import Labeller, Span
from nrwatch.training.rows import BASELINE_SSBS, RowMaker, source_id


class SsbRecorder(gr.hier_block2):
    """Gathers SSB PDUs as rows, and writes them when the flowgraph ends or `max_rows` is reached.

    SSBs within the (start_s, end_s) spans of `schedule` are labelled jammed, and the rest clean.
    """

    def __init__(
        self,
        path: str | Path,
        site: str = "site",
        schedule: Iterable[tuple[float, float]] = (),
        sjr_db: float | None = None,
        inputs: Sequence[str] = DEFAULT_INPUTS,
        baseline_ssbs: int = BASELINE_SSBS,
        max_rows: int = 50_000,
    ) -> None:
        level_db = math.nan if sjr_db is None else sjr_db
        spans = [Span(start_s, end_s, sjr_db=level_db) for start_s, end_s in schedule]
        if not all(0 <= span.start_s < span.end_s for span in spans):
            raise InputError("each span of the schedule needs 0 <= start < end")
        if max_rows < 1:
            raise InputError(f"the row limit must be 1 or more, not {max_rows}")
        require_writable(path)
        self._path, self._max_rows, self._full = path, max_rows, False
        self._labeller = Labeller(spans)
        self._rows = RowMaker(site, inputs, baseline_ssbs=baseline_ssbs)

        name = "SSB Recorder"
        gr.hier_block2.__init__(self, name, stream_io(0), stream_io(0))
        self._subscriber = Subscriber(name, SSB_PORT, self._handle, self._finish, lambda: None)
        self.message_port_register_hier_in(SSB_PORT)
        self.msg_connect(self, SSB_PORT, self._subscriber, SSB_PORT)

    def _handle(self, messages: list[Any]) -> None:
        for observation in filter(None, map(pmts.observation_in, messages)):
            if self._full:
                return
            source = source_id(observation.samples.tobytes())
            jammed, sjr_db = self._labeller.label(observation)
            if jammed:
                self._rows.add_jammed(observation, source, sjr_db)
            elif jammed is not None:
                self._rows.add_clean(observation, source)
            if len(self._rows) >= self._max_rows:
                self._finish()
                self._full = True

    def _finish(self) -> None:
        if not len(self._rows):
            raise InputError(f"{self._path} was not written: no SSB came after a clean baseline")
        if not self._full:
            save_dataset(self._rows.dataset(), self._path)
