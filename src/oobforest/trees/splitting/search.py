"""Finding a node's best split."""

from oobforest.compiled.buffers import Ints
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import LANES
from oobforest.data.bins import CODES
from oobforest.primitives.random import next_word, swap_in
from oobforest.trees.splitting.code_sums import fill_codes
from oobforest.trees.splitting.codes import CONSTANT, RATED, TOO_COARSE, rate_codes
from oobforest.trees.splitting.gains import NO_GAIN, TIE
from oobforest.trees.splitting.gather import is_within, note_stretch
from oobforest.trees.splitting.state import BATCH, CODED_COLUMNS, NO_SHELF, Grower

_CHANCE = 0x5851F42D4C957F2D  # any number will do that sets a node's own stream apart from the tree's


@step
def find_split(g: Grower) -> bool:
    """Leave the best split of the described node in `g.best`, if the rules allow any."""
    node, best, cuts = g.node, g.best, g.cuts
    # The second bound is more than rounding can leave on an empty side, and the third keeps it above 0.
    node.min_weight = max(g.min_leaf_weight, node.weight * node.size * 2.0**-52, 5e-324)
    if node.weight < 2 * node.min_weight:
        return False
    best.gain, best.shelf, best.any_varies = NO_GAIN, NO_SHELF, False
    g.chance.state = g.random.state ^ _CHANCE
    word, drawn, small = next_word(g.random), 0, node.size <= g.sweep_rows
    # Any column that parts two rows is perfect, so they try one at a time.
    batch_size = 1 if node.size == 2 else LANES if small else min(BATCH, len(cuts.keys) // node.size - 1)
    coded = g.coded.allowed and g.ranks.stride > 0 and not g.options.random_cuts
    batch_size = CODED_COLUMNS if coded else batch_size
    while drawn < g.options.max_features or (not best.any_varies and drawn < len(g.columns)):
        limit, count = max(g.options.max_features, drawn + 1), 0
        while count < batch_size and drawn < limit:
            word, column = swap_in(word, g.columns, drawn)
            cuts.batch[count], drawn = column, drawn + 1
            count += 1 - is_within(g, g.constant, column)
        if count and coded:
            _try_codes(g, cuts.batch[:count])
        elif count:
            invoke(g.parts.try_all_pairs if small else g.parts.try_bins, g, cuts.batch[:count])
        if (best.gain >= node.loss * (1 - TIE) and not g.plain) or g.stop[0]:  # nothing beats a perfect split
            break
    while g.options.steady and drawn < g.options.max_features:
        word, _ = swap_in(word, g.columns, drawn)
        drawn += 1
    return best.gain > NO_GAIN


@inline
def gains_enough(g: Grower, loss: float) -> bool:
    return g.best.gain + TIE * loss >= g.options.min_gain * g.bag_weight or g.options.min_gain == 0


@inline
def _try_codes(g: Grower, columns: Ints) -> None:
    coded, count = g.coded, 0
    for i in range(len(columns)):
        column = coded.columns[count] = columns[i]
        count += (g.layout.levels[column] < CODES) & (not is_within(g, coded.narrow, column))
    fill_codes(g, count)
    lane = 0
    for i in range(len(columns)):
        outcome = TOO_COARSE
        if lane < count and coded.columns[lane] == columns[i]:
            outcome, lane = rate_codes(g, lane), lane + 1
            if outcome == CONSTANT:
                note_stretch(g, g.constant, columns[i])
            elif outcome == TOO_COARSE:
                note_stretch(g, coded.narrow, columns[i])
        g.best.any_varies |= outcome == RATED
        if outcome == TOO_COARSE:
            invoke(g.parts.try_bins, g, columns[i : i + 1])
