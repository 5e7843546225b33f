"""Each column's p-value, from a few fits on fewer and fewer columns."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.stats import false_discovery_control

from oobforest.compiled.buffers import Array
from oobforest.selection.evidence import Evidence

Fitter: TypeAlias = Callable[[Array], Evidence]  # fits a model on some columns

_SHRINK = 3  # a round keeps at least one column in this many
_SPARE = 5  # and twice as many as have been found, and this many more
_WORTH_A_ROUND = 0.7  # the share of the columns above which another fit would see little more
_LEAST_OWN_SHARE = 0.05  # of a column's variance; with less, it cannot be told from the others
_SURE = 10  # a needed column faces no further test, so it must pass one that is this many times stricter
_JOIN_ONE_IN = 20  # which bounds the steps where many columns are in doubt


def discoveries(pvalues: Array, fdr: float) -> Array:
    """By Benjamini and Hochberg's rule."""
    return false_discovery_control(pvalues) <= fdr


def screen(fit: Fitter, n_columns: int, fdr: float) -> Array:
    """Among fewer useless columns, trees find weak effects and interactions.

    A column that is dropped keeps its last p-value and still counts among the hypotheses, which pays for the
    choice of the others.
    """
    pvalues, active = np.ones(n_columns), np.arange(n_columns)
    while True:
        pvalues[active] = fit(active).alone(np.flatnonzero(discoveries(pvalues, fdr)[active]))
        size = max(len(active) // _SHRINK, 2 * int(discoveries(pvalues, fdr).sum()) + _SPARE)
        if size > _WORTH_A_ROUND * len(active):
            return _without_echoes(fit, pvalues, fdr)
        active = np.sort(active[np.argsort(pvalues[active], stable=True)[:size]])


def _without_echoes(fit: Fitter, alone: Array, fdr: float) -> Array:
    """Raise the p-values of the columns that only echo others.

    A column is *needed* if it adds to all the others that were found. So is one that they all but determine,
    as a copy does, since the rows cannot tell which of them matters. The rest must add to the needed ones,
    which the strongest of them then join, as in forward selection.
    """
    pvalues, found = alone.copy(), np.flatnonzero(discoveries(alone, fdr))
    if len(found) < 2:
        return pvalues
    evidence = fit(found)
    is_needed = evidence.own_shares() < _LEAST_OWN_SHARE
    doubtful = np.flatnonzero(~is_needed)
    is_needed[doubtful] = evidence.beyond(doubtful, np.arange(len(found))) <= fdr / _SURE
    doubtful = np.flatnonzero(~is_needed)
    while len(doubtful):
        if is_needed.any():
            beyond = evidence.beyond(doubtful, np.flatnonzero(is_needed))
            pvalues[found[doubtful]] = np.maximum(alone[found[doubtful]], beyond)
        doubtful = doubtful[discoveries(pvalues, fdr)[found[doubtful]]]
        doubtful = doubtful[np.argsort(pvalues[found[doubtful]], stable=True)]
        joining = 1 + len(doubtful) // _JOIN_ONE_IN
        is_needed[doubtful[:joining]], doubtful = True, doubtful[joining:]
    return pvalues
