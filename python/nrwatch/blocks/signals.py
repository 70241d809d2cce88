"""SIGINT and SIGTERM, as a request to finish."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def handling(handler: Callable[[int, Any], object]) -> Iterator[None]:
    """Give both signals to `handler` for a while. Only the main thread can; others do nothing."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


@contextmanager
def stop_request() -> Iterator[threading.Event]:
    """An event that either signal sets."""
    stop = threading.Event()
    with handling(lambda *_: stop.set()):
        yield stop
