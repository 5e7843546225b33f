"""Running kernels on threads, in a way that Ctrl-C can stop."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import joblib
from joblib.parallel import get_active_backend

Task = TypeVar("Task")
Result = TypeVar("Result")
Scratch = TypeVar("Scratch")


def count_threads(n_jobs: int | None) -> int:
    """As joblib counts, except that None means this process's share of the cores."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = joblib.cpu_count()
    if n_jobs is not None:
        return max(1, cores + 1 + n_jobs)
    # joblib tells each worker process its share through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal():
        return max(1, min(cores, int(share)))
    backend, configured = get_active_backend()
    if backend.nesting_level:
        return 1
    return cores if configured is None else count_threads(configured)


def slices(length: int, size: int, start: int = 0) -> list[range]:
    return [range(first, min(first + size, length)) for first in range(start, length, size)]


def in_order(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    threads: int,
    cancel: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """Yield the result of each task, in order.

    A kernel cannot see signals. Work that can be long therefore passes `cancel`, which must make it
    return early, and runs beside the calling thread even when `threads` is 1.
    """
    if threads == 1 and cancel is None:
        yield from map(work, tasks)
        return
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for task in tasks:
                waiting.append(pool.submit(work, task))
                if len(waiting) > 2 * threads:  # bounds the memory held by finished results
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            if cancel is not None:
                cancel()
            raise


def with_scratch(
    work: Callable[[Task, Scratch], Result], build: Callable[[], Scratch], threads: int
) -> Callable[[Task], Result]:
    """Lend each running task its scratch space.

    The caller's thread builds it, because what other threads allocate is not reused once they have ended.
    """
    spare = [build() for _ in range(threads)]

    def run(task: Task) -> Result:
        scratch = spare.pop()
        try:
            return work(task, scratch)
        finally:
            spare.append(scratch)

    return run
