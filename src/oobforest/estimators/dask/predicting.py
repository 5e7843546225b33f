"""Predicting a Dask DataFrame lazily."""

from typing import Any

import dask
import numpy as np
import pandas as pd


def _predict(frame: Any, committee: Any, method: str, columns: Any) -> Any:
    target = committee.target
    estimates = (
        committee.estimates(committee.poll(committee.read(frame)))
        if len(frame)
        else np.empty((0, target.channels))
    )
    answers = target.predictions(estimates) if method == "predict" else estimates
    return (
        pd.Series(answers, frame.index, name="prediction")
        if answers.ndim == 1
        else pd.DataFrame(answers, frame.index, columns)
    )


def predict_partitions(model: Any, X: Any, method: str) -> Any:
    committee = model._fitted.on_one_thread()
    columns = model.classes_ if method == "predict_proba" and committee.target.outputs == 1 else None
    meta = _predict(X._meta, committee, method, columns)
    return X.map_partitions(
        _predict, dask.delayed(committee, traverse=False), method, columns, meta=meta, enforce_metadata=False
    )
