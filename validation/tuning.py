"""OOBSearch beside scikit-learn's 5-fold GridSearchCV, on 16 points and the same two cores."""

import numpy as np
from sklearn import ensemble
from sklearn.model_selection import GridSearchCV

from benchmarks.measure import best_time, print_header, print_row
from oobforest import OOBSearch, RandomForestClassifier
from validation.tables import as_numbers, forest_for, is_regression, split, squared_loss, table

GRID = {"max_depth": [4, 8, 16, None], "min_samples_leaf": [1, 3, 10, 30]}


def compare(name):
    X, y = table(name)
    X, y, *test = split(as_numbers(X), y, 0)
    kind, scoring = (
        (ensemble.RandomForestRegressor, "neg_mean_squared_error")
        if is_regression(name)
        else (ensemble.RandomForestClassifier, "neg_brier_score")
    )
    forest_for(name, n_estimators=2).fit(X, y)
    our_time, ours = best_time(
        lambda: OOBSearch(forest_for(name, random_state=0, n_jobs=2), GRID).fit(X, y), 2
    )
    their_time, theirs = best_time(
        lambda: GridSearchCV(kind(random_state=0), GRID, scoring=scoring, n_jobs=2).fit(X, y), 0
    )
    print_row(
        name,
        our_time,
        their_time,
        their_time / our_time,
        f"{squared_loss(ours, *test) / squared_loss(theirs, *test):.3f}",
    )


def main():
    print_header("table", "ours (s)", "GridSearchCV (s)", "speed ratio", "test loss ÷ theirs")
    for name in ("sonar", "diabetes", "credit", "lending_club", "weather", "letter"):
        compare(name)
    scores = []
    for seed in range(200):
        X, y = np.random.default_rng(seed).normal(size=(100, 10)), np.arange(100) % 2
        search = OOBSearch(RandomForestClassifier(50, random_state=seed), GRID, metric="accuracy").fit(X, y)
        scores.append((search.best_score_, search.honest_score_))
    print_header("on noise", "best_score_", "honest_score_")
    print_row("accuracy, mean of 200 data sets", *np.mean(scores, axis=0).tolist())
