"""How much worse the score gets when a set of columns takes its values from other rows."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.frames import with_donated
from oobforest.data.limits import check_memory
from oobforest.data.ranks import Ranks
from oobforest.ensemble.forest import Forest
from oobforest.inspection.donors import Donors
from oobforest.inspection.evaluation import Evaluation
from oobforest.metrics.base import Metric
from oobforest.metrics.intervals import deal, number_units
from oobforest.runtime.threads import count_threads
from oobforest.trees.traversal.permute import Changes, vote_changes
from oobforest.trees.traversal.votes import Votes

Result = TypeVar("Result")
_CELLS_AT_ONCE = 2**24
# Another jackknife fold is free for a mean of losses, but costs any other metric a pass over the rows.
FOLDS_OF_LOSSES, _FOLDS_OF_SCORES = 200, 12


def _rounds(sets: list[list[int]], most: int) -> list[list[int]]:
    """The sets' numbers, in rounds within which no two share a column."""
    rounds: list[list[int]] = [[]]
    taken: set[int] = set()
    for number, columns in enumerate(sets):
        if len(rounds[-1]) == most or not taken.isdisjoint(columns):
            rounds.append([])
            taken.clear()
        rounds[-1].append(number)
        taken.update(columns)
    return rounds


def perturb(
    evaluation: Evaluation,
    sets: list[list[int]],
    numbers: list[int],
    donors: Donors,
    reduce: Callable[[Array, Array, Array], Result],
) -> Iterator[Result]:
    """Reduce, part by part, the rows that change, the sets that change them, and their new estimates."""
    ensemble, rows, votes = evaluation.ensemble, evaluation.table.rows, evaluation.votes
    if isinstance(ensemble, Forest) and isinstance(rows, Ranks):

        def finish(changes: Changes) -> Result:
            sums = ensemble.task.tidy_sums(votes.sums.take(changes.rows, axis=0) + changes.sums)
            after = Votes(sums=sums, sizes=votes.sizes[changes.rows])
            return reduce(changes.rows, changes.sets, ensemble.estimates(after))

        chosen, threads = [sets[number] for number in numbers], count_threads(ensemble.n_jobs)
        yield from vote_changes(
            ensemble.trees,
            rows,
            evaluation.mask,
            chosen,
            functools.partial(donors, numbers),
            threads,
            finish,
        )
        return
    judged = np.flatnonzero(votes.sizes)
    for place, number in enumerate(numbers):
        if isinstance(ensemble, Forest) and ensemble.split_columns.isdisjoint(sets[number]):
            continue
        changed = with_donated(rows, sets[number], donors([number], range(len(votes.sizes)))[0])
        yield reduce(
            judged,
            np.full(len(judged), place),
            ensemble.estimates(ensemble.poll(changed, evaluation.mask))[judged],
        )


def loss_rises(
    evaluation: Evaluation, metric: Metric, sets: list[list[int]], donors: Donors, folds: Array, n_folds: int
) -> Array:
    """Folds by sets: the rise in the weighted sum of the rows' losses."""
    observed, rises = evaluation.observed, np.zeros((n_folds, len(sets)))
    before = metric.losses(observed, np.nan_to_num(evaluation.ensemble.estimates(evaluation.votes)))

    def reduce(rows: Array, places: Array, estimates: Array) -> tuple[Array, Array, Array]:
        return (
            folds[rows],
            places,
            observed.weights[rows] * (metric.losses(observed, estimates, rows) - before[rows]),
        )

    for numbers in _rounds(sets, len(sets)):
        for their_folds, places, amounts in perturb(evaluation, sets, numbers, donors, reduce):
            np.add.at(rises.ravel(), their_folds * len(sets) + np.take(numbers, places), amounts)
    return rises


def drops_from_rises(metric: Metric, rises: Array, losses: Array, weights: Array) -> Array:
    """The drop in score for each set: first on all rows, then with each fold left out in turn."""
    kept = weights.sum() - np.append(0, weights)  # 0 if one fold holds all the weight

    def each_way(sums: Array) -> Array:
        totals = np.vstack([sums.sum(axis=0), sums.sum(axis=0) - sums])
        return totals / np.where(kept > 0, kept, np.nan)[:, None]

    before = np.maximum(each_way(losses[:, None]), 0)
    return metric.sign * (
        metric.from_loss(before) - metric.from_loss(np.maximum(before + each_way(rises), 0))
    )


