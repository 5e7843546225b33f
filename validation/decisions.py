"""Prediction intervals and sets at 90%, and calibration."""

import numpy as np
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from benchmarks.measure import best_time, print_header, print_row
from oobforest import RandomForestClassifier, RandomForestRegressor, calibrate
from tests import samples
from validation.tables import TARGETS, as_numbers, forest_for, is_regression, split, table


def covered(model, X, y):
    if hasattr(model, "classes_"):
        return (model.predict_set(X) & (y[:, None] == model.classes_)).any(axis=1)
    low, high = model.predict_interval(X).T
    return (low <= y) & (y <= high)


def coverage():
    print_header("table", "covered", "accuracy")
    for name in sorted([*TARGETS, "diabetes"]):
        (X, y), figures = table(name), []
        for seed in range(40 if len(y) < 1000 else 5):
            X_train, y_train, *test = split(X, y, seed)
            model = forest_for(name, random_state=seed).fit(X_train, y_train)
            figures.append((covered(model, *test).mean(), model.score(*test)))
        share, accuracy = np.mean(figures, axis=0).tolist()
        print_row(name, share, None if is_regression(name) else accuracy)
    X, y = samples.real("vowel")
    speaker, y = X.pop("speaker").to_numpy(), y.to_numpy()
    models = (
        (
            RandomForestClassifier(random_state=0).fit(
                X[speaker != s], y[speaker != s], groups=speaker[speaker != s]
            ),
            speaker == s,
        )
        for s in np.unique(speaker)
    )
    print_row(
        "vowel, new speakers",
        *np.mean(
            [(covered(m, X[new], y[new]).mean(), m.score(X[new], y[new])) for m, new in models], axis=0
        ).tolist(),
    )
    fits = (
        RandomForestRegressor(random_state=seed).fit(X, y, groups=g)
        for seed in range(40)
        for X, y, g in [samples.grouped(seed, 60)]
    )
    print_row(
        "simulation, new groups",
        float(np.mean([covered(model, *samples.grouped(999, 4000, 1)[:2]) for model in fits])),
        None,
    )


def coverage_by_class():
    print_header(
        "table", "worst class, plain", "worst class, per_class", "set size, plain", "set size, per_class"
    )
    for name in ("credit", "lending_club", "penguins", "sonar"):
        (X, y), figures = table(name), []
        for seed in range(40 if len(y) < 1000 else 8):
            X_train, y_train, new_X, new_y = split(X, y, seed)
            model = forest_for(name, random_state=seed).fit(X_train, y_train)
            truth = new_y[:, None] == model.classes_
            both = (model.predict_set(new_X, per_class=per_class) for per_class in (False, True))
            figures.append([[*(sets & truth).sum(0) / truth.sum(0), sets.sum(1).mean()] for sets in both])
        means = np.mean(figures, axis=0)
        print_row(name, *means[:, :-1].min(axis=1).tolist(), *means[:, -1].tolist())


def growing_noise():
    (new_X, new_y), figures = samples.growing_noise(999, 9000), []
    for seed in range(20):
        X, y = samples.growing_noise(seed, 2000)
        model = RandomForestRegressor(random_state=seed).fit(X, y)
        hits, constant = covered(model, new_X, new_y), 2 * np.quantile(np.abs(model.oob_prediction_ - y), 0.9)
        figures.append(
            [
                *(hits[(3 * new_X[:, 0]).astype(int) == third].mean() for third in range(3)),
                np.diff(model.predict_interval(new_X)).mean() / constant,
            ]
        )
    print_header("noise grows with x", "low third", "middle third", "high third", "width ÷ constant width")
    print_row("covered", *np.mean(figures, axis=0).tolist())


def calibration_trial(X, y, seed):
    X, new_X, y, new_y = train_test_split(X, y.to_numpy(), stratify=y, random_state=seed)
    ours = best_time(lambda: calibrate(RandomForestClassifier(random_state=0, n_jobs=2).fit(X, y)), 0.3)
    theirs = best_time(
        lambda: CalibratedClassifierCV(ensemble.RandomForestClassifier(random_state=0), cv=5, n_jobs=2).fit(
            X, y
        ),
        0,
    )
    return [
        figure
        for seconds, model in (ours, theirs)
        for figure in (seconds, log_loss(new_y, model.predict_proba(new_X), labels=model.classes_))
    ]


def calibration():
    print_header("table", "our log loss", "CalibratedClassifierCV", "ratio", "speed ratio")
    tables = {name: table(name) for name in sorted(TARGETS) if not is_regression(name)}
    for name, (X, y) in tables.items():
        trials = [calibration_trial(as_numbers(X), y, seed) for seed in range(12 if len(y) < 1000 else 3)]
        our_time, ours, their_time, theirs = np.mean(trials, axis=0).tolist()
        print_row(name, ours, theirs, f"{ours / theirs:.3f}", their_time / our_time)


def main():
    coverage()
    coverage_by_class()
    growing_noise()
    calibration()
