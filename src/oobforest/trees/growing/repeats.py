"""Growing on one weighted row for each set of equal rows, which no split could part.

Rows of a set may differ in a numeric target, but not in their class.
"""

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Ints, Singles
from oobforest.compiled.callbacks import callback
from oobforest.data.patterns import number_patterns
from oobforest.data.ranks import Ranks
from oobforest.tasks.response import Response
from oobforest.trees.growing.leaves import lay_out
from oobforest.trees.splitting.state import MERGED, Grower, Repeats, TreeOptions


def new_repeats(ranks: Ranks, response: Response, options: TreeOptions, plain: bool) -> Repeats:
    """If rows are to be merged, this gives the response values of its own."""
    counts_rows = options.min_split_rows > 2 or response.relabel or response.summarize
    sets: Array = ranks.patterns[: ranks.n_rows if plain and not counts_rows else 0]
    targets = response.values
    if len(sets) and response.classes:
        sets = number_patterns(np.column_stack([sets, targets.astype(np.int32)])).numbers
    if len(sets) and not len(response.by_member):
        response.values = targets.copy()
    return Repeats(sets=sets, merged=np.empty(sets.max(initial=-1) + 1, MERGED), targets=targets)


@callback
def merge_repeats(g: Grower, size: int) -> None:
    """Keep, of the bag's rows, the first of each set, with the set's weight and mean target."""
    repeats, count = g.repeats, 0
    for i in range(len(repeats.merged)):
        own = repeats.merged[i]
        own.rows, own.weight, own.sum, own.squares = 0, 0.0, 0.0, 0.0
    for i in range(size):
        row = g.rows[count] = g.rows[i]
        own, weight, target = repeats.merged[repeats.sets[row]], g.weights[row], repeats.targets[row]
        is_first = own.rows == 0
        centre = own.centre = pick(is_first, target, own.centre)
        own.rows, own.weight, count = own.rows + 1, own.weight + weight, count + is_first
        own.sum += weight * (target - centre)
        own.squares += weight * (target - centre) ** 2
    for i in range(count):
        row = g.rows[i]
        own = repeats.merged[repeats.sets[row]]
        g.weights[row], g.response.values[row] = own.weight, own.centre + own.sum / own.weight
    repeats.n_leaders = count


@callback
def count_repeats(g: Grower, n_nodes: int, rows: Ints, impurities: Singles) -> None:
    """Put the merged rows back into the leaves' counts and impurities, and the targets in the response."""
    repeats, n_leaves = g.repeats, 0
    for i in range(n_nodes):  # the leaves are listed first, with no branch
        g.frontier[n_leaves] = g.sources[i]
        n_leaves += g.drafts[g.sources[i]].left == 0
    for leaf in range(n_leaves):
        start, stop = lay_out(g, g.frontier[leaf])
        count, loss = 0, 0.0
        for i in range(start, stop):
            row = g.rows[i]
            own, g.response.values[row] = repeats.merged[repeats.sets[row]], repeats.targets[row]
            count, loss = count + own.rows, loss + max(own.squares - own.sum * own.sum / own.weight, 0.0)
        rows[leaf] = count
        impurities[leaf] += loss / g.drafts[g.frontier[leaf]].weight
