"""Predicting a Dask DataFrame lazily."""

from typing import Any

import dask
import numpy as np
import pandas as pd

from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.fitted import Fitted


def _predict(frame: Any, ensemble: Ensemble, probabilities: bool) -> Any:
    task = ensemble.task
    estimates = ensemble.estimate(ensemble.read(frame)) if len(frame) else np.empty((0, task.channels))
    if probabilities:
        return pd.DataFrame(estimates, frame.index, task.classes[0] if task.outputs == 1 else None)
    predictions = task.predictions(estimates)
    if predictions.ndim == 1:
        return pd.Series(predictions, frame.index, name="prediction")
    return pd.DataFrame(predictions, frame.index)


def predict_partitions(fitted: Fitted, X: Any, probabilities: bool) -> Any:
    ensemble = fitted.on_threads(1).ensemble
    meta, shared = _predict(X._meta, ensemble, probabilities), dask.delayed(ensemble, traverse=False)
    return X.map_partitions(_predict, shared, probabilities, meta=meta, enforce_metadata=False)
