"""Slow and plainly right versions of the kernels."""

import itertools

import numpy as np


def loss(y, w, criterion):
    """Weight times impurity, averaged over the outputs."""
    if y.ndim == 2:
        return np.mean([loss(column, w, criterion) for column in y.T])
    if criterion == "absolute_error":
        return min(np.sum(w * np.abs(y - centre)) for centre in y)
    mean = np.average(y, weights=w)
    if criterion == "squared_error":
        return np.sum(w * (y - mean) ** 2)
    if criterion == "poisson":
        return np.sum((w * y)[y > 0] * np.log(y[y > 0] / mean)) if mean else np.inf
    shares = np.array([w[y == label].sum() for label in np.unique(y)]) / w.sum()
    return w.sum() * (1 - np.sum(shares**2) if criterion == "gini" else -np.sum(shares * np.log2(shares)))


def partitions(x, is_category):
    """Every way in which one column can send rows left."""
    missing = np.isnan(x)
    values = np.unique(x[~missing])
    if is_category:
        sides = (
            np.isin(x, subset)
            for size in range(1, len(values) + 1)
            for subset in itertools.combinations(values, size)
        )
    else:
        sides = (x <= value for value in values)
    for left in sides:
        yield left
        if missing.any():
            yield left | missing


def best_gain(X, y, w, categories, criterion, min_leaf):
    """None if no split is allowed."""
    gains = [
        loss(y, w, criterion) - loss(y[left], w[left], criterion) - loss(y[~left], w[~left], criterion)
        for column in range(X.shape[1])
        for left in partitions(X[:, column], column in categories)
        if min(left.sum(), (~left).sum()) >= min_leaf
    ]
    return max((gain for gain in gains if np.isfinite(gain)), default=None)


def goes_left(tree, node, x):
    """For encoded values."""
    if tree.is_categorical[node]:
        known = tree.levels_left(node)[np.nan_to_num(x).astype(int)]
    else:
        known = x < tree.exact_threshold[node]
    return np.where(np.isnan(x), tree.missing_go_to_left[node] > 0, known)


def rows_by_node(tree, X):
    reached = {0: np.arange(len(X))}
    for node in np.flatnonzero(tree.children_left > 0):
        left = goes_left(tree, node, X[reached[node], tree.feature[node]])
        reached[tree.children_left[node]], reached[tree.children_right[node]] = (
            reached[node][left],
            reached[node][~left],
        )
    return reached


def jury_means(model, X):
    """Each row's mean vote among the trees that did not draw it."""
    votes = np.array(
        [
            tree.predict_proba(X) if hasattr(tree, "classes_") else tree.predict(X)[:, None]
            for tree in model.estimators_
        ]
    )
    judges = np.array([~np.isin(np.arange(len(X)), drawn) for drawn in model.estimators_samples_])
    return (votes * judges[:, :, None]).sum(axis=0) / judges.sum(axis=0)[:, None]


def debiased(model, X, y):
    """Zhou and Hooker's measure, as they define it."""
    credit = np.zeros(X.shape[1])
    for member, drawn in zip(model.estimators_, model.estimators_samples_, strict=True):
        tree, counts = member.tree_, np.bincount(drawn, minlength=len(X))
        reached = rows_by_node(tree, X)
        for node in np.flatnonzero(tree.children_left > 0):
            family = [reached[own] for own in (node, tree.children_left[node], tree.children_right[node])]
            if all((counts[rows] == 0).any() for rows in family):
                parent, left, right = (
                    _checked_impurity(y[rows], counts[rows], hasattr(model, "classes_")) for rows in family
                )
                credit[tree.feature[node]] += (parent - left - right) / counts.sum()
    return credit / len(model.estimators_)


def _checked_impurity(y, counts, classify):
    bag, jury = np.repeat(y, counts), y[counts == 0]
    if classify:
        return len(bag) * (1 - sum(np.mean(bag == label) * np.mean(jury == label) for label in np.unique(y)))
    return len(bag) * (bag.var() + np.mean((jury - bag.mean()) ** 2)) / 2
