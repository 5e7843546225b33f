"""Whether the self-tuning forest's out-of-bag loss allows for its choices."""

import numpy as np
import pandas as pd

from benchmarks.measure import print_header, print_row
from oobforest import AutoForestClassifier, AutoForestRegressor, RandomForestRegressor
from oobforest.metrics.intervals import error_of_mean
from tests import samples
from validation.intervals import rows

DATA_SETS, SPLITS, FRESH = 100, 40, 4000


def simulated(draw, fresh):
    def cases(seed):
        (X, y, groups), (new_X, new_y, _) = draw(seed), fresh(10**6 + seed)
        return X, y, {"groups": groups}, new_X, new_y, None

    return cases


def series_by_block(seed):
    """Unlike a year of weather, a simulated series can be run on until its true loss is known."""
    (X, y, time), (new_X, new_y, _) = samples.series(seed, 1000), samples.series(10**6 + seed, 20 * FRESH)
    return X, y, {"time": time}, new_X, new_y, None


def vowel_by_speaker(seed):
    X, y = samples.real("vowel")
    speakers = X.pop("speaker")
    new = speakers.isin(np.random.default_rng(seed).permutation(speakers.unique())[:5])
    return X[~new], y[~new], {"groups": speakers[~new]}, X[new], y[new], speakers[new]


def weather_by_block(seed):
    """A quarter of the weeks is held out, and the two days on each side of them are not used."""
    X, y, time = samples.weather()
    days = (time - time.min()).dt.days
    new = (days // 7).isin(np.random.default_rng(seed).permutation(52)[:13])
    old = ~days.isin(np.add.outer(days[new].unique(), np.arange(-2, 3)).ravel())
    return X[old], y[old], {"time": time[old]}, X[new], y[new], days[new] // 7


DESIGNS = {
    "MSE, 50 rows of noise": (simulated(*rows(50, 10, 0, False)), DATA_SETS),
    "MSE, 300 rows of noise": (simulated(*rows(300, 10, 0, False)), DATA_SETS),
    "Brier, 100 rows of noise": (simulated(*rows(100, 10, 0, True)), DATA_SETS),
    "MSE, 50 rows": (simulated(*rows(50, 10, 1, False)), DATA_SETS),
    "Brier, 50 rows": (simulated(*rows(50, 10, 1, True)), DATA_SETS),
    "MSE, 40 groups of 10": (
        simulated(samples.grouped, lambda seed: samples.grouped(seed, FRESH, 1)),
        DATA_SETS,
    ),
    "MSE, a series of 1,000 rows by block": (series_by_block, DATA_SETS),
    "Brier, vowel by speaker": (vowel_by_speaker, SPLITS),
    "MSE, weather by block": (weather_by_block, SPLITS),
}


def trial(cases, seed, model=None):
    """Out-of-bag and true loss, the mean's leave-one-out and true loss, and where the truth lies."""
    X, y, design, new_X, new_y, new_units = cases(seed)
    classify = not pd.api.types.is_float_dtype(y)
    model = model or (AutoForestClassifier if classify else AutoForestRegressor)()
    model.set_params(random_state=seed).fit(X, y, **design)
    if classify:
        classes = model.classes_[-1:] if len(model.classes_) == 2 else model.classes_
        old, new = (np.asarray(labels)[:, None] == classes for labels in (y, new_y))
        said = model.predict_proba(new_X)[:, -len(classes) :]
    else:
        old, new, said = (np.asarray(values)[:, None] for values in (y, new_y, model.predict(new_X)))
    losses, of_mean = (np.square(guess - new).sum(axis=1) for guess in (said, old.mean(axis=0)))
    truth = losses.mean()
    metric = "brier" if classify else "mse"
    low, high = model.oob_.interval(metric)
    inside = low <= truth <= high
    if new_units is not None:  # the loss on a few real speakers or weeks has an error of its own
        margin = error_of_mean(losses, np.ones(len(losses)), pd.factorize(new_units)[0]).margin(0.95)
        score = model.oob_.score(metric)
        low, high = score - np.hypot(score - low, margin), score + np.hypot(high - score, margin)
    left_out = old.var(axis=0).sum() * (len(old) / (len(old) - 1)) ** 2
    return (
        model.oob_.score(metric),
        truth,
        left_out,
        of_mean.mean(),
        low <= truth <= high,
        truth > high,
        inside,
    )


def report(name, cases, count, model=None):
    trials = np.array([trial(cases, seed, model) for seed in range(count)])
    oob, truth, left_out, of_mean, *covered = trials.T
    error = np.std(oob - truth, ddof=1) / np.sqrt(count) / truth.mean()
    ratio = f"{oob.mean() / truth.mean():.3f} ± {error:.3f}"
    control = f"{left_out.mean() / of_mean.mean():.3f}"  # shows how lucky these training sets are
    coverages = np.mean(covered, axis=1).tolist()
    print_row(name, count, ratio, control, *coverages, f"{truth.mean() / of_mean.mean():.3f}")


def main():
    columns = "out-of-bag ÷ true loss", "the same for the mean, leaving one row out", "coverage"
    print_header(
        "design",
        "data sets",
        *columns,
        "too hopeful",
        "coverage of the test loss itself",
        "true loss ÷ the mean's",
    )
    for name, design in DESIGNS.items():
        report(name, *design)
    plain = RandomForestRegressor(shrinkage="auto")
    report("plain forest with shrinkage='auto', 50 rows of noise", *DESIGNS["MSE, 50 rows of noise"], plain)
