"""n_estimators="auto" beside 2,000 trees, by test MSE or Brier score."""

import numpy as np

from benchmarks.measure import print_header, print_row
from validation.tables import TARGETS, forest_for, split, squared_loss, table


def main():
    print_header("table", "splits", "trees", "test loss ÷ that of 2,000 trees")
    for name in sorted(TARGETS):
        (X, y), figures = table(name), []
        for seed in range(10 if len(y) < 1000 else 2):
            X_train, y_train, *test = split(X, y, seed)
            auto, endless = (
                forest_for(name, n_estimators=size, random_state=seed + (size == 2000) * 99).fit(
                    X_train, y_train
                )
                for size in ("auto", 2000)
            )
            figures.append((auto.n_estimators_, squared_loss(auto, *test), squared_loss(endless, *test)))
        trees, ours, theirs = np.mean(figures, axis=0)
        print_row(name, len(figures), round(trees), f"{ours / theirs:.3f}")
