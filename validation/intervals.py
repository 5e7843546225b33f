"""How often the 95% interval holds the fitted model's true score."""

import numpy as np

from benchmarks.measure import print_header, print_row
from oobforest import RandomForestClassifier, RandomForestRegressor
from tests import samples

DATA_SETS, TREES, FRESH = 400, 300, 4000


def rows(n, p, signal, classify):
    def draw(seed, size=n):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(size, p))
        y = signal * (X[:, 0] + X[:, 1] + X[:, 2] * X[:, 3]) + rng.normal(size=size)
        return X, y > 0 if classify else y, None

    return draw, lambda seed: draw(seed, FRESH)


DESIGNS = {
    "MSE, 100 rows": rows(100, 10, 1, False),
    "MSE, 100 rows of noise": rows(100, 10, 0, False),
    "MSE, 500 rows": rows(500, 10, 1, False),
    "error, 100 rows": rows(100, 10, 1, True),
    "error, 100 rows of noise": rows(100, 10, 0, True),
    "error, 60 rows, 200 columns": rows(60, 200, 1, True),
    "error, 500 rows": rows(500, 10, 1, True),
    "MSE, 40 groups of 10": (samples.grouped, lambda seed: samples.grouped(seed, FRESH, 1)),
}


def trial(draw, fresh, seed):
    (X, y, groups), (new_X, new_y, _) = draw(seed), fresh(10**6 + seed)
    classify = y.dtype == bool
    model = RandomForestClassifier(TREES) if classify else RandomForestRegressor(TREES, max_features=1 / 3)
    model.set_params(random_state=seed).fit(X, y, groups=groups)
    truth = np.mean((model.predict(new_X) * 1.0 - new_y) ** 2)
    losses = (model.oob_.predictions * 1.0 - y) ** 2
    losses = losses if groups is None else np.bincount(groups, losses) / np.bincount(groups)
    (low, high) = model.oob_.interval("error" if classify else "mse")
    naive = 1.96 * losses.std(ddof=1) / np.sqrt(len(losses))
    return abs(losses.mean() - truth) <= naive, low <= truth <= high, (high - low) / (2 * naive)


def main():
    print_header("design", "naive coverage", "our coverage", "width ÷ naive")
    for name, design in DESIGNS.items():
        print_row(name, *np.mean([trial(*design, seed) for seed in range(DATA_SETS)], axis=0).tolist())
