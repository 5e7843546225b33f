"""A node's rows as words: a weight, and above it that times the target less a centre.

Both are scaled to whole numbers whose sums fit in 31 bits. So one integer addition adds up a row, and the
order of the rows cannot change a sum. Cuts are then rated in single precision. A node's words also serve
the nodes below it, until those would need finer ones.
"""

import math

from oobforest.compiled.bits import bits_to_float, float_to_bits, wrapping_add
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import as_singles
from oobforest.compiled.simd import Lanes
from oobforest.trees.splitting.batch import MOST_ROWS
from oobforest.trees.splitting.node_stats import describe
from oobforest.trees.splitting.state import Grower

LOW_HALF = 2**32 - 1
NEAR = 1 + 2.0**-19  # scores within this factor of each other differ only by rounding
NO_SCORE = -1.0
_EXPONENT = 0x7FF << 52


@step
def write_words(g: Grower) -> None:
    """Of the described node. With more than two classes, the upper half of a word is the row's class."""
    node, words = g.node, g.words[g.node.start : g.node.start + g.node.size]
    # A power of two keeps whole weights exact. This one puts the node's between 2 ** 29 and 2 ** 30.
    per_weight = per_target = 2.0**29 / bits_to_float(float_to_bits(node.weight) & _EXPONENT)
    shift, whole = node.centre * per_target, 0
    if not g.response.classes:
        reach = math.sqrt(node.spread / node.weight) * node.weight  # twice the most that any rows sum to
        per_target = 2.0**31 / reach
        shift = -node.sum / node.weight * per_target
    for i in range(len(words)):
        weight = node.pairs[2 * i]
        upper = int(node.pairs[2 * i + 1] * per_target + weight * shift)
        if g.response.width > 1:
            upper = node.slots[i] if g.response.classes > MOST_ROWS else node.channels[node.slots[i]]
        word = words[i] = upper << 32 | max(int(weight * per_weight), 1)
        whole = wrapping_add(whole, word)
    node.per_weight, node.per_target, g.coded.whole = per_weight, per_target, whole


@step
def describe_by_words(g: Grower) -> None:
    """As much of `describe` as the search by bins needs, without looking up any row."""
    node, words, pairs = g.node, g.words[g.node.start : g.node.start + g.node.size], g.node.pairs
    if g.response.width > 1:
        describe(g, node.start, node.start + node.size)
        return
    weight_step, target_step = 1 / node.per_weight, 1 / node.per_target
    for i in range(len(words)):
        pairs[2 * i], pairs[2 * i + 1] = (words[i] & LOW_HALF) * weight_step, (words[i] >> 32) * target_step
    node.sum, node.scale = (g.coded.whole >> 32) * target_step, gain_unit(g, 1.0) / node.weight
    node.paired = node.is_described = True


@inline
def are_exact(g: Grower) -> bool:
    """Whether the root's words serve the whole tree without any rounding."""
    return g.whole_weights & (0 < g.response.classes <= MOST_ROWS) & (g.response.relabel == 0)


@inline
def gain_unit(g: Grower, per_target: float) -> float:
    """A cut's gain is its score times this, over the node's weight. Gini counts both of two classes."""
    return (2.0 if g.response.classes and g.response.width == 1 else 1.0) / per_target**2


@inline
def squared_gap(left: Lanes, left_sum: Lanes, weight: Lanes, whole: Lanes) -> Lanes:
    """In this form, a cut and its mirror image round alike."""
    gap = as_singles(left_sum) * as_singles(weight - left) - as_singles(whole - left_sum) * as_singles(left)
    return gap * gap


@inline
def score_of(squares: Lanes, left: Lanes, weight: Lanes) -> Lanes:
    return squares / (as_singles(left) * as_singles(weight - left))
