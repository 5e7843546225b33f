"""Running kernels on threads, in a way that Ctrl-C can stop."""

import contextlib
import functools
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import joblib
from joblib.parallel import get_active_backend

Task = TypeVar("Task")
Result = TypeVar("Result")
Scratch = TypeVar("Scratch")

# Pools that wait for their next job, by size. Starting threads can take as long as a small prediction.
_idle: dict[int, ThreadPoolExecutor] = {}
_MOST_IDLE = 2


def _end_idle_pools() -> None:
    with contextlib.suppress(KeyError):
        while True:
            _idle.popitem()[1].shutdown()


if hasattr(os, "register_at_fork"):  # a child process would have the pools without their threads
    os.register_at_fork(before=_end_idle_pools, after_in_child=_idle.clear)


@contextlib.contextmanager
def _borrow_pool(threads: int, cancel: Callable[[], None] | None) -> Iterator[ThreadPoolExecutor]:
    """A pool for one job alone, so that nested jobs never wait for each other. An error ends it."""
    pool = _idle.pop(threads, None) or ThreadPoolExecutor(threads, "oobforest")
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        if cancel is not None:
            cancel()
        pool.shutdown()
        raise
    if len(_idle) >= _MOST_IDLE:
        _end_idle_pools()
    _idle[threads] = pool


@functools.lru_cache(maxsize=1)
def _count_cores(second: int) -> int:
    """Counted once a second at most, since joblib reads several files to do it."""
    return joblib.cpu_count()


def count_threads(n_jobs: int | None) -> int:
    """As joblib counts, except that None means this process's share of the cores."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = _count_cores(int(time.monotonic()))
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


def even_size(length: int, most: int, threads: int) -> int:
    """The size of slices, at most `most`, that gives every thread as many of them."""
    count = -(-length // (most * threads)) * threads
    return -(-length // count)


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
    with _borrow_pool(threads, cancel) as pool:
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) > 2 * threads:  # bounds the memory held by finished results
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def share_out(work: Callable[[Task], None], tasks: Iterable[Task], threads: int) -> None:
    """Do short tasks in any order. The calling thread takes its share, and so waits for none to wake."""
    left = deque(tasks)

    def take_tasks() -> None:
        while True:
            try:
                task = left.popleft()
            except IndexError:
                return
            work(task)

    if threads == 1:
        take_tasks()
        return
    with _borrow_pool(threads, left.clear) as pool:
        others = [pool.submit(take_tasks) for _ in range(threads - 1)]
        take_tasks()
        for other in others:
            if not other.cancel():
                other.result()


def with_scratch(
    work: Callable[[Task, Scratch], Result], build: Callable[[], Scratch], threads: int
) -> Callable[[Task], Result]:
    """Lend each running task its scratch space.

    The caller's thread builds it, because what other threads allocate is not reused by the caller.
    """
    spare = [build() for _ in range(threads)]

    def run(task: Task) -> Result:
        scratch = spare.pop()
        try:
            return work(task, scratch)
        finally:
            spare.append(scratch)

    return run
