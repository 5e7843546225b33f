"""Every other speed target: python -m benchmarks.features [part ...]"""

import signal
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from sklearn import datasets, ensemble
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import oobforest
from benchmarks import peers, workloads
from benchmarks.measure import best_time, memory_growth, print_header, print_row, seconds, shell


def importance():
    """One repeat of permutation importance."""
    print_header(
        "table",
        "fit (s)",
        "permutation (s)",
        "conditional (s)",
        "scikit-learn ÷ ours",
        "ranger ÷ ours, with the fit",
    )
    wide = workloads.shuffled(
        *datasets.make_classification(6250, 500, n_informative=20, random_state=0), True
    )
    narrow = workloads.shuffled(
        *datasets.make_classification(25_000, 20, n_informative=10, random_state=0), True
    )
    for name, workload in {
        "20,000 × 20, numbers": workloads.friedman(25_000),
        "20,000 × 20, classes": narrow,
        "5,000 × 500, classes": wide,
    }.items():
        X, y = workload.X[: workload.n_train], workload.y[: workload.n_train]
        fit, model = best_time(lambda: peers.forest("oobforest", workload, 2).fit(X, y), 2)
        alone = seconds(lambda: oobforest.importance(model, n_repeats=1))
        both = seconds(
            lambda: oobforest.importance(peers.forest("oobforest", workload, 2).fit(X, y), n_repeats=1), 2
        )
        conditional = (
            seconds(lambda: oobforest.importance(model, method="conditional")) if X.shape[1] == 20 else None
        )
        theirs = peers.forest("scikit-learn", workload, 2).fit(X, y)
        slow = seconds(lambda: permutation_importance(theirs, X, y, n_repeats=1))
        ranger = (
            peers.run_ranger(workload, 2, "permutation")["fit"] / both
            if "ranger" in peers.installed()
            else None
        )
        print_row(name, fit, alone, conditional, slow / alone, ranger)


def bagging():
    """30 members on 5,000 rows of 20 columns, with the out-of-bag score and a prediction."""
    X, y = datasets.make_classification(5000, 20, random_state=0)
    print_header("member", "n_jobs", "ours (s)", "scikit-learn (s)")
    for member in (DecisionTreeClassifier(), LogisticRegression(), KNeighborsClassifier()):
        for n_jobs in (None, 2):
            models = [
                library.BaggingClassifier(member, 30, oob_score=True, n_jobs=n_jobs)
                for library in (oobforest, ensemble)
            ]
            for model in models:  # both use joblib's processes, and neither should pay for starting them
                model.fit(X, y)
            print_row(
                type(member).__name__,
                str(n_jobs),
                *(seconds(lambda: (model.fit(X, y).oob_score_, model.predict(X)), 4) for model in models),
            )


def scaling():
    """20 trees on 16 columns."""
    print_header("rows", "fit (s)", "ns ÷ n log₂ n", "bytes per row")
    for n in (100_000, 300_000, 1_000_000):
        command = f"from benchmarks.features import _one_size; _one_size({n})"
        fit, memory = map(float, shell("-c", command).stdout.split())
        print_row(n, fit, 1e9 * fit / (n * np.log2(n)), 1e6 * memory / n)
    print_header("workload", "fit: one thread ÷ two", "predict: one thread ÷ two")
    for name in ("letter", "diamonds", "synthetic", "friedman", "fashion", "flights"):
        print_row(name, *_gains_from_two_threads(workloads.load(name)))


def _gains_from_two_threads(workload):
    """One and two take turns, so that both meet the same noise."""
    fits = [peers.like_scikit_learn("oobforest", workload, threads)[0] for threads in (1, 2)]
    rounds = [[seconds(lambda: fit(workload.n_train), 1) for fit in fits] for _ in range(3)]
    model, X = fits[1](workload.n_train), workload.X[workload.n_train :]
    turns = [[seconds(lambda: model.set_params(n_jobs=n).predict(X), 0.2) for n in (1, 2)] for _ in range(5)]
    return [float(np.divide(*np.min(times, axis=0))) for times in (rounds, turns)]


def _one_size(n):
    fit = peers.like_scikit_learn("oobforest", workloads.load("million"), 2)[0]
    fit(200)
    memory = memory_growth(lambda: fit(n))
    print(seconds(lambda: fit(n), 3), memory)


def start():
    """Fresh processes."""
    job = (
        "from {} import RandomForestClassifier as F; from sklearn.datasets import "
        "load_breast_cancer as L; X, y = L(return_X_y=True); F().fit(X, y).predict(X)"
    )
    print_header("process", "seconds")
    print_row(
        "the first fit after installing",
        seconds(lambda: shell("-c", job.format("oobforest"), NUMBA_CACHE_DIR=tempfile.mkdtemp()), 0),
    )
    rounds = [
        [
            seconds(lambda: shell("-c", job.format(library)), 0)
            for library in ("oobforest", "sklearn.ensemble")
        ]
        for _ in range(8)
    ]
    for name, elapsed in zip(
        ("import, fit and predict breast cancer", "the same with scikit-learn"),
        np.min(rounds, axis=0).tolist(),
        strict=True,
    ):
        print_row(name, elapsed)
    print_row("oobforest --help", seconds(lambda: shell("-m", "oobforest", "--help")))
    code = (
        "import numpy as n, oobforest as o; X = n.random.rand(10**6, 20); "
        "m = o.RandomForestRegressor(); print(flush=True); m.fit(X, X[:, 0])"
    )
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=restore
    ) as process:
        process.stdout.readline()
        time.sleep(4)
        print_row(
            "from Ctrl-C to exit, on 1,000,000 rows",
            seconds(lambda: (process.send_signal(signal.SIGINT), process.wait()), 0),
        )


def _partition(number):
    rng = np.random.default_rng(number)
    frame = pd.DataFrame(rng.normal(size=(50_000, 40))).add_prefix("x")
    return frame.assign(y=frame["x0"] + frame["x1"] * frame["x2"] + rng.normal(size=50_000) > 0)


def dask():
    """Two worker processes of one thread, each limited to 600 MB."""
    import dask.dataframe as dd
    from distributed import Client

    workload = workloads.load("synthetic")
    X = workload.X[: workload.n_train]
    y = workload.y[: workload.n_train]
    model = peers.forest("oobforest", workload, 2)
    print_header("fit", "seconds", "out-of-bag accuracy")
    print_row("synthetic, on two threads", seconds(lambda: model.fit(X, y), 4), model.oob_score_)
    with Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="600MB",
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=50,
    ) as client:
        print_row(
            "synthetic, on the workers", seconds(lambda: model.fit(X, y, client=client), 12), model.oob_score_
        )
        frame = dd.from_map(_partition, range(150), meta=_partition(0)[:0])
        model = oobforest.RandomForestClassifier(random_state=0)
        print_row(
            "2.4 GB in 150 partitions",
            seconds(lambda: model.fit(frame.drop(columns="y"), frame["y"], client=client), 0),
            model.oob_score_,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (importance, bagging, scaling, start, dask):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"\n## {part.__name__}: {part.__doc__}")
            part()
