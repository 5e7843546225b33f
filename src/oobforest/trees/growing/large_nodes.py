"""A large node of a plain tree takes over its parent's words, and is described only if it must be."""

from oobforest.compiled.bits import wrapping_add
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.leaves import pure_value
from oobforest.trees.splitting.batch import MOST_ROWS
from oobforest.trees.splitting.code_sums import list_classes
from oobforest.trees.splitting.state import NO_SHELF, Grower
from oobforest.trees.splitting.words import LOW_HALF, are_exact, write_words

_LIGHTEST = 2**21  # a node whose words weigh less gets its own
_LEAST_GAP = 2.0**13  # so does one whose best cut parts the sums of targets by less


@inline
def inherit(g: Grower, index: int, whole: int, per_weight: float, per_target: float) -> bool:
    """Stand in for describing a node, if its words are fine enough. Drafts it if it is surely pure."""
    node, draft, coded, is_exact = g.node, g.drafts[index], g.coded, are_exact(g)
    if not per_weight or g.response.relabel or not (is_exact or whole & LOW_HALF >= _LIGHTEST):
        return False
    node.start, node.size, node.is_described, node.loss = draft.start, draft.stop - draft.start, False, 0.0
    node.per_weight, node.per_target, coded.whole = per_weight, per_target, whole
    if g.response.width > 1:
        list_classes(g)
        is_pure = coded.n_classes == 1
    else:
        is_pure = (g.response.classes > 0) & ((whole >> 32 == 0) | (whole >> 32 == whole & LOW_HALF))
    node.weight = draft.weight = (coded.whole & LOW_HALF) / per_weight
    node.mixed, draft.impurity = not is_pure, 0.0
    draft.value = pure_value(g, g.response.values[g.rows[node.start]])
    return is_exact or not is_pure


@inline
def renew_words(g: Grower) -> None:
    write_words(g)
    if g.response.width > 1:
        list_classes(g)


@inline
def is_resolved(g: Grower) -> bool:
    """Whether the best split's gain is more than the rounding of inherited words could give."""
    return are_exact(g) or g.best.gain * g.node.weight * g.node.per_target**2 >= 4 * _LEAST_GAP**2


@step
def bequeath(g: Grower, index: int) -> None:
    """After the node's rows are partitioned."""
    draft, left = g.drafts[index], g.best.left
    if g.best.shelf != NO_SHELF:
        left = 0
        for i in range(draft.start, draft.middle):
            left = wrapping_add(left, g.words[i])
    legacy = g.coded.legacies[draft.start // MOST_ROWS]
    legacy.left, legacy.right = left, wrapping_add(g.coded.whole, -left)
    legacy.per_weight, legacy.per_target = g.node.per_weight, g.node.per_target
