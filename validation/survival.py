"""Test concordance and integrated Brier score, beside scikit-survival, grf and randomForestSRC."""

import os

import numpy as np
from joblib import Memory
from sksurv import metrics
from sksurv.ensemble import RandomSurvivalForest as ScikitSurvivalForest

from benchmarks.measure import print_header, print_row
from benchmarks.survival_peers import TABLES, as_matrix, real_table, run_r, simulate
from oobforest import RandomSurvivalForest

SIMULATED = ("proportional", "crossing", "crossing alone")
PEERS = (("scikit-survival", 3), ("scikit-survival", 15), ("grf", 15), ("randomForestSRC", 15))  # leaf sizes
MOST_ROWS = 800  # to train on, since the peers are slow

memory = Memory(os.environ.get("OOBFOREST_PEER_CACHE"), verbose=0)


def splits(name):
    """X, y, the training and test rows, and the times to score at."""
    X, y = simulate(name, MOST_ROWS + 1000) if name in SIMULATED else real_table(name)
    times = np.linspace(*np.quantile(y["time"][y["event"]], [0.05, 0.9]), 30)
    for seed in range(4 if len(y) < 1000 else 2):
        order = np.random.default_rng(seed).permutation(len(y))
        train, test = np.split(order, [min(MOST_ROWS, round(0.7 * len(y)))])
        yield X, y, train, test[:1000], times


def answers_of(model, X, times):
    curves = model.predict_survival_function(X, return_array=True)
    steps = np.searchsorted(model.unique_times_, times, side="right")
    return np.column_stack([model.predict(X), np.insert(curves, 0, 1, axis=1)[:, steps]])


@memory.cache
def peer_answers(peer, leaf, name):
    cases = [
        (as_matrix(X)[train], y[train], as_matrix(X)[test], times)
        for X, y, train, test, times in splits(name)
    ]
    if peer != "scikit-survival":
        return [answers for _, answers in run_r(peer, cases, leaf=leaf)]
    model = ScikitSurvivalForest(min_samples_leaf=leaf, random_state=0)
    return [answers_of(model.fit(X, y), test, times) for X, y, test, times in cases]


def own_answers(name, **parameters):
    model = RandomSurvivalForest(random_state=0, **parameters)
    return [
        answers_of(model.fit(X.iloc[train], y[train]), X.iloc[test], times)
        for X, y, train, test, times in splits(name)
    ]


def scores(name, answers):
    """Both by scikit-survival's metrics, as means over the splits."""
    found = []
    for (_, y, _, test, times), said in zip(splits(name), answers, strict=True):
        # Its Brier score refuses a row at a time when nobody is left uncensored.
        clipped = y[test].copy()
        late = clipped["time"] > times[-1]
        clipped["event"][late], clipped["time"][late] = False, times[-1] * (1 + 1e-9)
        concordance = metrics.concordance_index_censored(y["event"][test], y["time"][test], said[:, 0])[0]
        found.append((concordance, metrics.integrated_brier_score(y, clipped, said[:, 1:], times)))
    return np.mean(found, axis=0)


def main():
    print_header("table", "oobforest", *(f"{peer}, leaves of {leaf}" for peer, leaf in PEERS))
    for title, names in (("real tables", TABLES), ("simulations", SIMULATED)):
        table = []
        for name in names:
            answers = [own_answers(name), *(peer_answers(peer, leaf, name) for peer, leaf in PEERS)]
            table.append([scores(name, own) for own in answers])
            print_row(name, *(f"{concordance:.3f} / {brier:.4f}" for concordance, brier in table[-1]))
        means = np.mean(table, axis=0)
        print_row(f"mean of {title}", *(f"{concordance:.4f} / {brier:.4f}" for concordance, brier in means))
