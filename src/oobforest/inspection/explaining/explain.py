"""`explain`: why a model predicts what it does."""

from dataclasses import replace
from typing import Any

from oobforest.data.frames import is_partitioned
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.estimators.base import Model, fitted_of
from oobforest.estimators.ensembles import BaseEnsemble
from oobforest.estimators.unwrapping import Parts, take_apart
from oobforest.inspection.explaining.cells import WrittenCells, index_of_rows
from oobforest.inspection.explaining.forests import explain_juries, explain_rows
from oobforest.inspection.explaining.pipelines import trace_columns
from oobforest.inspection.explaining.result import Explanation

_PASS_X = "pass the rows to explain: explain(model, X)."


def explain(model: Any, X: Any = None) -> Explanation:
    """Exact path-dependent SHAP values: what each column adds to each row's prediction.

    Args:
        model: One of our forests or trees, fitted or loaded, or a Pipeline or a search that ends in one.
        X: The rows to explain, with every tree. Without it, each training row is explained by its jury, so
            that what a tree merely memorised earns nothing.
    """
    parts = take_apart(model)
    fitted = _fitted_forest(parts.model)
    if X is None:
        _check_juries(parts, fitted)
    elif is_partitioned(X):
        raise ValueError("explain needs rows in memory. Pass X.head(1000), or call it in X.map_partitions.")
    shown = True if getattr(parts.model, "verbose", 0) else None
    sources = trace_columns(parts.steps, fitted.ensemble.schema.n_columns)
    if X is None:
        result = explain_juries(fitted, sources=sources, shown=shown)
    else:
        table = parts.transform(X)
        rows = fitted.ensemble.read(table, type(parts.model).__name__)
        result = explain_rows(fitted, rows, table, sources=sources, shown=shown)
    if not parts.steps:
        return result
    if X is not None:
        result = replace(result, index=index_of_rows(X, len(result.values)))
    if sources is None:
        note = (
            "These are the columns that the Pipeline's steps make, which cannot each be traced to one of X's."
        )
        return replace(result, names=parts.names(), note=note)
    return result if X is None else replace(result, cells=WrittenCells(sources.schema, X))


def _fitted_forest(model: Any) -> Fitted:
    if isinstance(model, Model) and isinstance(fitted_of(model).ensemble, Forest):
        return fitted_of(model)
    raise ValueError(
        f"explain needs an oobforest forest or tree, not a {type(model).__name__}. "
        "Fit a RandomForestClassifier or a RandomForestRegressor, "
        "or see what this model's columns are worth with importance."
    )


def _check_juries(parts: Parts, fitted: Fitted) -> None:
    if not isinstance(parts.model, BaseEnsemble):
        raise ValueError(f"A single tree has no out-of-bag rows. Instead, {_PASS_X}")
    if fitted.oob is None:
        raise ValueError(f"This forest has no out-of-bag rows: {fitted.why_no_oob}. Or {_PASS_X}")
    if reason := parts.why_not_out_of_bag():
        raise ValueError(f"This Pipeline cannot be explained out of bag: {reason}. Instead, {_PASS_X}")
    if not fitted.oob.has_rows:
        raise ValueError(
            "A saved or pickled model does not hold its training rows. "
            f"Call model.oob_.attach(X, y) with the rows that it was fitted on, or {_PASS_X}"
        )
