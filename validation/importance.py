"""Importance where the truth is known."""

import numpy as np

from benchmarks.measure import print_header, print_row
from oobforest import RandomForestClassifier, RandomForestRegressor, importance
from tests import samples

METHODS = ("permutation", "conditional", "debiased")


def results(kind, make, n):
    """For each method, data sets by (value, low) by columns."""
    models = (kind(random_state=seed).fit(*make(seed)) for seed in range(n))
    every = [[importance(model, method=method, random_state=0) for method in METHODS] for model in models]
    return [np.array([(result.values, result.low) for result in own]) for own in zip(*every, strict=True)]


def main():
    clinic = results(RandomForestClassifier, samples.clinic, 200)
    null = results(RandomForestClassifier, samples.strobl, 300)
    numbers = results(RandomForestRegressor, lambda seed: samples.linear(200, 6, seed), 200)
    print_header("share of data sets in which the interval lies above 0", *METHODS)
    print_row("clinic: smoker", *(float(np.mean(own[:, 1, 0] > 0)) for own in clinic))
    print_row("clinic: record number", *(float(np.mean(own[:, 1, 3] > 0)) for own in clinic))
    print_row(
        "Strobl's null design: the worst of 5 columns",
        *(float(np.mean(own[:, 1] > 0, axis=0).max()) for own in null),
    )
    print_row(
        "regression: the worst of 4 useless columns",
        *(float(np.mean(own[:, 1, 2:] > 0, axis=0).max()) for own in numbers),
    )
    print_header("Strobl's null design", *METHODS)
    print_row(
        "largest mean, in standard errors",
        *(float(np.max(np.abs(own[:, 0].mean(0)) / own[:, 0].std(0) * len(own) ** 0.5)) for own in null),
    )
    print_header("correlated normals, as shares of the variance", "X1", "X2", "X3", "X4", "X5", "right order")
    variance = samples.correlated_normals(0, 10**6)[1].var()
    for method, own in zip(
        METHODS[:2], results(RandomForestRegressor, samples.correlated_normals, 100), strict=False
    ):
        values = own[:, 0] / variance
        right = (values[:, 2] > values[:, 3:].max(axis=1)) & (
            values[:, 3:].min(axis=1) > values[:, :2].max(axis=1)
        )
        print_row(method, *values.mean(axis=0).tolist(), f"{right.sum()} of {len(right)}")
