"""Running tasks on a Dask cluster."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from oobforest.runtime.threads import slices

Result = TypeVar("Result")


class _Parcel:
    """Keeps Dask from looking for tasks inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(parcel: _Parcel) -> Any:
    return parcel.value


@contextmanager
def sending_much() -> Iterator[None]:
    """Dask warns of a large graph, but a table or a forest has to reach the workers."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def share(client: Any, value: Any) -> Any:
    """A future of a value. Unlike scattered data, it can be had again when a worker dies."""
    with sending_much():
        return client.submit(_unwrap, _Parcel(value), pure=False)


def count_slots(client: Any) -> int:
    return max(1, sum(client.nthreads().values()))


def spread_members(
    client: Any, work: Callable[[Any, range], Result], job: Any, members: range
) -> Iterator[Result]:
    """Yield `work(job, some members)` in order. The job is sent once."""
    shared, size = share(client, job), max(1, len(members) // (4 * count_slots(client)))
    futures = deque(
        client.submit(work, shared, part, pure=False) for part in slices(members.stop, size, members.start)
    )
    while futures:
        yield futures.popleft().result()
