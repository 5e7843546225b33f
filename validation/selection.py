"""Feature selection where the true columns are known, beside BorutaPy if it is installed."""

import importlib.util
import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn import datasets, ensemble

from benchmarks.measure import print_header, print_row
from oobforest import OOBSelector, RandomForestClassifier, RandomForestRegressor

N_ROWS = 400
SLOPES = np.array([1, 0.8, 0.6, 0.45, 0.35, 0.25])


def useless(rng, n_rows=N_ROWS):
    """30 columns: identifiers, text, rare flags, gaps, a correlated block and plain noise."""
    shared = rng.normal(size=n_rows)
    columns = {
        "record": rng.permutation(n_rows),
        "code": [f"c{row}" for row in rng.permutation(n_rows)],
        "town": [f"t{level}" for level in rng.integers(0, 40, n_rows)],
        "colour": rng.choice(list("rgb"), n_rows),
        "rare": rng.random(n_rows) < 0.02,
        "flag": rng.random(n_rows) < 0.5,
        "gaps": np.where(rng.random(n_rows) < 0.3, np.nan, rng.lognormal(size=n_rows)),
    }
    columns |= {f"block{j}": 0.9 * shared + 0.44 * rng.normal(size=n_rows) for j in range(8)}
    return pd.DataFrame(columns | {f"noise{j}": rng.normal(size=n_rows) for j in range(15)})


def beside(true, others):
    return pd.concat([pd.DataFrame(true).add_prefix("true"), others], axis=1)


def noise_alone(rng):
    return useless(rng), rng.normal(size=N_ROWS), {}


def rare_class_alone(rng):
    return useless(rng), rng.random(N_ROWS) < 0.05, {}


def linear(rng):
    true = rng.normal(size=(N_ROWS, len(SLOPES)))
    return beside(true, useless(rng)), true @ SLOPES + rng.normal(size=N_ROWS), {}


def two_classes(rng):
    X, y, _ = linear(rng)
    return X, y > 0, {}


def friedman(rng):
    x = rng.random((N_ROWS, 5))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return beside(x, useless(rng)), y + 2 * rng.normal(size=N_ROWS), {}


def interaction(rng):
    """Two of the three true columns have no effect of their own."""
    x = rng.normal(size=(N_ROWS, 3))
    return beside(x, useless(rng)), 2 * x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(size=N_ROWS) > 0, {}


def echoes(rng):
    """Each true column has a useless one that is correlated 0.7 with it."""
    X, y, _ = linear(rng)
    copies = 0.7 * X.filter(like="true") + 0.71 * rng.normal(size=(N_ROWS, len(SLOPES)))
    return X.join(copies.rename(columns=lambda name: name.replace("true", "echo"))), y, {}


def chain(rng):
    """Each of 30 columns is correlated 0.6 with the next, and every fifth is true."""
    x = lfilter([0.8], [1, -0.6], rng.normal(size=(N_ROWS, 40)), axis=1)[:, 10:]
    others = pd.DataFrame(np.delete(x, np.s_[::5], axis=1)).add_prefix("echo")
    return beside(x[:, ::5], others), x[:, ::5] @ SLOPES + rng.normal(size=N_ROWS), {}


def redundant(rng):
    """Five of the ten true columns are sums of the other five."""
    shape = {"n_informative": 5, "n_redundant": 5, "shuffle": False}
    x, y = datasets.make_classification(N_ROWS, 10, **shape, random_state=int(rng.integers(2**31)))
    return beside(x, useless(rng)), y > 0, {}


def grouped(rng):
    """Every column and the noise vary mostly between 50 groups."""
    groups = np.arange(N_ROWS) // 8
    x = rng.normal(size=(50, 21))[groups] + 0.5 * rng.normal(size=(N_ROWS, 21))
    others = pd.DataFrame(x[:, 3:]).add_prefix("noise").assign(group=groups)
    return beside(x[:, :2], others), 1.5 * x[:, 0] + x[:, 1] + x[:, 2], {"groups": groups}


def drifting(rng):
    """Every column and the noise drift slowly."""
    x = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=(1100, 21)), axis=0)[100:]
    others = pd.DataFrame(x[:, 3:]).add_prefix("noise").assign(step=np.arange(1000))
    return beside(x[:, :2], others), 1.5 * x[:, 0] + x[:, 1] + x[:, 2], {"time": np.arange(1000)}


DESIGNS = [
    noise_alone,
    rare_class_alone,
    linear,
    two_classes,
    friedman,
    interaction,
    echoes,
    chain,
    redundant,
    grouped,
    drifting,
]


def ours(X, y, given, seed):
    kind = RandomForestClassifier if y.dtype == bool else RandomForestRegressor
    return OOBSelector(kind(random_state=seed, n_jobs=1)).fit(X, y, **given).support_


def boruta(X, y, given, seed):
    """As its README has it. It takes neither text nor gaps, and knows no groups or time."""
    from boruta import BorutaPy

    kind = ensemble.RandomForestClassifier if y.dtype == bool else ensemble.RandomForestRegressor
    coded = X.apply(lambda own: own.fillna(own.median()) if own.dtype.kind in "bif" else pd.factorize(own)[0])
    selector = BorutaPy(kind(max_depth=5, n_jobs=1), n_estimators="auto", random_state=seed)
    return selector.fit(coded.to_numpy(float), y).support_


def count(select, design, n_tables):
    """Tables by true and false discoveries."""
    counts = []
    for seed in range(n_tables):
        X, y, given = design(np.random.default_rng(seed))
        kept, is_true = select(X, y, given, seed), X.columns.str.startswith("true")
        counts.append([np.sum(kept & is_true), np.sum(kept & ~is_true)])
    return np.array(counts)


def false_share(counts):
    return float(np.mean(counts[:, 1] / np.maximum(counts.sum(axis=1), 1)))


def main(n_tables=100, n_for_boruta=3):
    counts = {design: count(ours, design, n_tables) for design in DESIGNS}
    print_header(f"{n_tables} tables each, fdr=0.05", "false discovery rate", "true columns found")
    for design, own in counts.items():
        print_row(design.__name__.replace("_", " "), false_share(own), float(own[:, 0].mean()))
    if not n_for_boruta or importlib.util.find_spec("boruta") is None:
        return
    print_header(
        f"the first {n_for_boruta} tables", "true, ours", "true, BorutaPy", "false, ours", "false, BorutaPy"
    )
    for design in DESIGNS[2:]:
        both = np.array([counts[design][:n_for_boruta], count(boruta, design, n_for_boruta)])
        print_row(design.__name__.replace("_", " "), *both.sum(axis=1).T.ravel().tolist())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
