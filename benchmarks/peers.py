"""Each library, asked for the same forest with any out-of-bag score. Run in a process of its own."""

import importlib
import importlib.util
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks import workloads
from benchmarks.measure import best_time, memory_growth

MODULES = {
    "oobforest": "oobforest",
    "intelex": "sklearnex.ensemble",
    "scikit-learn": "sklearn.ensemble",
    "ydf": "ydf",
    "lightgbm": "lightgbm",
    "xgboost": "xgboost",
}
BOOSTERS = ("lightgbm", "xgboost")  # in their forest modes, which have no out-of-bag score
DRAWN_SHARE = 0.632  # the share of distinct rows in a bootstrap
MOST_LEAVES = 2**17  # LightGBM's limit


def installed():
    found = [name for name, module in MODULES.items() if importlib.util.find_spec(module.split(".")[0])]
    found = [name for name in found if name not in BOOSTERS]  # by name only: their errors may differ
    has_ranger = (
        shutil.which("Rscript")
        and subprocess.run(["Rscript", "-e", "library(ranger)"], capture_output=True).returncode == 0
    )
    return found + ["ranger"] * bool(has_ranger)


def lightgbm_settings(workload, asked):
    leaves = min(workload.n_train * DRAWN_SHARE + 2, 2 ** asked.get("max_depth", 17), MOST_LEAVES)
    return {
        "boosting_type": "rf",
        "subsample": DRAWN_SHARE,
        "subsample_freq": 1,
        "feature_fraction_bynode": asked["max_features"] / workload.X.shape[1],
        "num_leaves": int(leaves),
        "max_depth": asked.get("max_depth", -1),
        "min_child_samples": asked.get("min_samples_leaf", 1),
        "min_child_weight": 0,
        "verbose": -1,
    }


def xgboost_settings(workload, asked):
    """Its smallest leaf is a sum of second derivatives, which counts rows only in regression."""
    return {
        "subsample": DRAWN_SHARE,
        "colsample_bynode": min((asked["max_features"] + 1e-3) / workload.X.shape[1], 1),  # it rounds down
        "max_depth": asked.get("max_depth", 0),
        "min_child_weight": 0 if workload.classify else asked.get("min_samples_leaf", 1),
    }


def forest(library, workload, threads, **more):
    module, task = (
        importlib.import_module(MODULES[library]),
        "Classifier" if workload.classify else "Regressor",
    )
    asked = {"n_jobs": threads, "random_state": 0} | workload.parameters | more
    asked["max_features"] = max(1, asked["max_features"])
    if library in BOOSTERS:
        name, settings = ("LGBM", lightgbm_settings) if library == "lightgbm" else ("XGBRF", xgboost_settings)
        shared = {key: asked[key] for key in ("n_estimators", "n_jobs", "random_state")}
        return getattr(module, name + task)(**shared, **settings(workload, asked))
    ours = {"categorical_features": workload.categories} if library == "oobforest" else {}
    return getattr(module, f"RandomForest{task}")(**ours | asked)


def like_scikit_learn(library, workload, threads):
    def fit(n):
        extras = {} if workload.weights is None else {"sample_weight": workload.weights[:n]}
        if library == "oobforest" and workload.groups is not None:
            extras["groups"] = workload.groups[:n]
        model = forest(library, workload, threads, oob_score=True).fit(
            workload.X[:n], workload.y[:n], **extras
        )
        assert library in BOOSTERS or np.isfinite(model.oob_score_)
        return model

    return fit, lambda model, X: model.predict(X)


def like_ydf(_, workload, threads):
    import ydf

    ydf.verbose(0)
    asked = workload.parameters

    def fit(n):
        learner = ydf.RandomForestLearner(
            label="y",
            weights=None if workload.weights is None else "w",
            task=ydf.Task.CLASSIFICATION if workload.classify else ydf.Task.REGRESSION,
            num_trees=asked["n_estimators"],
            num_candidate_attributes=asked["max_features"],
            max_depth=asked.get("max_depth", -2) + 1,  # it counts the root
            min_examples=asked.get("min_samples_leaf", 1),
            num_threads=threads,
        )
        weights = {} if workload.weights is None else {"w": workload.weights[:n]}
        return learner.train({"x": workload.X[:n], "y": workload.y[:n]} | weights)

    def predict(model, X):
        answer = model.predict_class if workload.classify else model.predict
        return answer({"x": X}, num_threads=threads).astype(float)

    return fit, predict


def run_ranger(workload, threads, importance="none"):
    asked = workload.parameters
    with tempfile.TemporaryDirectory() as folder:
        weights = np.ones(workload.n_train) if workload.weights is None else workload.weights
        np.concatenate([workload.X.T.ravel(), workload.y, weights]).tofile(Path(folder) / "in")
        arguments = [
            *workload.X.shape,
            workload.n_train,
            int(workload.classify),
            asked["n_estimators"],
            asked["max_features"],
        ]
        arguments += [asked.get("max_depth", 0), asked.get("min_samples_leaf", 1), threads]
        script = Path(__file__).with_name("ranger.R")
        subprocess.run(
            ["Rscript", script, folder, importance, *map(str, arguments)], check=True, capture_output=True
        )
        fit, predict, memory, size, *predictions = np.fromfile(Path(folder) / "out")
    return {
        "fit": fit,
        "predict": predict,
        "memory": memory,
        "size": size,
        "error": workload.error(np.array(predictions)),
    }


def run(library, workload, threads):
    if library == "ranger":
        return run_ranger(workload, threads)
    fit, predict = (like_ydf if library == "ydf" else like_scikit_learn)(library, workload, threads)
    predict(fit(200), workload.X[:10])
    timing = []
    memory = memory_growth(lambda: timing.extend(best_time(lambda: fit(workload.n_train), 0)))
    if timing[0] < 6:
        timing[1] = None
        timing = min(timing[0], (again := best_time(lambda: fit(workload.n_train), 4))[0]), again[1]
    seconds, predictions = best_time(lambda: predict(timing[1], workload.X[workload.n_train :]), 1.5)
    size = len(pickle.dumps(timing[1])) / 1e6
    return {
        "fit": timing[0],
        "predict": seconds,
        "memory": memory,
        "size": size,
        "error": workload.error(predictions),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(run(sys.argv[1], workloads.load(sys.argv[2]), int(sys.argv[3]))))
