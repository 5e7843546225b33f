"""`importance`: what each column is worth."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing, suggestion
from oobforest.ensemble.forest import Forest
from oobforest.estimators.base import fitted_of
from oobforest.estimators.ensembles import BaseEnsemble
from oobforest.estimators.parameters import choose_seed, is_whole
from oobforest.estimators.tree_model import TreeModel
from oobforest.estimators.unwrapping import Parts, take_apart
from oobforest.inspection import donors
from oobforest.inspection.column_sets import add_up, read_sets, set_name
from oobforest.inspection.conditional import conditional_loss
from oobforest.inspection.evaluation import Evaluation, out_of_bag_evaluation
from oobforest.inspection.held_out import held_out_evaluation
from oobforest.inspection.permutation import drops_by_class, score_drops
from oobforest.inspection.ranking import Importance
from oobforest.inspection.related import related_sets
from oobforest.metrics.intervals import deal, number_units, with_bounds
from oobforest.metrics.lookup import find_metric, metrics_of, smooth_loss
from oobforest.primitives.random import generator
from oobforest.tasks.base import Task
from oobforest.trees.importance import impurity_shares

METHODS = ("permutation", "conditional", "debiased", "impurity")
_DEBIASED_FOLDS = 10


def importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    method: str = "permutation",
    metric: Any = None,
    features: Any = None,
    by_class: bool = False,
    n_repeats: int = 3,
    random_state: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> Importance:
    """What each column is worth to a model: out of bag without data, and on held-out rows with it.

    Args:
        model: One of ours or, with `X` and `y`, any fitted scikit-learn estimator. A Pipeline is measured in
            the columns of `X` or, without it, in those that its steps put out.
        X: Held-out rows. Any that our model was fitted on are judged by their juries alone.
        y: Their target.
        method: "permutation", "conditional", "debiased" or "impurity".
        metric: For the first two methods: a name or a scorer. By default, Brier score or mean squared error.
        features: A dict from a name to columns that are perturbed together; a list of columns; or "related",
            which joins strongly related columns.
        by_class: For permutation, also measure the loss among the rows of each class, as `.by_class`.
        n_repeats: How many shuffles to average.
        random_state: Seeds the shuffles.
        sample_weight: For the rows of `X`.
        groups: For the rows of `X`, so that the intervals allow for them.
    """
    parts = take_apart(model)
    _check_request(parts, X, y, method, metric, n_repeats)
    model = parts.model if X is None else parts.whole
    if X is None and method != "impurity" and isinstance(model, BaseEnsemble):
        parts.require_blind_steps("importance", "Or pass held-out X and y.")
    evaluation = _choose_evaluation(model, X, y, sample_weight, groups, method, metric)
    ensemble = fitted_of(model).ensemble if evaluation is None else evaluation.ensemble
    columns = parts.names() if X is None else ensemble.names
    if by_class:
        _check_classes(ensemble.task, method, metric)

    @functools.cache
    def related(order: tuple[int, ...]) -> dict[str, list[int]]:
        found = (
            [] if evaluation is None else related_sets(evaluation.table, evaluation.present, np.array(order))
        )
        return {set_name([columns[column] for column in own]): own for own in found}

    every_column = tuple(range(len(columns)))
    named = read_sets(features, columns, related(every_column) if isinstance(features, str) else {})
    sets = list(named.values())
    shares = add_up(impurity_shares(ensemble.trees), sets) if isinstance(ensemble, Forest) else None
    class_drops: dict[Any, Array] = {}
    if method == "impurity" and shares is not None:
        values = shares.mean(axis=0)
        measure = getattr(parts.model, "criterion", "")
        rows = "the bags alone; intervals span 95% of the trees"
        low = np.minimum(np.quantile(shares, 0.025, axis=0), values)
        high = np.maximum(np.quantile(shares, 0.975, axis=0), values)
    else:
        assert evaluation is not None
        found = find_metric(smooth_loss(ensemble.task) if metric is None else metric, ensemble.task)
        measure, rows, seed = found.name, evaluation.words, choose_seed(random_state)
        if method == "debiased":
            values, low, high = with_bounds(add_up(_debiased(evaluation), sets))
            measure = next(iter(ensemble.task.criteria))
        elif method == "conditional":
            values, low, high = conditional_loss(evaluation, found, sets, n_repeats, generator(seed))
        elif by_class:
            drops, class_drops = drops_by_class(
                evaluation, found, sets, _shuffles(evaluation, sets, n_repeats, seed)
            )
            values, low, high = with_bounds(drops)
        else:
            values, low, high = with_bounds(
                _permuted(model, evaluation, X is None, found, sets, n_repeats, seed)
            )
    if X is None and parts.steps:
        rows += ", in the columns that the Pipeline's steps put out. For its own, pass X and y"
    order = tuple(np.argsort(-values, stable=True).tolist()) if features is None else every_column
    pointed_out = {name: [columns[column] for column in own] for name, own in related(order).items()}
    result = Importance(
        list(named),
        values,
        low,
        high,
        method,
        measure,
        rows,
        pointed_out,
        None if shares is None else shares.mean(axis=0),
    )
    result.by_class = {label: result.among(label, *with_bounds(own)) for label, own in class_drops.items()}
    return result


def _check_request(parts: Parts, X: Any, y: Any, method: str, metric: Any, n_repeats: int) -> None:
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. {suggestion(method, METHODS)}")
    if (X is None) != (y is None):
        raise ValueError("Give both X and y for held-out importance, or neither for out-of-bag importance.")
    if not is_whole(n_repeats) or n_repeats < 1:
        raise ValueError(f"n_repeats must be a whole number from 1, not {n_repeats!r}.")
    if method in ("debiased", "impurity"):
        if not isinstance(parts.model, TreeModel):
            raise ValueError(
                f"method={method!r} needs one of our forests or trees. Use method='permutation'."
            )
        if parts.steps and X is not None:
            raise ValueError(
                f"method={method!r} measures the trees' own columns, and not the Pipeline's. "
                "Leave out X and y, or use method='permutation'."
            )
        if metric is not None:
            raise ValueError(
                f"method={method!r} measures impurity, and takes no metric. Use method='permutation'."
            )


def _check_classes(task: Task, method: str, metric: Any) -> None:
    if not task.stratum_names or task.outputs > 1:
        raise ValueError("by_class needs a classifier with one output. Leave it out.")
    if method != "permutation":
        raise ValueError(f"by_class needs method='permutation', not {method!r}.")
    if metric is not None and (found := find_metric(metric, task)).loss is None:
        others = [own.name for own in metrics_of(task) if own.loss is not None]
        raise ValueError(
            f"{found.name} cannot be measured among the rows of one class. Choose from {listing(others)}."
        )


def _choose_evaluation(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, method: str, metric: Any
) -> Evaluation | None:
    if X is not None:
        return held_out_evaluation(model, X, y, sample_weight, groups, metric)
    if sample_weight is not None or groups is not None:
        raise ValueError(
            "Out of bag, the weights and groups are those that were given to fit. Leave them out here."
        )
    oob = fitted_of(model).oob if isinstance(model, BaseEnsemble) else None
    if method == "impurity" and (oob is None or not oob.has_rows):
        return None
    if oob is None:
        reason = (
            fitted_of(model).why_no_oob
            if isinstance(model, BaseEnsemble)
            else "it is not an oobforest ensemble"
        )
        advice = ", or use method='impurity'" if isinstance(model, TreeModel) else ""
        raise ValueError(
            f"This {type(model).__name__} has no out-of-bag rows: {reason}. "
            f"Otherwise pass held-out X and y{advice}."
        )
    return out_of_bag_evaluation(oob)


def _permuted(
    model: Any,
    evaluation: Evaluation,
    own_rows: bool,
    metric: Any,
    sets: list[list[int]],
    n_repeats: int,
    seed: int,
) -> Array:
    if own_rows and metric.loss is not None and hasattr(model.oob_, "partitions"):
        from oobforest.inspection.partitioned import drops_over_partitions

        return drops_over_partitions(model.oob_, metric, sets, n_repeats, seed)
    return score_drops(evaluation, metric, sets, _shuffles(evaluation, sets, n_repeats, seed))


def _shuffles(
    evaluation: Evaluation, sets: list[list[int]], n_repeats: int, seed: int
) -> list[Callable[[], donors.Donors]]:
    random, n_rows = generator(seed), evaluation.table.n_rows
    return [lambda: donors.anyone(len(sets), n_rows, evaluation.present, random)] * n_repeats


def _debiased(evaluation: Evaluation) -> Array:
    assert isinstance(evaluation.ensemble, Forest)
    folds = deal(number_units(evaluation.units, evaluation.table.n_rows), _DEBIASED_FOLDS)
    weights = evaluation.observed.weights
    weightings = np.array([weights * (folds != fold) for fold in range(-1, folds.max() + 1)])
    return evaluation.ensemble.debiased_credit(
        evaluation.table.rows, evaluation.observed.y, evaluation.mask, weightings
    )
