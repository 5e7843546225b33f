"""Shapley values by their definition, from every set of players."""

import itertools
import math

import numpy as np

from oobforest.estimators.base import fitted_of


def goes_left(tree, node, cells):
    if tree.is_categorical[node]:
        left = tree.levels_left(node)[np.nan_to_num(cells).astype(int)]
    else:
        left = cells < tree.exact_threshold[node]
    return np.where(np.isnan(cells), tree.missing_go_to_left[node] > 0, left)


def worth(tree, rows, known, node=0):
    """Rows by channels: the mean leaf when only some columns are known."""
    left, right, cover = tree.children_left[node], tree.children_right[node], tree.weighted_n_node_samples
    if left < 0:
        return np.tile(tree.estimates[node], (len(rows), 1))
    column = tree.feature[node]
    share = goes_left(tree, node, rows[:, column])[:, None] if known[column] else cover[left] / cover[node]
    return share * worth(tree, rows, known, left) + (1 - share) * worth(tree, rows, known, right)


def brute_force(model, rows, weights=None, players=None):
    """The values and the base of encoded rows. `weights` are trees by rows, and `players` per column."""
    trees = list(fitted_of(model).ensemble.structures())
    weights = np.ones((len(trees), len(rows))) if weights is None else weights
    shares = weights / np.where(weights.any(axis=0), weights.sum(axis=0), np.nan)
    players = np.arange(rows.shape[1]) if players is None else np.asarray(players)
    n = players.max() + 1
    games = {
        known: sum(
            share[:, None] * worth(tree, rows, np.array(known)[players])
            for tree, share in zip(trees, shares, strict=True)
        )
        for known in itertools.product([False, True], repeat=n)
    }
    base = games[(False,) * n]
    values = np.zeros((len(rows), n, base.shape[1]))
    for known, player in itertools.product(games, range(n)):
        if not known[player]:
            joined = (*known[:player], True, *known[player + 1 :])
            values[:, player] += (games[joined] - games[known]) / (n * math.comb(n - 1, sum(known)))
    return values, base
