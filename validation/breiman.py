"""Breiman's 2001 test errors in %: 100 trees, with 1 or ⌊log₂p + 1⌋ features by out-of-bag error."""

import numpy as np

from benchmarks.measure import print_header, print_row
from oobforest import RandomForestClassifier
from validation.tables import split, table

PUBLISHED = {"glass": 20.6, "sonar": 15.9, "ionosphere": 7.1, "letter": 3.5}


def error(X, y, new_X, new_y, seed):
    models = [
        RandomForestClassifier(max_features=k, random_state=seed).fit(X, y)
        for k in (1, int(np.log2(X.shape[1]) + 1))
    ]
    return 100 * (1 - max(models, key=lambda model: model.oob_score_).score(new_X, new_y))


def main():
    print_header("table", "published", "ours")
    for name, published in PUBLISHED.items():
        X, y = table(name)
        splits = (
            [(X[:15_000], y[:15_000], X[15_000:], y[15_000:])]
            if name == "letter"
            else (split(X, y, seed, 0.1) for seed in range(100))
        )
        print_row(name, published, float(np.mean([error(*own, seed) for seed, own in enumerate(splits)])))
