"""What a Python block needs from GNU Radio and does not get: a reference, and a way to fail.

The scheduler holds no reference to a Python block, and an exception in one ends only that
block's thread. Every block with a thread therefore derives from `Supervised`.
"""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from gnuradio import gr

from nrwatch.errors import InputError

WORK_DONE = -1
EXIT_GRACE_S = 2.0  # for the other blocks to close their files after one has failed

live_blocks: set["Supervised"] = set()


def exit_process(error: BaseException) -> None:
    """Report `error` and exit with status 1, whatever the main thread is waiting for."""
    if isinstance(error, InputError):
        print(f"nrwatch: {error}", file=sys.stderr)
    else:
        traceback.print_exception(error)

    def leave() -> None:
        threading.main_thread().join(EXIT_GRACE_S)
        try:
            sys.stdout.flush()
        finally:
            os._exit(1)

    threading.Thread(target=leave, daemon=False).start()


# Blocks are not told their flowgraph. They take the handler that is in place while it starts.
_on_failure: Callable[[BaseException], None] = exit_process
_starting = threading.Lock()


class Supervised(gr.basic_block):
    """A block that stays referenced, and whose failure ends its flowgraph."""

    def __init__(self, name: str, in_sig: list[type] | None, out_sig: list[type] | None) -> None:
        gr.basic_block.__init__(self, name, in_sig, out_sig)
        self.on_failure: Callable[[BaseException], None] | None = None
        self.failed = False
        self.started_at = time.perf_counter()
        live_blocks.add(self)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Keep an exception from reaching the scheduler, and report the first."""
        try:
            yield
        except BaseException as error:
            if not self.failed:
                self.failed = True
                (self.on_failure or exit_process)(error)

    def start(self) -> bool:
        restarted = self.on_failure is not None
        self.on_failure, self.started_at = _on_failure, time.perf_counter()
        with self.guard():
            if restarted:
                raise InputError(f"{self.name()} runs once: build a new flowgraph to start again")
            self.prepare()
        return True

    def wind_up(self, finish: Callable[[], None], close: Callable[[], None]) -> bool:
        """What `stop` does: `finish` unless the block has failed, and `close` in any case."""
        if not self.failed:
            with self.guard():
                finish()
        with self.guard():
            close()
        return True

    def prepare(self) -> None:
        """Runs once buffers and connections exist, and before any block's first work."""


def run(flowgraph: gr.top_block) -> None:
    """Run `flowgraph` to its end, and raise here what one of its nrwatch blocks raised.

    On Ctrl-C the blocks flush and close their files before KeyboardInterrupt goes on.
    """
    global _on_failure
    errors: list[BaseException] = []
    over = threading.Event()

    def on_failure(error: BaseException) -> None:
        errors.append(error)
        over.set()

    with ThreadPoolExecutor(1) as waiter:
        try:
            with _starting:
                _on_failure = on_failure
                try:
                    flowgraph.start()
                finally:
                    _on_failure = exit_process
            waiter.submit(flowgraph.wait).add_done_callback(lambda _: over.set())
            # With a timeout, because a signal that lands on another thread wakes nothing.
            while not over.wait(0.1):
                pass
        finally:
            flowgraph.stop()
            waiter.submit(flowgraph.wait).result()
            live_blocks.difference_update(
                [block for block in list(live_blocks) if block.on_failure is on_failure]
            )
    if errors:
        raise errors[0]
