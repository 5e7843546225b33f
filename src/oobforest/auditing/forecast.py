"""What the future would score: refits on the past alone, beside simpler forecasts."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oobforest.auditing.context import AuditContext
from oobforest.auditing.levels import codes_of
from oobforest.auditing.outcomes import Outcome
from oobforest.auditing.refits import Refit
from oobforest.compiled.buffers import Array
from oobforest.metrics.base import Observed
from oobforest.tasks.base import LABELS, NUMBERS

LEVEL = 0.9  # of the prediction intervals whose coverage is measured
_ORIGINS = (0.5, 0.625, 0.75, 0.875)  # the shares of the rows that the refits are trained on
_FEWEST_ROWS = 3  # to train on
_ROWS_FOR_INTERVALS = 20


@dataclass
class Forecast:
    """
    Attributes:
        folds: Each refit's outcome on the period after its rows.
        later: Those together.
        last_value: The outcome of repeating the latest known target, where that is a prediction.
        trained_on: The mean number of rows in a refit.
        outside: The share of later targets beyond the range of those that their refit was trained on.
        refits: One for each fold, if they predict numbers.
    """

    folds: list[Outcome]
    later: Outcome
    last_value: Outcome | None
    trained_on: int
    outside: float | None
    refits: list[Refit]

    @cached_property
    def coverage(self) -> float | None:
        """The share of later targets inside their prediction intervals."""
        return _share(list(map(_within_intervals, self.refits, self.folds)))


def forecast(context: AuditContext, times: Array) -> Forecast | None:
    """None if there is no past to train on."""
    rows, everything = context.refits.sample(), context.observed
    edges = np.unique([*np.quantile(times[rows], _ORIGINS, method="higher"), np.inf])
    folds, sizes, outside, refits = [], [], [], []
    for start, end in itertools.pairwise(edges):
        past, future = rows[times[rows] < start], rows[(times[rows] >= start) & (times[rows] < end)]
        if len(past) < _FEWEST_ROWS:
            continue
        refit = context.refits.fit(past, context.design.groups, context.design.times)
        fold = refit.on(future)
        known = context.present[times[context.present] < start]
        fold.baseline = _level_at_start(everything.take(known), times[known], fold)
        folds.append(fold)
        sizes.append(len(past))
        if NUMBERS in context.task.offers:
            actual, seen = fold.observed.y[:, 0], everything.y[known, 0]
            outside.append((actual < seen.min()) | (actual > seen.max()))
            refits.append(refit)
    if not folds:
        return None
    later = Outcome.pooled(everything, folds)
    repeated = None
    if context.task.offers & {NUMBERS, LABELS}:
        repeated = later.saying(_last_values(context, times, later))
    return Forecast(folds, later, repeated, round(np.mean(sizes)), _share(outside), refits)


def _share(flags: list[Array]) -> float | None:
    return float(np.concatenate(flags).mean()) if sum(map(len, flags)) else None


def _within_intervals(refit: Refit, fold: Outcome) -> Array:
    if refit.model.oob_.covered.sum() < _ROWS_FOR_INTERVALS:
        return np.empty(0, bool)
    low, high = refit.model.predict_interval(refit.features(fold.rows), LEVEL).T
    return (low <= fold.observed.y[:, 0]) & (fold.observed.y[:, 0] <= high)


def _level_at_start(known: Observed, times: Array, fold: Outcome) -> Array:
    """The best constant that was known when a fold began: the mean of its last 1, 2, 4... times, or of all.

    Measured against the mean of the whole past, or of all folds, a model would earn credit for a trend.
    """
    age = np.unique(-times, return_inverse=True)[1]
    windows = [age < 2**power for power in range(int(age.max()).bit_length() + 1)]
    levels = [known.task.baseline(known.y[own], known.weights[own]) for own in windows]
    return min(map(fold.saying, levels), key=lambda guess: guess.loss).estimates


def _last_values(context: AuditContext, times: Array, later: Outcome) -> Array:
    """For each row, its entity's mean target at the latest earlier time. A new entity gets the baseline."""
    rows, moments = context.present, codes_of(times)
    entities = (
        np.zeros(len(times), np.int64) if context.entities is None else context.entities.astype(np.int64)
    )
    cells = entities * (moments.max() + 1) + moments
    order = rows[np.argsort(cells[rows], stable=True)]
    known, starts = np.unique(cells[order], return_index=True)
    previous = np.searchsorted(known, cells[later.rows]) - 1
    has_past = (previous >= 0) & (entities[order[starts[previous]]] == entities[later.rows])
    ends, said = np.append(starts[1:], len(order)), np.array(later.baseline)
    # Only the cells that are asked for are averaged, since a table may have many rows and many classes.
    wanted, places = np.unique(previous[has_past], return_inverse=True)
    if len(wanted):
        members = order[np.isin(np.repeat(np.arange(len(known)), ends - starts), wanted)]
        firsts = np.append(0, np.cumsum((ends - starts)[wanted])[:-1])
        weights = context.observed.weights[members, None]
        sums = np.add.reduceat(weights * context.task.ideal(context.training.y[members]), firsts)
        said[has_past] = (sums / np.add.reduceat(weights, firsts))[places]
    return said
