"""The real tables, from the folder named by OOBFOREST_DATA."""

import numpy as np
import pandas as pd
from sklearn import datasets

import oobforest
from benchmarks.workloads import TABLES, coded
from tests import samples

TARGETS = samples.TARGETS | {"ames": "Sale_Price", "glass": "Type", "ionosphere": "Class", "letter": "lettr"}


def table(name):
    if name == "diabetes":
        return datasets.load_diabetes(return_X_y=True, as_frame=True)
    frame = pd.read_csv(TABLES / f"{name}.csv", keep_default_na=False, na_values=["", "NA"]).dropna(
        subset=TARGETS[name]
    )
    return frame.drop(columns=[TARGETS[name], "time_hour", "speaker"], errors="ignore"), frame[TARGETS[name]]


def as_numbers(X):
    return coded(X).to_numpy(float)


def is_regression(name):
    return name in ("ames", "weather", "diabetes")


def forest_for(name, **parameters):
    return (oobforest.RandomForestRegressor if is_regression(name) else oobforest.RandomForestClassifier)(
        **parameters
    )


def split(X, y, seed, share=0.25):
    """Training and test rows, in the order X, y, X, y."""
    order = np.random.default_rng(seed).permutation(len(y))
    test, train = np.split(order, [round(share * len(y))])
    X, y = pd.DataFrame(X), np.asarray(y)
    return X.iloc[train], y[train], X.iloc[test], y[test]


def squared_loss(model, X, y):
    if hasattr(model, "classes_"):
        return np.mean(np.sum((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2, axis=1))
    return np.mean((model.predict(X) - y) ** 2)
