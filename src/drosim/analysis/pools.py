"""Where tasks run: on this machine's threads, or on a Dask cluster."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import Any

from drosim.analysis.tasks import Measurement, Task
from drosim.analysis.worker import Worker
from drosim.base.errors import DrosimError, InputError, shown
from drosim.base.extras import require
from drosim.base.version import VERSION
from drosim.connectome.loading import same_connectome

Keep = Callable[[Task, list[Measurement]], None]
_CONNECT_SECONDS = 10
_loading = threading.Lock()


@contextlib.contextmanager
def threads_for(worker: Worker, threads: int) -> Iterator[Callable[[Iterable[Task], Keep], None]]:
    """Yields a function that runs tasks. The threads keep what they prepare between its calls."""
    pool = ThreadPoolExecutor(threads, "drosim-task")
    try:
        yield lambda tasks, keep: _drain(pool, worker, tasks, lambda: 2 * threads, keep)
    finally:
        worker.cancelled.set()
        pool.shutdown(cancel_futures=True)


def run_on_cluster(client: Any, backend: str, runs: int, tasks: Iterable[Task], keep: Keep) -> None:
    """Runs the tasks on a Dask cluster.

    Dask runs again what a lost worker had begun, and the same task gives the same bytes.
    """
    from distributed import KilledWorker

    # A cluster may grow, so its size is asked again and again; it may also start from none.
    def ahead() -> int:
        return 8 + 3 * sum(client.nthreads().values())

    pool = client.get_executor(pure=False)
    try:
        _drain(pool, functools.partial(run_remotely, backend, runs), tasks, ahead, keep)
    except KilledWorker as error:
        raise DrosimError(
            "One task has been lost with several Dask workers, perhaps for lack of memory. Give "
            "each thread more, and run the same command again."
        ) from error
    except _cancellations() as error:
        raise DrosimError(
            "The Dask scheduler has gone, or has cancelled the work. Run the same command again."
        ) from error
    finally:
        with contextlib.suppress(Exception):  # the scheduler may be gone
            pool.shutdown(wait=False)


@contextlib.contextmanager
def connected(scheduler: object) -> Iterator[Any]:
    """Yields a client for an address. The caller's own `Client` is left open."""
    if hasattr(scheduler, "get_executor"):
        yield scheduler
        return
    if not isinstance(scheduler, str) or not scheduler:
        raise InputError(f"scheduler = {shown(scheduler)} is not an address or a Dask Client.")
    require("distributed", "cluster", "A scheduler")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}).\nStart one with `dask "
            "scheduler`, and give the address that it prints."
        ) from error
    with contextlib.closing(client):
        yield client


def run_remotely(backend: str, runs: int, task: Task) -> list[Measurement]:
    setup = task.runs[0].setup
    if setup.version != VERSION:
        raise DrosimError(
            f"A Dask worker has drosim {VERSION}, and this command is of {setup.version}. "
            "Install the same one everywhere."
        )
    with _loading:
        worker = _remote_worker(
            setup.connectome["name"], setup.connectome["content_hash"], backend, runs
        )
    return worker(task)


@functools.lru_cache(maxsize=1)
def _remote_worker(name: str, content_hash: str, backend: str, runs: int) -> Worker:
    return Worker(_remote_connectome(name, content_hash), backend, 1, runs)


@functools.lru_cache(maxsize=2)
def _remote_connectome(name: str, content_hash: str) -> Any:
    try:
        return same_connectome({"name": name, "content_hash": content_hash}, None, "This analysis")
    except InputError as error:
        raise InputError(
            f"A Dask worker lacks the connectome. Give it the same store with DROSIM_HOME.\n{error}"
        ) from None


def _cancellations() -> tuple[type[BaseException], ...]:
    from concurrent.futures import CancelledError

    from distributed.comm import CommClosedError

    return CancelledError, CommClosedError


def _drain(
    pool: Executor,
    work: Callable[[Task], list[Measurement]],
    tasks: Iterable[Task],
    ahead: Callable[[], int],
    keep: Keep,
) -> None:
    """Calls `keep` in this thread as tasks finish. Only a few wait, so memory stays flat."""
    waiting = iter(tasks)
    begun: dict[Future[list[Measurement]], Task] = {}
    while True:
        for task in itertools.islice(waiting, max(0, ahead() - len(begun))):
            begun[pool.submit(work, task)] = task
        if not begun:
            return
        for future in wait(begun, timeout=1, return_when=FIRST_COMPLETED).done:
            keep(begun.pop(future), future.result())
