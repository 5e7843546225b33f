"""Searching a node's columns by binning their ranks, which serves every kind of tree and table."""

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints
from oobforest.compiled.callbacks import callback, invoke
from oobforest.compiled.simd import (
    spread,
    store,
)
from oobforest.data.keys import key_number, number_key
from oobforest.primitives.random import uniform
from oobforest.primitives.sorting import bisect
from oobforest.tasks.response import ABSOLUTE
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.binning import last_key, lay_bins
from oobforest.trees.splitting.gains import improve
from oobforest.trees.splitting.gather import (
    expand,
    gather,
    gather_stored,
    measure,
    note_stretch,
    shelf,
    shelf_of,
)
from oobforest.trees.splitting.histogram import fill_histogram
from oobforest.trees.splitting.state import ABSENT, Grower
from oobforest.trees.splitting.words import describe_by_words


@callback
def try_bins(g: Grower, columns: Ints) -> None:
    cuts, best, taken = g.cuts, g.best, g.best.shelf
    dense = g.ranks.stride > 0
    if not g.node.is_described:
        describe_by_words(g)
    if dense:
        gather(g, columns, taken)
    for lane in range(len(columns)):
        column, own = columns[lane], shelf(g, shelf_of(lane, taken))
        keys = own if dense else gather_stored(g, column, g.rows[g.node.start :][: g.node.size])
        if not measure(g, keys):
            note_stretch(g, g.constant, column)
            continue
        best.any_varies = True
        if 0 < g.layout.levels[column] <= FEW_LEVELS:
            invoke(g.parts.order_few_levels, g, keys, g.layout.levels[column])
        elif g.options.random_cuts:
            invoke(g.parts.cut_at_random, g, column, keys)
        if len(g.options.directions):
            store(cuts.directions, 0, spread(g.options.directions[column]))
        if not dense and g.options.criterion == ABSOLUTE:  # medians need every row
            expand(g, keys, own)
            keys, cuts.stored = own, len(own)
        lay_bins(g, column)
        fill_histogram(g, keys, len(keys) if dense else cuts.stored)
        improved, label = improve(g, spread(0), False)
        if improved >= 0:
            if not dense and g.options.criterion != ABSOLUTE:
                expand(g, keys, own)
            best.column, best.shelf, best.threshold = column, shelf_of(lane, taken), cuts.threshold
            best.cut = last_key(cuts, int(label))


@callback
def cut_at_random(g: Grower, column: int, keys: Ints) -> None:
    """Extra trees: draw a threshold between the node's extremes, and keep only each key's side of it."""
    cuts, values = g.cuts, g.ranks.keys[g.ranks.key_starts[column] + 1 :]
    share = uniform(g.chance)
    if g.layout.levels[column]:
        last_left = cuts.low + int(share * (cuts.high - cuts.low))
        cuts.threshold = last_left + 2
    else:
        threshold = number_key(
            key_number(values[cuts.low]) * (1 - share) + key_number(values[cuts.high]) * share
        )
        cuts.threshold = min(max(threshold, values[cuts.low] + 1), values[cuts.high])
        last_left = cuts.low + bisect(values[cuts.low : cuts.high + 1], cuts.threshold - 1)
    for i in range(len(keys)):
        keys[i] = pick(keys[i] == ABSENT, ABSENT, int(keys[i] > last_left))
    cuts.low, cuts.high = 0, 1
