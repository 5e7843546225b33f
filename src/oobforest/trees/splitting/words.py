"""A node's rows as words: a weight, and above it that times the target less a centre.

Both are scaled to whole numbers whose sums fit in 31 bits. So one integer addition adds up a row, and the
order of the rows cannot change a sum. Cuts are then rated in single precision.
"""

import math

from oobforest.compiled.bits import bits_to_float, float_to_bits
from oobforest.compiled.buffers import Longs, as_ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import as_singles, truncated
from oobforest.compiled.simd import LANES, Lanes, firsts_of_pairs, larger, load, store, where
from oobforest.trees.splitting.state import Grower

LOW_HALF = 2**32 - 1
NEAR = 1 + 2.0**-19  # scores within this factor of each other differ only by rounding
NO_SCORE = -1.0
_EXPONENT = 0x7FF << 52


@inline
def _scale_weights(g: Grower) -> float:
    """By a power of two, which keeps whole weights exact, and puts the node's between 2 ** 29 and 2 ** 30."""
    g.node.per_weight = 2.0**29 / bits_to_float(float_to_bits(g.node.weight) & _EXPONENT)
    return g.node.per_weight


@step
def write_words(g: Grower, words: Longs) -> None:
    """Of the described node, which is paired. Up to three more words are overwritten."""
    node, numbers, per_weight = g.node, load(g.cuts.lane_numbers, 0), _scale_weights(g)
    is_target, per_target, shift = numbers > firsts_of_pairs(numbers), per_weight, 0.0
    if not g.response.classes or g.response.width > 1:  # two classes need no scaling, and stay exact
        reach = math.sqrt(node.spread / node.weight) * node.weight  # twice the most that any rows sum to
        per_target = 2.0**31 / reach
        shift = -node.sum / node.weight * per_target
    node.per_target, node.unit = per_target, node.scale * node.weight / per_target**2
    targets, weights = where(is_target, per_target, 0), where(is_target, shift, per_weight)
    least = where(is_target, -(2.0**31), 1)
    for j in range(0, 2 * node.size, LANES):
        pairs = load(node.pairs, j)
        store(as_ints(words), j, truncated(larger(pairs * targets + firsts_of_pairs(pairs) * weights, least)))


@step
def write_slot_words(g: Grower, words: Longs) -> None:
    """With more than two classes, the upper half of a word is its class's slot."""
    node, per_weight = g.node, _scale_weights(g)
    node.per_target, node.unit = per_weight, per_weight**-2.0
    for i in range(node.size):
        words[i] = max(int(node.amounts[i] * per_weight), 1) | node.slots[i] << 32


@inline
def squared_gap(left: Lanes, left_sum: Lanes, weight: Lanes, whole: Lanes) -> Lanes:
    gap = as_singles(left_sum) * as_singles(weight) - as_singles(whole) * as_singles(left)
    return gap * gap


@inline
def score_of(squares: Lanes, left: Lanes, weight: Lanes) -> Lanes:
    """A cut's gain is its score times the node's `unit`, over the node's weight."""
    return squares / (as_singles(left) * as_singles(weight - left))
