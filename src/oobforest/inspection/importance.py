"""`importance`: what each column is worth."""

import functools
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.data.schema import find_column
from oobforest.ensemble.forest import Forest
from oobforest.estimators.base import fitted_of
from oobforest.estimators.ensembles import BaseEnsemble
from oobforest.estimators.parameters import choose_seed, is_whole
from oobforest.estimators.tree_model import TreeModel
from oobforest.estimators.unwrapping import unwrap
from oobforest.inspection import donors
from oobforest.inspection.conditional import conditional_loss
from oobforest.inspection.evaluation import Evaluation, held_out_evaluation, out_of_bag_evaluation
from oobforest.inspection.permutation import score_drops
from oobforest.inspection.ranking import Importance
from oobforest.inspection.related import related_sets
from oobforest.metrics.intervals import deal, number_units, with_bounds
from oobforest.metrics.lookup import find_metric, smooth_loss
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
    n_repeats: int = 3,
    random_state: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
) -> Importance:
    """What each column is worth to a model: out of bag without data, and on held-out rows with it.

    Args:
        model: One of ours or, with `X` and `y`, any fitted scikit-learn estimator.
        X: Held-out rows. Any that our model was fitted on are judged by their juries alone.
        y: Their target.
        method: "permutation", "conditional", "debiased" or "impurity".
        metric: For the first two methods: a name or a scorer. By default, Brier score or mean squared error.
        features: A dict from a name to columns that are perturbed together; a list of columns; or "related",
            which joins strongly related columns.
        n_repeats: How many shuffles to average.
        random_state: Seeds the shuffles.
        sample_weight: For the rows of `X`.
        groups: For the rows of `X`, so that the intervals allow for them.
    """
    model = unwrap(model)
    _check_request(model, X, y, method, metric, n_repeats)
    evaluation = _choose_evaluation(model, X, y, sample_weight, groups, method, metric)
    ensemble = fitted_of(model).ensemble if evaluation is None else evaluation.ensemble
    columns = ensemble.names

    @functools.cache
    def related(order: tuple[int, ...]) -> dict[str, list[int]]:
        found = (
            [] if evaluation is None else related_sets(evaluation.table, evaluation.present, np.array(order))
        )
        return {_set_name([columns[column] for column in own]): own for own in found}

    every_column = tuple(range(len(columns)))
    named = _read_sets(features, columns, related(every_column) if isinstance(features, str) else {})
    sets = list(named.values())
    shares = _add_up(impurity_shares(ensemble.trees), sets) if isinstance(ensemble, Forest) else None
    if method == "impurity" and shares is not None:
        values = shares.mean(axis=0)
        measure = getattr(model, "criterion", "")
        rows = "the bags alone; intervals span 95% of the trees"
        low = np.minimum(np.quantile(shares, 0.025, axis=0), values)
        high = np.maximum(np.quantile(shares, 0.975, axis=0), values)
    else:
        assert evaluation is not None
        found = find_metric(smooth_loss(ensemble.task) if metric is None else metric, ensemble.task)
        measure, rows, seed = found.name, evaluation.words, choose_seed(random_state)
        if method == "debiased":
            values, low, high = with_bounds(_add_up(_debiased(evaluation), sets))
            measure = next(iter(ensemble.task.criteria))
        elif method == "conditional":
            values, low, high = conditional_loss(
                evaluation, found, sets, n_repeats, np.random.default_rng(seed)
            )
        else:
            values, low, high = with_bounds(
                _permuted(model, evaluation, X is None, found, sets, n_repeats, seed)
            )
    order = tuple(np.argsort(-values, stable=True).tolist()) if features is None else every_column
    pointed_out = {name: [columns[column] for column in own] for name, own in related(order).items()}
    return Importance(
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


def _check_request(model: Any, X: Any, y: Any, method: str, metric: Any, n_repeats: int) -> None:
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. {suggestion(method, METHODS)}")
    if (X is None) != (y is None):
        raise ValueError("Give both X and y for held-out importance, or neither for out-of-bag importance.")
    if not is_whole(n_repeats) or n_repeats < 1:
        raise ValueError(f"n_repeats must be a whole number from 1, not {n_repeats!r}.")
    if method in ("debiased", "impurity"):
        if not isinstance(model, TreeModel):
            raise ValueError(
                f"method={method!r} needs one of our forests or trees. Use method='permutation'."
            )
        if metric is not None:
            raise ValueError(
                f"method={method!r} measures impurity, and takes no metric. Use method='permutation'."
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
    random, n_rows = np.random.default_rng(seed), evaluation.table.n_rows
    if own_rows and metric.loss is not None and hasattr(model.oob_, "partitions"):
        from oobforest.inspection.partitioned import drops_over_partitions

        return drops_over_partitions(model.oob_, metric, sets, n_repeats, seed)
    return score_drops(
        evaluation,
        metric,
        sets,
        [lambda: donors.anyone(len(sets), n_rows, evaluation.present, random)] * n_repeats,
    )


def _debiased(evaluation: Evaluation) -> Array:
    assert isinstance(evaluation.ensemble, Forest)
    folds, weights = (
        deal(number_units(evaluation.units, evaluation.table.n_rows), _DEBIASED_FOLDS),
        evaluation.observed.weights,
    )
    weightings = np.array([weights * (folds != fold) for fold in range(-1, folds.max() + 1)])
    return evaluation.ensemble.debiased_credit(
        evaluation.table.rows, evaluation.observed.y, evaluation.mask, weightings
    )


def _add_up(by_column: Array, sets: list[list[int]]) -> Array:
    return np.add.reduceat(by_column[:, np.concatenate(sets)], np.cumsum([0, *map(len, sets[:-1])]), axis=1)


def _set_name(names: list[str]) -> str:
    return " + ".join(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"])


def _read_sets(features: Any, columns: list[str], related: dict[str, list[int]]) -> dict[str, list[int]]:
    if features is None or isinstance(features, str):
        if features not in (None, "related"):
            raise ValueError(f"features must be a dict, a list or 'related', not {features!r}.")
        joined = {column for own in related.values() for column in own}
        alone = {name: [column] for column, name in enumerate(columns) if column not in joined}
        return dict(sorted((alone | related).items(), key=lambda item: item[1]))

    def find(item: Any) -> int:
        return find_column(item, columns, len(columns), "features")

    if not isinstance(features, dict):
        features = {columns[find(item)]: item for item in features}
    sets = {
        name: sorted(set(map(find, [own] if isinstance(own, str) or is_whole(own) else own)))
        for name, own in features.items()
    }
    if not sets or not all(sets.values()):
        raise ValueError("features is empty, or one of its sets has no column.")
    return sets
