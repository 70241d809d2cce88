"""The ends of a message connection, with a bounded queue and nothing lost at the end.

When a block's input ends, GNU Radio tells its subscribers to finish before it calls `stop`, so
what is flushed there goes unread. A `Publisher` has a thread of its own, and tells them later.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import pmt

from nrwatch.blocks.runtime import Supervised, live_blocks

QUEUE_LIMIT = 256  # messages; about 10 MB of SSBs
POLL_S = 0.002
LINGER_S = 0.05
_PARCEL = pmt.intern("nrwatch_parcel")  # holds a Python object's place in a queue of PMTs


def _finish(block: Supervised) -> None:
    block.insert_tail(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))


class Subscriber(Supervised):
    """Hands messages to `handle`, in batches, then calls `finish` and `close` at the end.

    A message is a PMT, or an object that was confided. `close` is called even after a failure.
    """

    def __init__(
        self,
        name: str,
        port: str,
        handle: Callable[[list[Any]], None],
        finish: Callable[[], None],
        close: Callable[[], None],
    ) -> None:
        super().__init__(name, None, None)
        self.port = pmt.intern(port)
        self.publishers: list[Publisher] = []
        self.parcels: deque[Any] = deque()
        self.running = True
        self._handle, self._finish, self._close = handle, finish, close
        self.message_port_register_in(self.port)
        self.set_msg_handler(self.port, self.receive)

    def receive(self, *messages: Any) -> None:
        queued = [self.delete_head_nowait(self.port) for _ in range(self.nmsgs(self.port))]
        batch = [self.parcels.popleft() if pmt.eq(m, _PARCEL) else m for m in (*messages, *queued)]
        if batch and not self.failed:
            with self.guard():
                self._handle(batch)

    def stop(self) -> bool:
        # Ctrl-C stops every block at once, so the publishers may still be flushing.
        while not self.failed and not all(source.closed.wait(POLL_S) for source in self.publishers):
            self.receive()
        self.receive()
        self.running = False
        return self.wind_up(self._finish, self._close)


class Publisher(Supervised):
    """Sends messages for another block's thread, and ends its subscribers when closed."""

    def __init__(self, name: str, *ports: str) -> None:
        super().__init__(name, None, None)
        self.closed = threading.Event()
        self._ports = {port: pmt.intern(port) for port in ports}
        self._ours: list[Subscriber] = []
        self._listeners = dict.fromkeys(ports, 0)
        for symbol in self._ports.values():
            self.message_port_register_out(symbol)

    def prepare(self) -> None:
        known = {b.alias(): b for b in list(live_blocks) if isinstance(b, Subscriber)}
        for port, symbol in self._ports.items():
            targets = self.message_subscribers(symbol)
            self._listeners[port] = pmt.length(targets)
            for index in range(self._listeners[port]):
                if block := known.get(pmt.symbol_to_string(pmt.car(pmt.nth(index, targets)))):
                    self._ours.append(block)
                    block.publishers.append(self)

    def has_listeners(self, port: str) -> bool:
        return self._listeners[port] > 0

    @property
    def has_strangers(self) -> bool:
        """Whether a block that is not ours listens, and so needs PMTs."""
        return sum(self._listeners.values()) > len(self._ours)

    def publish(self, port: str, message: Any) -> None:
        """Send `message`, first waiting for room in the queue of each nrwatch subscriber."""
        self._wait_for_room()
        self.message_port_pub(self._ports[port], message)

    def confide(self, message: Any) -> None:
        """Hand any object to nrwatch subscribers alone, in order with the published messages."""
        self._wait_for_room()
        for block in self._ours:
            if block.running:
                block.parcels.append(message)
                block.insert_tail(block.port, _PARCEL)

    def close(self) -> None:
        self.closed.set()
        if self.has_strangers:
            # Other blocks may read the order to finish before a message that came with it.
            time.sleep(LINGER_S)
        _finish(self)

    def _wait_for_room(self) -> None:
        for block in self._ours:
            while block.running and block.nmsgs(block.port) >= QUEUE_LIMIT:
                time.sleep(POLL_S)
