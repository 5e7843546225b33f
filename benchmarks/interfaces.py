"""Each feature through each interface, on one thread and two: python -m benchmarks.interfaces [part ...]

The parts are array, pandas, polars, shell and features.
"""

import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd
import polars as pl
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.model_selection import ParameterGrid

import oobforest
from benchmarks import peers, workloads
from benchmarks.beyond_predict import time_features
from benchmarks.measure import print_header, print_row, seconds, shell, shown

FORMS = {"array": lambda X: X, "pandas": lambda X: pd.DataFrame(X).add_prefix("x"), "polars": pl.DataFrame}
GRID = {"max_features": [3, 10], "min_samples_leaf": [1, 10]}
TRAINING_ROWS, SIZES = 10_000, (1, 100, 100_000)
PEER_FIT = """
import pickle, sys, polars as pl
from sklearn.inspection import permutation_importance
from sklearnex.ensemble import RandomForestRegressor
table = pl.read_csv(sys.argv[1])
X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
model = RandomForestRegressor(oob_score=True, n_jobs=int(sys.argv[3])).fit(X, y)
print(model.oob_score_, permutation_importance(model, X, y, n_repeats=3).importances_mean)
pickle.dump(model, open(sys.argv[2], "wb"))
"""
PEER_PREDICT = """
import pickle, sys, polars as pl
model = pickle.load(open(sys.argv[2], "rb"))
X = pl.read_csv(sys.argv[1]).drop("y").to_numpy()
pl.DataFrame({"prediction": model.predict(X)}).write_csv(sys.argv[3])
"""


def predictions(model, tests):
    return {f"predict, {len(rows):,} row(s)": seconds(lambda: model.predict(rows), 0.5) for rows in tests}


def ours(model, X, y, tests, path):
    times = {"fit": seconds(lambda: model.fit(X, y))}
    times["fit with OOB"] = seconds(lambda: model.fit(X, y).oob_score_)
    times["first save"] = seconds(lambda: model.save(path), 0)
    return times | predictions(model, tests) | {
        "intervals, 100,000 rows": seconds(lambda: model.predict_interval(tests[-1])),
        "importance": seconds(lambda: oobforest.importance(model, n_repeats=1), 0.5),
        "tuning": seconds(lambda: oobforest.OOBSearch(model, GRID).fit(X, y)),
        "later saves": seconds(lambda: model.save(path), 0.5),
        "load": seconds(lambda: oobforest.load(path), 0.5),
    }  # fmt: skip


def of_fitted_peer(model, tests, path):
    """Neither peer has intervals. The least that they could cost is a prediction."""
    times = predictions(model, tests)
    times["intervals, 100,000 rows"] = times["predict, 100,000 row(s)"]
    times["first save"] = times["later saves"] = seconds(lambda: path.write_bytes(pickle.dumps(model)), 0.5)
    return times | {"load": seconds(lambda: pickle.loads(path.read_bytes()), 0.5)}


def intelex(model, X, y, tests, path):
    """It is tuned by one out-of-bag fit for each candidate, which is quicker than cross-validation."""
    times = {"fit": seconds(lambda: model.fit(X, y))}
    judged = clone(model).set_params(oob_score=True)
    times["fit with OOB"] = seconds(lambda: judged.fit(X, y).oob_score_)
    times["importance"] = seconds(lambda: permutation_importance(model, X, y, n_repeats=1), 0)
    times["tuning"] = seconds(lambda: [judged.set_params(**one).fit(X, y) for one in ParameterGrid(GRID)], 0)
    return times | of_fitted_peer(model, tests, path)


def in_python(workload, form, threads, path):
    """For each feature, our seconds and the faster peer's."""
    make, y = FORMS[form], workload.y[:TRAINING_ROWS]
    X, tests = make(workload.X[:TRAINING_ROWS]), [make(workload.X[-size:]) for size in SIZES]
    mine = ours(peers.forest("oobforest", workload, threads), X, y, tests, path)
    first = intelex(peers.forest("intelex", workload, threads), X, y, tests, path)
    plain = peers.forest("scikit-learn", workload, 2).fit(X, y).set_params(n_jobs=threads)
    second = of_fitted_peer(plain, tests, path)
    return {name: (mine[name], min(first[name], second.get(name, first[name]))) for name in mine}


def in_a_shell(workload, threads, folder):
    """Beside scripts of polars and intelex. Ours also audits, and gives intervals."""
    limits = {"OMP_NUM_THREADS": str(threads), "POLARS_MAX_THREADS": str(threads)}
    table, csv = pl.DataFrame(workload.X).with_columns(y=workload.y), folder / "table.csv"
    mine, theirs, out = folder / "ours", folder / "theirs", folder / "out.csv"

    def race(command, script, budget):
        runs = (("-m", "oobforest", *command), ("-c", *script))
        return [seconds(lambda: shell(*run, **limits), budget) for run in runs]

    table[:TRAINING_ROWS].write_csv(csv)
    fit = ("fit", csv, "--target", "y", "--trees", 100, "--save", mine)
    times = {"fit, OOB, importance and save": race(fit, (PEER_FIT, csv, theirs, threads), 0)}
    for size in SIZES:
        table[-size:].write_csv(csv)
        times[f"load and predict, {size:,} row(s)"] = race(
            ("predict", mine, csv, "--out", out), (PEER_PREDICT, csv, theirs, out), 7
        )
    return times


def print_table(columns):
    print_header("our ms (peer ÷ ours)", *columns)
    for name in next(iter(columns.values())):
        pairs = (column[name] for column in columns.values())
        print_row(name, *(f"{shown(1000 * mine)} ({shown(peer / mine)})" for mine, peer in pairs))


def main():
    workload, asked = workloads.friedman(110_000), sys.argv[1:] or [*FORMS, "shell", "features"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if forms := [form for form in FORMS if form in asked]:
            print_table(
                {
                    f"{form}, {n}": in_python(workload, form, n, folder / "model")
                    for form in forms
                    for n in (1, 2)
                }
            )
        if "shell" in asked:
            print_table({f"command line, {n}": in_a_shell(workload, n, folder) for n in (1, 2)})
        if "features" in asked:
            time_features(folder)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
