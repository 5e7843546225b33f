"""Rating the cuts of a batch: eight trials are sorted by one network, and scanned side by side.

All loops run as often as the batch's nodes have rows, so no branch is mispredicted.
"""

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import as_singles, gather_words, load_narrow
from oobforest.compiled.simd import LANES, Lanes, larger, largest, smaller, store, where, zeros_like
from oobforest.primitives.networks import sort_lanes
from oobforest.trees.splitting.batch import MOST_ROWS, PLACE, Batch
from oobforest.trees.splitting.state import Grower
from oobforest.trees.splitting.trials import lane_cells
from oobforest.trees.splitting.words import NEAR, NO_SCORE, score_of, squared_gap

_SUMS, _ROWS, _CLASS = (part * LANES * MOST_ROWS for part in (1, 2, 3))  # stretches of `lefts`


@step
def rate_trials(g: Grower) -> None:
    """Give each node its best trial. Ties go to the first, and then to the lowest cut."""
    batch = g.batch
    for first in range(0, batch.n_trials, LANES):
        cells = lane_cells(batch, first)
        sort_lanes(cells, batch.size, batch.networks)
        if (
            g.response.width > 1 or g.options.min_leaf_rows > 1
        ):  # two copies, so that most trees pay for neither
            _scan(g, cells, first, True)
        else:
            _scan(g, cells, first, False)
    for trial in range(batch.n_trials):
        entry, score = batch.nodes[batch.owners[trial]], batch.scores[trial]
        better = (score > entry.score * NEAR) & (score >= 0)
        entry.score, entry.trial = pick(better, score, entry.score), pick(better, trial, entry.trial)


@inline
def _scan(g: Grower, cells: Ints, first: int, general: bool) -> None:
    """`lefts` gets the weight, the sum or class, and the number of the rows up to each cell."""
    batch, slotted = g.batch, general and g.response.width > 1
    firsts, lefts, end = load_narrow(batch.firsts, first), batch.lefts, batch.size * LANES
    weight = whole = n_rows = places = place = zeros_like(cells, LANES)
    for j in range(0, end, LANES):
        own_weight, own_sum = gather_words(batch.words, firsts + (load_narrow(cells, j) & PLACE))
        weight, whole = weight + own_weight, own_sum if slotted else whole + own_sum
        store(lefts, j, weight)
        store(lefts, _SUMS + j, whole)
        if general:
            n_rows += smaller(own_weight, 1)
            store(lefts, _ROWS + j, n_rows)
    if slotted:
        _add_classes(batch, weight)
    best = as_singles(place) + NO_SCORE
    for j in range(0, end - LANES, LANES):
        left = load_narrow(lefts, j)
        squares = (
            load_narrow(batch.squares, j)
            if slotted
            else squared_gap(left, load_narrow(lefts, _SUMS + j), weight, whole)
        )
        scores = score_of(squares, left, weight)
        allowed = load_narrow(cells, j + LANES) > (load_narrow(cells, j) | PLACE)
        if general:
            rows = load_narrow(lefts, _ROWS + j)
            allowed = allowed & (smaller(rows, n_rows - rows) >= g.options.min_leaf_rows)
        better = allowed & (scores > best * NEAR)
        best, places = where(better, scores, best), where(better, place, places)
        place += 1
    store(batch.scores, first, best)
    store(batch.places, first, places)


@inline
def _add_classes(batch: Batch, weight: Lanes) -> None:
    """Add up the squared gaps of each class in turn."""
    lefts, sums, end = batch.lefts, batch.lefts[_CLASS:], batch.size * LANES
    highest = zeros = zeros_like(lefts, LANES)
    for j in range(0, end, LANES):
        highest = larger(highest, load_narrow(lefts, _SUMS + j))
        store(batch.squares, j, as_singles(zeros))
    for slot in range(largest(highest) + 1):
        before = whole = zeros
        for j in range(0, end, LANES):
            left = load_narrow(lefts, j)
            whole, before = whole + where(load_narrow(lefts, _SUMS + j) ^ slot > 0, 0, left - before), left
            store(sums, j, whole)
        for j in range(0, end - LANES, LANES):
            squares = squared_gap(load_narrow(lefts, j), load_narrow(sums, j), weight, whole)
            store(batch.squares, j, load_narrow(batch.squares, j) + squares)
