"""Out-of-bag scores on groups and time, beside the slow way of getting them."""

import itertools

import numpy as np
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from benchmarks.measure import print_header, print_row
from oobforest import Blocks, RandomForestClassifier, RandomForestRegressor
from tests import samples


def leave_one_block_out(model, X, y, days, gap, edge, length=10):
    blocks, predictions = (days + edge) // length, np.empty(len(y))
    for block in np.unique(blocks):
        start = block * length - edge
        train = (days < start - gap) | (days >= start + length + gap)
        model.set_params(n_estimators=50).fit(
            X[train], y[train], time=None if model.sampler is None else days[train]
        )
        predictions[blocks == block] = model.predict(X[blocks == block])
    return r2_score(y, predictions)


def simulated(make, fresh, what):
    figures = []
    for seed in range(40):
        X, y, units = make(seed)
        model = RandomForestRegressor(200, random_state=seed)
        by_row = model.fit(X, y).oob_score_
        figures.append(
            (by_row, model.fit(X, y, **{what: units}).oob_score_, model.score(*fresh(1000 + seed)[:2]))
        )
    return np.mean(figures, axis=0).tolist()


def main():
    print_header("table", "by row", "out of bag", "reference", "the reference is")
    X, y = samples.real("vowel")
    speaker, model = X.pop("speaker"), RandomForestClassifier(500, random_state=0)
    reference = np.mean(cross_val_predict(model, X, y, groups=speaker, cv=LeaveOneGroupOut()) == y)
    print_row(
        "vowel, accuracy",
        model.fit(X, y).oob_score_,
        model.fit(X, y, groups=speaker).oob_score_,
        float(reference),
        "leave one speaker out",
    )
    X, y, time = samples.weather()
    days = ((time - time.min()).dt.total_seconds() / 86_400).to_numpy()
    for (features, name), gap in itertools.product([(1 / 3, "a third of the"), (1.0, "all")], (0, 2)):
        plain, blocked = (
            RandomForestRegressor(max_features=features, sampler=sampler, random_state=0)
            for sampler in (None, Blocks(10, gap))
        )
        scores = plain.fit(X, y).oob_score_, blocked.fit(X, y, time=days).oob_score_
        same, other = (
            np.mean([leave_one_block_out(model, X, y, days, gap, edge) for edge in (0, 10 / 3, 20 / 3)])
            for model in (blocked, plain)
        )
        how = f"leave one block out, at 3 edges ({other:.3f} for a forest fitted without `time`)"
        print_row(f"weather, R², 10-day blocks, {gap}-day gap, {name} features", *scores, float(same), how)
    print_row(
        "60 simulated groups, R²",
        *simulated(
            lambda seed: samples.grouped(seed, 60), lambda seed: samples.grouped(seed, 3000, 1), "groups"
        ),
        "fresh groups; 40 data sets",
    )
    print_row(
        "a simulated series, R²",
        *simulated(samples.series, lambda seed: samples.series(seed, 20_000), "time"),
        "a fresh series; 40 data sets",
    )
