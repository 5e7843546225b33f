"""Each column's p-value, from a few fits on fewer and fewer columns."""

from collections.abc import Callable

import numpy as np
from scipy.stats import false_discovery_control

from oobforest.compiled.buffers import Array
from oobforest.selection.evidence import Evidence

_SHRINK = 3  # a round keeps at least one column in this many
_SPARE = 5  # and twice as many as have been found, and this many more
_WORTH_A_ROUND = 0.7  # the share of the columns above which another fit would see little more


def discoveries(pvalues: Array, fdr: float) -> Array:
    """By Benjamini and Hochberg's rule."""
    return false_discovery_control(pvalues) <= fdr


def screen(evidence_in: Callable[[Array], Evidence], n_columns: int, fdr: float) -> Array:
    """`evidence_in` fits a model on some columns.

    Among fewer useless columns, trees find weak effects and interactions. A column that is dropped keeps its
    last p-value and still counts among the hypotheses, which pays for the choice of the others.
    """
    pvalues, active = np.ones(n_columns), np.arange(n_columns)
    while True:
        evidence = evidence_in(active)
        pvalues[active] = evidence.alone(list(range(len(active))))
        found = discoveries(pvalues, fdr)
        size = max(len(active) // _SHRINK, 2 * int(found.sum()) + _SPARE)
        if size > _WORTH_A_ROUND * len(active):
            break
        active = np.sort(active[np.argsort(pvalues[active], stable=True)[:size]])
    places = np.flatnonzero(found[active])
    if len(places) > 1:
        own = active[places]
        pvalues[own] = np.maximum(pvalues[own], _beyond_the_needed(evidence, places, fdr))
    return pvalues


def _beyond_the_needed(evidence: Evidence, found: Array, fdr: float) -> Array:
    """P-values that rule out columns which only echo others.

    A column is *needed* if it adds to all the others that were found, and it gets 0. Any other must add to
    the needed ones. Of two copies of a useful column neither is needed, so both pass.
    """
    is_needed = discoveries(evidence.beyond(found.tolist(), found.tolist()), fdr / 2)
    pvalues = np.zeros(len(found))
    if is_needed.any() and not is_needed.all():
        pvalues[~is_needed] = evidence.beyond(found[~is_needed].tolist(), found[is_needed].tolist())
    return pvalues
