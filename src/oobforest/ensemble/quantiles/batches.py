"""Sharing out rows or trees in batches that bound the memory and keep every thread busy."""

import math

from oobforest.runtime.threads import count_threads, slices

_WALKS_AT_ONCE = 2**19  # of a row through a tree
_WALKS_PER_THREAD = 2**14  # fewer are done sooner than a thread wakes


def plan_batches(
    length: int, walks_each: int, n_jobs: int | None, fewest: int = 1
) -> tuple[list[range], int]:
    """The batches, of which there is at least one, and how many threads should take them."""
    worthwhile = length * walks_each // _WALKS_PER_THREAD
    threads = min(count_threads(n_jobs), worthwhile) if worthwhile > 1 else 1
    rounds = max(math.ceil(length * walks_each / (_WALKS_AT_ONCE * threads)), 1)
    batches = slices(max(length, 1), max(math.ceil(length / (rounds * threads)), fewest))
    return batches, min(threads, len(batches))
