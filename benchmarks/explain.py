"""python -m benchmarks.explain [forest ...]: SHAP values against other exact explainers, on the same trees.

shapiq 1.8 needs Python 3.12. It and `woodelf-explainer` are left out where they are not installed. Both
explain one class at a time, and are timed on one, while we and shap explain all. Peers are built before the
clock starts. shap and shapiq go row by row, so they are timed on a few rows, and Woodelf on all rows of a few
trees; those times are scaled up.
"""

import importlib.util
import sys
import time
import warnings

import numpy as np
import pandas as pd
import shap
from sklearn import datasets, ensemble
from sklearn.tree._tree import NODE_DTYPE

from benchmarks.measure import best_time, memory_growth, print_header, print_row, seconds
from oobforest import RandomForestClassifier, RandomForestRegressor, explain

ROWS, PEER_ROWS, WOODELF_NODES = 1024, 10, 1000


def friedman(n_columns):
    return datasets.make_friedman1(10_000, n_columns, noise=1.0, random_state=0)


def classes(k):
    return datasets.make_classification(
        10_000, 28, n_informative=14, n_classes=k, flip_y=0.05, random_state=0
    )


FORESTS = {
    "numbers": lambda: (RandomForestRegressor(20), *friedman(20)),
    "5-columns": lambda: (RandomForestRegressor(20), *friedman(5)),
    "depth-6": lambda: (RandomForestRegressor(100, max_depth=6), *friedman(20)),
    "2-classes": lambda: (RandomForestClassifier(50), *classes(2)),
    "10-classes": lambda: (RandomForestClassifier(20), *classes(10)),
    "4-classes-leaves-of-10": lambda: (RandomForestClassifier(50, min_samples_leaf=10), *classes(4)),
}


def as_scikit_learn(structures, X):
    """Our trees' last channel, as a forest that every peer can read."""
    forest = ensemble.RandomForestRegressor(len(structures), max_depth=1).fit(X[:2], [0, 1])
    for member, own in zip(forest.estimators_, structures, strict=True):
        nodes = np.zeros(own.node_count, NODE_DTYPE)
        nodes["left_child"], nodes["right_child"] = own.children_left, own.children_right
        nodes["feature"], nodes["threshold"] = own.feature, np.nextafter(own.exact_threshold, -np.inf)
        nodes["n_node_samples"] = own.n_node_samples
        nodes["weighted_n_node_samples"] = own.weighted_n_node_samples
        values = own.estimates[:, -1:, None].copy()
        kind, arguments, _ = member.tree_.__reduce__()
        member.tree_ = kind(*arguments)  # only an empty tree makes room for new nodes
        member.tree_.__setstate__(
            {"max_depth": own.max_depth, "node_count": own.node_count, "nodes": nodes, "values": values}
        )
    return forest


def time_shap(model, X, ours):
    """Seconds for all rows and for one, and the largest difference as a share of the predictions' range."""
    explainer = shap.TreeExplainer(model.to_shap())
    many, values = best_time(lambda: explainer.shap_values(X[:PEER_ROWS], check_additivity=False), 1.0)
    one = seconds(lambda: explainer.shap_values(X[:1], check_additivity=False), 0.3)
    error = abs(values - ours.values[:PEER_ROWS]).max() / np.ptp(ours.base + ours.values.sum(axis=1))
    return many * len(X) / PEER_ROWS, one, error


def time_shapiq(model, X, ours):
    if importlib.util.find_spec("shapiq") is None:
        return None, None
    import shapiq

    explainer = shapiq.TreeExplainer(as_scikit_learn([own.tree_ for own in model], X), index="SV")
    first = explainer.explain(X[0]).get_n_order_values(1)
    np.testing.assert_allclose(first, ours.values[0].reshape(X.shape[1], -1)[:, -1], atol=1e-5)
    many = seconds(lambda: explainer.explain_X(X[:PEER_ROWS]), 0.5)
    return many * len(X) / PEER_ROWS, seconds(lambda: explainer.explain(X[0]), 0.3)


def time_woodelf(model, X):
    if importlib.util.find_spec("woodelf") is None:
        return None
    from woodelf import WoodelfExplainer
    from woodelf.core.trees.parse_models import load_decision_tree_ensemble_model

    sizes = np.cumsum([own.tree_.node_count for own in model])
    n_trees = 1 + int(sizes.searchsorted(WOODELF_NODES))
    forest = as_scikit_learn([model[number].tree_ for number in range(n_trees)], X)
    frame = pd.DataFrame(X).add_prefix("x")
    explainer = WoodelfExplainer(load_decision_tree_ensemble_model(forest, list(frame)))
    start = time.perf_counter()
    explainer.shap_values(frame, verbose=False)
    return (time.perf_counter() - start) * sizes[-1] / sizes[n_trees - 1]


def ratio(theirs, ours):
    return None if theirs is None else float(theirs / ours)


def compare(name):
    model, X, y = FORESTS[name]()
    X = X.astype(np.float32).astype(float)  # as peers round them
    model.set_params(random_state=0, n_jobs=1).fit(X, y)
    rows = X[:ROWS]
    explain(model, rows[:1]), explain(model, rows[:16])  # loads the kernels
    ours, result = best_time(lambda: explain(model, rows), 1.0)
    one = seconds(lambda: explain(model, rows[:1]), 0.3)
    by_shap, one_by_shap, error = time_shap(model, rows, result)
    by_shapiq, one_by_shapiq = time_shapiq(model, rows, result)
    by_woodelf = time_woodelf(model, rows)
    model.set_params(n_jobs=2)
    two = seconds(lambda: explain(model, rows))
    many = [ratio(theirs, ours) for theirs in (by_shap, by_shapiq, by_woodelf)]
    print_row(
        name, ours, *many, 1000 * one, ratio(one_by_shap, one), ratio(one_by_shapiq, one), ours / two, error
    )


def memory():
    X, y = datasets.make_classification(400_000, 20, random_state=0)
    model = RandomForestClassifier(40, max_depth=6, random_state=0).fit(X[:10_000], y[:10_000])
    explain(model, X[:10_000])
    print_header("rows", "result, MB", "memory beyond it, MB")
    for n_rows in (10_000, 100_000, 400_000):
        results = []
        growth = memory_growth(lambda: results.append(explain(model, X[:n_rows])))  # noqa: B023
        size = (results[0].values.nbytes + results[0].base.nbytes) / 1024_000
        print_row(n_rows, size, max(growth - size, 0.0))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_header(
        "forest",
        f"{ROWS:,} rows, s",
        *("× shap", "× shapiq", "× Woodelf"),
        *("one row, ms", "× shap", "× shapiq"),
        *("two threads, ×", "difference from shap"),
    )
    for chosen in sys.argv[1:] or FORESTS:
        compare(chosen)
    if not sys.argv[1:]:
        memory()
