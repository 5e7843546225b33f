"""Drawing bags. A bag has a count for each row: above 0 if drawn, OUT_OF_BAG or ASIDE otherwise."""

import math

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Floats, Ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.primitives import random
from oobforest.primitives.random import Random, below, uniform

OUT_OF_BAG, ASIDE = 0, -1
_ATTEMPTS = 1000
_NO_INTS, _NO_FLOATS = np.empty(0, np.int32), np.empty(0)


class Plan(Struct):
    """Arrays follow `rows`. A stage whose arrays are empty is skipped."""

    seed: int
    repeats: int
    n_rows: int
    rows: Ints  # those that are present, in the order in which they are drawn; empty for all, in order
    units: Ints  # of each row: its group or itself, numbered stratum after stratum
    stratum_starts: Ints
    fraction: float
    replace: bool
    grouped: bool
    spread: bool = False  # whether a draw without replacement is spread evenly along a stratum's units
    # Holding out blocks of time.
    times: Floats = _NO_FLOATS
    length: float = 0.0
    gap: float = 0.0
    # Cutting classes down to one size, and what becomes of the rows that are cut.
    classes: Ints = _NO_INTS
    n_classes: int = 0
    surplus: int = OUT_OF_BAG
    # Drawing in proportion to weight.
    chances: Floats = _NO_FLOATS
    copies: Floats = _NO_FLOATS
    # Or making just so many draws in proportion to weight.
    weights: Floats = _NO_FLOATS
    size: int = 0


@kernel
def draw_bags(plan: Plan, first_member: int, source: Random, scratch: Ints, bags: Ints) -> bool:
    """False if some member's bag stayed empty."""
    n, tallies = len(plan.units), scratch[len(plan.rows) :]
    for member in range(len(bags) // plan.n_rows):
        random.start(source, plan.seed, (first_member + member) // plan.repeats, random.BAG_STREAM)
        bag, drawn, attempts = bags[member * plan.n_rows :], False, 0
        counts = scratch[:n] if len(plan.rows) else bag[:n]
        while not drawn:
            attempts += 1
            if attempts > _ATTEMPTS:
                return False
            for stratum in range(len(plan.stratum_starts) - 1):
                _draw_units(
                    plan, source, tallies[plan.stratum_starts[stratum] : plan.stratum_starts[stratum + 1]]
                )
            for i in range(n):
                counts[i] = tallies[plan.units[i]]
            if len(plan.times) > 0:
                _hold_out_blocks(plan, source, counts)
            if len(plan.classes) > 0:
                _balance(plan, source, counts, tallies)
            if len(plan.chances) > 0:
                _weigh(plan, source, counts)
            if len(plan.weights) > 0:
                _draw_exactly(plan, source, counts)
            for i in range(len(plan.rows)):
                bag[plan.rows[i]] = counts[i]
            for i in range(n):
                drawn |= counts[i] > 0
    return True


@inline
def _draw_units(plan: Plan, source: Random, counts: Ints) -> None:
    n, wanted = len(counts), max(1, int(plan.fraction * len(counts) + 0.5))
    if n == 1:
        counts[0] = uniform(source) < (1 - math.exp(-plan.fraction) if plan.replace else plan.fraction)
    elif plan.replace:
        for i in range(n):
            counts[i] = 0
        for _ in range(wanted):
            counts[below(source, n)] += 1
    elif plan.spread:
        _draw_evenly(source, min(wanted, n - int(plan.fraction < 1)), counts)
    else:
        wanted = min(wanted, n - int(plan.fraction < 1))
        for i in range(n):
            taken = below(source, n - i) < wanted
            counts[i] = taken
            wanted -= taken


@inline
def _draw_evenly(source: Random, wanted: int, counts: Ints) -> None:
    """Ordered pivotal sampling: all units have one chance, and any run of them gives nearly its share.

    Chances count in `n`ths. Each unit pools its own with that of the one undecided unit before it. One of
    the two is then drawn, if they have a whole chance between them, or else dropped. The other has the rest.
    """
    n, undecided, chance = len(counts), 0, wanted
    for i in range(1, n):
        pooled = chance + wanted
        is_drawn = pooled >= n
        odds, total = pick(is_drawn, n - wanted, wanted), pick(is_drawn, 2 * n - pooled, pooled)
        takes_over = below(source, total) < odds
        counts[pick(takes_over, undecided, i)] = is_drawn
        undecided, chance = pick(takes_over, i, undecided), pooled - n * is_drawn
    counts[undecided] = chance == n


@inline
def _hold_out_blocks(plan: Plan, source: Random, counts: Ints) -> None:
    """Hold out a block, skip enough blocks to leave more than half of the time to draw from, and so on.

    All members share one grid of blocks. If each cut its own, a row's jury would pool members that had seen
    up to it from one side with others that had from the other, and would score better than any one model.
    """
    length, gap = plan.length, plan.gap
    closed, held = 1 + 2 * gap / length, -math.inf  # in blocks
    for i in range(len(counts)):
        time, block = plan.times[i], np.floor(plan.times[i] / length)
        if block > held + 8 * closed:  # the first row, or the first after a long pause
            held = block - np.floor(closed * (8 + 8 * uniform(source)))
        while block > held and time >= (held + 1) * length + gap:
            held += np.floor(closed * (2 + 1.4 * uniform(source)) + uniform(source))
        if block < held and time < held * length - gap:
            counts[i] = pick(counts[i] > 0, counts[i], ASIDE)
        elif block == held and not (plan.grouped and counts[i] > 0):
            counts[i] = OUT_OF_BAG
        else:
            counts[i] = ASIDE


@inline
def _balance(plan: Plan, source: Random, counts: Ints, scratch: Ints) -> None:
    unseen, wanted, fewest = scratch[: plan.n_classes], scratch[plan.n_classes :], len(counts)
    for label in range(plan.n_classes):
        unseen[label] = 0
    for i in range(len(counts)):
        unseen[plan.classes[i]] += counts[i] > 0
    for label in range(plan.n_classes):
        fewest = min(fewest, unseen[label]) if unseen[label] else fewest
    for label in range(plan.n_classes):
        wanted[label] = fewest
    for i in range(len(counts)):
        if counts[i] > 0:
            label = plan.classes[i]
            kept = below(source, unseen[label]) < wanted[label]
            unseen[label] -= 1
            wanted[label] -= kept
            counts[i] = 1 if kept else plan.surplus


@inline
def _weigh(plan: Plan, source: Random, counts: Ints) -> None:
    for i in range(len(counts)):
        kept, copies = uniform(source) < plan.chances[i], int(counts[i] * plan.copies[i] + uniform(source))
        counts[i] = pick(counts[i] > 0, pick(kept, copies, ASIDE), counts[i])


@inline
def _draw_exactly(plan: Plan, source: Random, counts: Ints) -> None:
    """Systematic sampling: lay the rows end to end by weight, and draw at even steps from a random start."""
    total = 0.0
    for i in range(len(counts)):
        total += counts[i] * plan.weights[i]
    start, passed, drawn = uniform(source), 0.0, 0
    for i in range(len(counts)):
        passed += counts[i] * plan.weights[i]
        copies = min(int(start + plan.size * (passed / total)), plan.size) - drawn if total > 0 else 0
        drawn += copies
        counts[i] = pick(counts[i] > 0, pick(copies > 0, copies, ASIDE), counts[i])
