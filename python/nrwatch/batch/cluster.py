"""Runs jobs here or on Dask's workers, and gives their results in order either way."""

import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from nrwatch.errors import InputError

T = TypeVar("T")

MAX_WORKERS = 256
_CONNECT_S = 10
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Dask's 64 kB makes glibc hand back, and fault in again, every array that the receiver makes.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """Stands for the result of a job that failed."""

    message: str  # one line
    status: int  # as a command's: 2 for bad input, otherwise 1

    def error(self) -> Exception:
        return (InputError if self.status == 2 else ChildProcessError)(self.message)


@contextmanager
def connect(workers: int | None = None, scheduler: str | None = None) -> Iterator[Any]:
    """A Dask client of new local workers or of an existing cluster. With neither, None."""
    if workers is None and scheduler is None:
        yield None
        return
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}")
    if workers is None and not scheduler:
        raise InputError("--scheduler needs an address, such as tcp://HOST:8786")
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError as error:
        advice = "--workers and --scheduler need Dask: pip install distributed"
        raise InputError(advice) from error

    with ExitStack() as stack:
        address: Any = scheduler
        if workers:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            # A new process would run the calling script again, and jobs need nothing from it.
            if script := vars(main := sys.modules["__main__"]).pop("__file__", None):
                stack.callback(setattr, main, "__file__", script)
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,
                # Even with no dashboard each process serves HTTP, by default on every interface.
                dashboard_address=f"{_LOOPBACK}:0",
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False},
                memory_limit=None,  # a paused worker has nothing to spill, and would never go on
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(cluster)
        try:
            client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler {address}: {error}") from error
        stack.enter_context(client)
        if not workers and not client.nthreads():
            _log.warning("nrwatch: the cluster has no workers yet; waiting for one")
        yield client


def run_jobs(
    jobs: Iterable[Callable[[], T]], client: Any = None, ahead: int = 1024
) -> Iterator[T | Failure]:
    """Each job's result, in order. At most `ahead` jobs are under way or waiting to be read.

    A job must be safe to run twice, since Dask repeats those of a worker that dies.
    """
    if client is None:
        yield from map(_attempt, jobs)
        return
    submitted = ((job, client.submit(_attempt, job, pure=False)) for job in jobs)
    pending = deque(islice(submitted, ahead))
    while pending:
        yield _result(client, *pending.popleft())
        pending.extend(islice(submitted, 1))


def _result(client: Any, job: Callable[[], T], future: Any) -> T | Failure:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        try:
            return future.result()
        except KilledWorker:  # Dask also blames the job that was queued behind the deadly one
            return client.submit(_attempt, job, pure=False).result()
    except KilledWorker:
        return Failure("every worker that took it died", 1)
    except (CancelledError, CommClosedError) as error:
        raise ConnectionError("lost the Dask scheduler; repeat the command to go on") from error


def _attempt(job: Callable[[], T]) -> T | Failure:
    try:
        return job()
    except Exception as error:
        if not isinstance(error, InputError | OSError | MemoryError):
            _log.exception("a job failed in process %d", os.getpid())  # a bug keeps its traceback
        message = " ".join(str(error).splitlines()) or type(error).__name__
        return Failure(message, 2 if isinstance(error, InputError) else 1)