def _deal_folds(evaluation: Evaluation, most: int) -> Array:
    scored, folds = np.flatnonzero(evaluation.observed.weights), np.zeros(len(evaluation.observed.y), np.intp)
    units = None if evaluation.units is None else evaluation.units[scored]
    folds[scored] = deal(number_units(units, len(scored)), most)
    return folds


def _fold_sums(
    evaluation: Evaluation,
    metric: Metric,
    sets: list[list[int]],
    repeats: list[Callable[[], Donors]],
    folds: Array,
    n_folds: int,
) -> tuple[Array, Array, Array]:
    """The arguments of `drops_from_rises`, averaged over the repeats."""
    observed, before = evaluation.observed, np.nan_to_num(evaluation.ensemble.estimates(evaluation.votes))
    rises = sum(loss_rises(evaluation, metric, sets, donors(), folds, n_folds) for donors in repeats)
    losses = np.bincount(folds, observed.weights * metric.losses(observed, before), n_folds)
    return np.asarray(rises) / len(repeats), losses, np.bincount(folds, observed.weights, n_folds)


def drops_by_class(
    evaluation: Evaluation, metric: Metric, sets: list[list[int]], repeats: list[Callable[[], Donors]]
) -> tuple[Array, dict[Any, Array]]:
    """As `score_drops`, and from the same shuffles the drops among the rows of each class that has any."""
    task, folds = evaluation.observed.task, _deal_folds(evaluation, FOLDS_OF_LOSSES)
    labels, n_folds = task.stratum_names, int(folds.max()) + 1
    check_memory(24 * n_folds * len(labels) * len(sets), "Importance by class", "Name fewer features.")
    cells = task.strata(evaluation.observed.y) * n_folds + folds
    rises, losses, weights = (
        sums.reshape(len(labels), n_folds, *sums.shape[1:])
        for sums in _fold_sums(evaluation, metric, sets, repeats, cells, len(labels) * n_folds)
    )
    by_class = {
        label: drops_from_rises(metric, rises[k, used], losses[k, used], weights[k, used])
        for k, (label, used) in enumerate(zip(labels, weights > 0, strict=True))
        if used.any()
    }
    return drops_from_rises(metric, rises.sum(axis=0), losses.sum(axis=0), weights.sum(axis=0)), by_class


def score_drops(
    evaluation: Evaluation, metric: Metric, sets: list[list[int]], repeats: list[Callable[[], Donors]]
) -> Array:
    """As `drops_from_rises`, averaged over the repeats, for any metric."""
    observed, scored = evaluation.observed, np.flatnonzero(evaluation.observed.weights)
    folds = _deal_folds(evaluation, FOLDS_OF_LOSSES if metric.loss else _FOLDS_OF_SCORES)
    n_folds = int(folds.max()) + 1
    if metric.loss is not None:
        return drops_from_rises(metric, *_fold_sums(evaluation, metric, sets, repeats, folds, n_folds))
    before = np.nan_to_num(evaluation.ensemble.estimates(evaluation.votes))
    parts = [
        (rows, observed.take(rows))
        for rows in (scored, *(scored[folds[scored] != fold] for fold in range(n_folds)))
    ]

    def scores(estimates: Array) -> Any:
        return np.array([metric(part, estimates[rows]) if len(rows) else np.nan for rows, part in parts])

    drops, plain = np.zeros((n_folds + 1, len(sets))), scores(before)
    for donors in (make() for make in repeats):
        for numbers in _rounds(sets, max(1, _CELLS_AT_ONCE // before.size)):
            after = np.tile(before, (len(numbers), 1, 1))
            for rows, places, estimates in perturb(
                evaluation, sets, numbers, donors, lambda *changes: changes
            ):
                after[places, rows] = estimates
            drops[:, numbers] += np.transpose([plain - scores(estimates) for estimates in after])
    return metric.sign * drops / len(repeats)
