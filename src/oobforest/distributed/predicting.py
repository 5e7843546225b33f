"""Predicting a Dask DataFrame lazily."""

from typing import Any

import dask
import numpy as np
import pandas as pd


def _predict(frame: Any, ensemble: Any, method: str, columns: Any) -> Any:
    target = ensemble.target
    estimates = (
        ensemble.estimates(ensemble.poll(ensemble.read(frame)))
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
    ensemble = model._fitted.on_one_thread()
    columns = model.classes_ if method == "predict_proba" and ensemble.target.outputs == 1 else None
    meta = _predict(X._meta, ensemble, method, columns)
    return X.map_partitions(
        _predict, dask.delayed(ensemble, traverse=False), method, columns, meta=meta, enforce_metadata=False
    )
