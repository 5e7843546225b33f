"""Dependence, proximity and selection beside their peers: python -m benchmarks.inspection [part ...]"""

import importlib.util
import sys

import numpy as np
from sklearn import datasets, ensemble, inspection

from benchmarks.measure import best_time, memory_growth, print_header, print_row, seconds
from oobforest import RandomForestClassifier, RandomForestRegressor, partial_dependence, proximity
from validation import selection as designs


def dependence():
    """Each library sweeps its own forest of 100 trees over scikit-learn's grid, on one thread."""
    X, y = datasets.make_friedman1(3000, 10, noise=1, random_state=0)
    print_header("partial dependence, 2,000 rows", "points", "ours (s)", "scikit-learn, brute (s)", "ratio")
    for target, ours, theirs in (
        (y, RandomForestRegressor, ensemble.RandomForestRegressor),
        (y > y.mean(), RandomForestClassifier, ensemble.RandomForestClassifier),
    ):
        own, other = (kind(n_jobs=1, random_state=0).fit(X, target) for kind in (ours, theirs))
        for name, columns, points in (("strongest", [3], 100), ("useless", [9], 100), ("pair", [0, 1], 12)):
            cells = _time_dependence(own, other, X[:2000], columns, points)
            print_row(f"{ours.__name__}, {name}", points ** len(columns), *cells)


def _time_dependence(own, other, X, columns, points):
    slow, found = best_time(
        lambda: inspection.partial_dependence(other, X, columns, grid_resolution=points, method="brute"), 0
    )
    grid = found["grid_values"] if len(columns) == 2 else found["grid_values"][0]
    partial_dependence(own, columns, X[:20], grid=grid)
    quick = seconds(lambda: partial_dependence(own, columns, X, grid=grid), 0.5)
    return quick, slow, slow / quick


def neighbours():
    X, y = datasets.make_friedman1(100_000, 10, noise=1, random_state=0)
    print_header("the ten nearest of 100,000 rows, 100 trees", "seconds", "memory (MB)")
    proximity(RandomForestRegressor(5).fit(X[:50], y[:50])).nearest(10)
    for leaf in (1, 200):
        model = RandomForestRegressor(min_samples_leaf=leaf, max_features=3, random_state=0).fit(X, y)
        print_row(f"leaves of {leaf}", *_time_nearest(model))


def _time_nearest(model):
    def work():
        return proximity(model).nearest(10)

    megabytes = memory_growth(work)
    return seconds(work, 0), megabytes


def selection(design=designs.two_classes):
    if importlib.util.find_spec("boruta") is None:
        return
    table = design(np.random.default_rng(0))
    is_true = table[0].columns.str.startswith("true")
    print_header(f"selection, {table[0].shape[0]} rows by {len(is_true)}", "seconds", "true", "false")
    designs.ours(*table, 0)
    for name, select in (("OOBSelector", designs.ours), ("BorutaPy", designs.boruta)):
        time, kept = best_time(lambda select=select: select(*table, 0), 1)
        print_row(name, time, int(np.sum(kept & is_true)), int(np.sum(kept & ~is_true)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("dependence", "neighbours", "selection"):
        {"dependence": dependence, "neighbours": neighbours, "selection": selection}[part]()
