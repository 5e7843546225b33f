"""How often 90% intervals miss on each side, and their pinball loss beside symmetric intervals."""

import math

import numpy as np

from benchmarks.measure import print_header, print_row
from benchmarks.quantiles import TABLES, read
from oobforest import AutoForestRegressor, BaggingRegressor, RandomForestRegressor
from oobforest.ensemble.conformal import Misses
from oobforest.ensemble.quantiles.scale import Scale
from oobforest.ensemble.quantiles.symmetric import SymmetricIntervals
from oobforest.metrics.quantiles import pinball_losses
from tests import samples

ENDS = np.array([0.05, 0.95])
FEWEST_TESTS = 2000  # of a real table's rows
MODELS = {"forest": RandomForestRegressor, "bagging": BaggingRegressor, "self-tuning": AutoForestRegressor}
NOISES = {
    "normal": lambda rng, mean: mean + rng.normal(size=len(mean)),
    "log-normal": lambda rng, mean: np.exp(mean / 2 + rng.normal(size=len(mean))),
    "skewed to the left": lambda rng, mean: mean - rng.exponential(size=len(mean)),
    "heavy tails": lambda rng, mean: mean + rng.standard_t(2, len(mean)),
    "counts": lambda rng, mean: rng.negative_binomial(1, 1 / (1 + np.exp(1 + mean / 2))),
    "many zeros": lambda rng, mean: np.maximum(mean - 1 + rng.normal(size=len(mean)), 0) ** 2,
}


def symmetric(model, X):
    """The prediction plus and minus a multiple of a scale, as format version 1 has it."""
    oob = model.oob_
    predictions, y, weights = oob.judged[:, 0], oob.observed.y[:, 0], oob.observed.weights
    scale = Scale.learn(predictions, oob.spreads, y - predictions, weights)
    misses = Misses.of(np.abs(y - predictions) / scale(predictions, oob.spreads), weights, len(y))
    rule = SymmetricIntervals(misses, oob.training.centre, scale, 0 if y.min() >= 0 else -np.inf)
    return rule.intervals(oob.ensemble, oob.ensemble.read(X), 0.9)


def trial(kind, seed, X, y, groups, new_X, new_y):
    model = kind(random_state=seed).fit(X, y, groups=groups)
    return [
        [
            np.mean(new_y < ends[:, 0]),
            np.mean(new_y > ends[:, 1]),
            pinball_losses(new_y[:, None] - ends, ENDS).mean(),
        ]
        for ends in (model.predict_interval(new_X), symmetric(model, new_X))
    ]


def simulated(noise, n_rows, n_trials):
    for seed in range(n_trials):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows + 2000, 5))
        y = NOISES[noise](rng, X[:, 0] + np.sin(2 * X[:, 1]))
        yield X[:n_rows], y[:n_rows], None, X[n_rows:], y[n_rows:]


def grouped(n_groups, n_trials, shape=np.positive):
    for seed in range(n_trials):
        (X, y, groups), (new_X, new_y, _) = (
            samples.grouped(seed, n_groups),
            samples.grouped(999 + seed, 2000, 1),
        )
        yield X, shape(y), groups, new_X, shape(new_y)


def crossed(table):
    """Three folds. A small table is dealt several times, since one deal moves a tail's share by a point."""
    X, y = read(*table)
    folds = np.arange(len(y)) % 3
    for seed in range(math.ceil(FEWEST_TESTS / len(y))):
        for fold in range(3):
            new = folds == fold
            yield X[~new], y[~new], None, X[new], y[new]
        folds = np.random.default_rng(seed).permutation(folds)


def study(title, cases):
    print_header(
        title, *(f"{name}: % below, above; loss ÷ symmetric" for name in MODELS), "forest, symmetric"
    )
    ratios = []
    for name, splits in cases.items():
        splits = list(splits)
        figures = np.array(
            [[trial(kind, seed, *split) for seed, split in enumerate(splits)] for kind in MODELS.values()]
        ).mean(axis=1)
        ratios.append(figures[:, 0, 2] / figures[:, 1, 2])
        misses = [[f"{100 * below:.1f}, {100 * above:.1f}" for below, above, _ in pair] for pair in figures]
        cells = [f"{pair[0]}; {ratio:.3f}" for pair, ratio in zip(misses, ratios[-1], strict=True)]
        print_row(name, *cells, misses[0][1])
    print_row("geometric mean", *(f"{ratio:.3f}" for ratio in np.exp(np.log(ratios).mean(axis=0))), None)


def main():
    cases = {f"{noise}, 1,000 rows": simulated(noise, 1000, 6) for noise in NOISES}
    cases["log-normal, 100 rows"] = simulated("log-normal", 100, 30)
    cases |= {"20 groups of 10": grouped(20, 30), "100 groups of 10": grouped(100, 10)}
    cases["60 groups of 10, log-normal"] = grouped(60, 15, lambda y: np.exp(y / 2))
    study("simulation", cases)
    study("table", {table[1]: crossed(table) for table in TABLES})
