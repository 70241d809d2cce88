"""A receiver of webhooks on loopback, and other things that tests of a sensor need."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cret-t0ken"


@contextmanager
def receiver(answer=lambda body: 200):
    """Yields the URL, and the list of bodies. `answer` gives each one's HTTP status."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            bodies.append(body)
            self.send_response(answer(body))
            self.end_headers()

        def log_message(self, *details):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook/{SECRET}", bodies
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition):
    """Its first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def of_type(records, kind):
    return [record for record in records if record["type"] == kind]


def read_log(path):
    """Its whole lines so far."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]
