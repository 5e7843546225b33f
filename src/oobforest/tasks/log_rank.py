"""What a survival tree splits on, and what its leaves hold.

Squared error on a node's log-rank scores is the log-rank test with its permutation variance, so the grower
searches at the speed of regression. The plain test is blind to hazards that cross, so most nodes take a
weighted one, whose weight changes sign at a random time.
"""

from oobforest.compiled.bits import bit_length, float_to_bits
from oobforest.compiled.buffers import Bytes, Floats, Ints, Longs
from oobforest.compiled.callbacks import callback
from oobforest.compiled.kernels import inline
from oobforest.compiled.structs import Struct
from oobforest.primitives.random import Random, start, uniform
from oobforest.primitives.sorting import shell_sort

PERIODS = 63  # time is cut into this many for splitting, so that one word can flag those in a node
_WEIGHTED_SHARE = 2 / 3  # of the nodes; `validation/survival.py` measures the accuracy that it gives
_MOST_RANKED = 96  # rows in a leaf that is sorted by counting, which has no branches


class LogRank(Struct):
    """A code is twice a row's place in time, plus 1 if it was censored."""

    period_codes: Bytes  # per row; period 0 comes before the first event
    time_codes: Ints  # per row; its place is that of the last event time that it reached, from 1
    risks: Floats  # per such place: the risk of a row whose event is sure to come there
    slots: Ints  # per such place: the first number of a vote's coarse curve that covers it, or 0 if none
    scales: Floats  # of the numbers in a vote
    n_rows: int  # in the training table
    # Working space.
    random: Random
    weights: Floats  # per period code; all zero between uses
    scores: Floats  # per period code
    keys: Longs
    order: Ints
    hazards: Floats


@inline
def _choose_emphasis(state: LogRank, size: int, mark: float) -> tuple[float, float]:
    """A period counts in the test by a level, plus a slope times the share of the events that come later.

    The draw follows from a `mark` of the node's rows, and so not from the thread. A node of all rows is the
    root of every tree and would draw the same in each, so it takes the plain test.
    """
    start(state.random, float_to_bits(mark) >> 1, 0, 0)
    if size == state.n_rows or uniform(state.random) >= _WEIGHTED_SHARE:
        return 1.0, 0.0
    return -uniform(state.random), 1.0


@callback
def score_rows(state: LogRank, rows: Ints, weights: Floats, scores: Floats) -> None:
    """Each row's event less its Nelson–Aalen hazard, both weighted by period, plus a constant."""
    codes, totals, present, events, mark = state.order, state.weights, 0, 0.0, 0.0
    for i in range(len(rows)):  # apart, so that the sums below do not wait for their addresses
        codes[i] = state.period_codes[rows[i]]
    for i in range(len(rows)):
        code = codes[i]
        totals[code] += weights[i]
        present |= 1 << (code >> 1)
        events += weights[i] * (~code & 1)
        mark += weights[i] * code
    level, slope = _choose_emphasis(state, len(rows), mark / events)
    at_risk, later_events, later_hazard, per_event = 0.0, 0.0, 0.0, slope / events if events else 0.0
    while present:
        period = bit_length(present) - 1
        present ^= 1 << period
        seen, censored = totals[2 * period], totals[2 * period + 1]
        totals[2 * period] = totals[2 * period + 1] = 0.0
        emphasis = level + per_event * (later_events + seen / 2)
        state.scores[2 * period], state.scores[2 * period + 1] = later_hazard + emphasis, later_hazard
        at_risk += seen + censored
        later_events += seen
        later_hazard += emphasis * seen / at_risk
    for i in range(len(rows)):
        scores[rows[i]] = state.scores[codes[i]]


@inline
def _sort_by_time(state: LogRank, rows: Ints) -> Ints:
    """The rows' positions in order of time, with events before the rows censored at their time."""
    keys, order = state.keys[: len(rows)], state.order[: len(rows)]
    for i in range(len(rows)):
        keys[i], order[i] = state.time_codes[rows[i]] << 31 | i, i
    if len(rows) > _MOST_RANKED:
        shell_sort(order, keys)
        return order
    for i in range(len(rows)):
        rank, key = 0, keys[i]
        for j in range(len(keys)):
            rank += keys[j] < key
        order[rank] = i
    return order


@callback
def summarize_leaf(state: LogRank, rows: Ints, weights: Floats, vote: Floats) -> None:
    """The leaf's risk, and its Kaplan–Meier chance of an event by each time of the coarse curve."""
    order, at_risk = _sort_by_time(state, rows), 0.0
    # Tied events are taken one by one, which gives the same product.
    for i in range(len(order) - 1, -1, -1):
        weight = weights[order[i]]
        at_risk += weight
        state.hazards[i] = weight * (~(state.keys[order[i]] >> 31) & 1) / at_risk
    for slot in range(len(vote)):
        vote[slot] = 0.0
    survival, risk = 1.0, 0.0
    for i in range(len(order)):
        place, drop = state.keys[order[i]] >> 32, survival * state.hazards[i]
        risk += drop * state.risks[place]
        survival -= drop
        vote[state.slots[place]] = 1 - survival
    vote[0], chance = risk * state.scales[0], 0.0
    for slot in range(1, len(vote)):
        chance = max(chance, vote[slot])  # the curve stays level where the leaf has no rows
        vote[slot] = chance * state.scales[slot]
