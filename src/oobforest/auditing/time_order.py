"""Whether the order of the rows matters, and what the future would score."""

import itertools
from collections.abc import Iterator

import numpy as np

from oobforest.auditing.context import AuditContext, Outcome, clearly_worse, pooled
from oobforest.auditing.findings import Finding
from oobforest.auditing.naming import words_in
from oobforest.compiled.buffers import Array
from oobforest.data.vectors import CATEGORY, DATE
from oobforest.sampling.blocks import fading_lag
from oobforest.tasks.base import LABELS

_ORIGINS = (0.5, 0.625, 0.75, 0.875)
_FEWEST_ROWS = 100
_TIME_WORDS = {"date", "timestamp", "datetime", "epoch"}


def _stretches(times: Array, count: int) -> Array:
    return np.searchsorted(np.quantile(times, np.arange(1, count) / count), times, "right")


def forward(context: AuditContext, times: Array) -> tuple[Outcome, Outcome] | None:
    """Refits on the past alone: their own out-of-bag outcome, and that on the period after each."""
    rows = context.sample()
    edges = np.unique([*np.quantile(times[rows], _ORIGINS, method="higher"), np.inf])
    splits = [
        (rows[times[rows] < start], rows[(times[rows] >= start) & (times[rows] < end)])
        for start, end in itertools.pairwise(edges)
    ]
    groups = context.design.groups
    pairs = [
        context.refit(past, groups if groups is not None and np.ptp(groups[past]) else None, test=future)
        for past, future in splits
        if len(past) > 2
    ]
    if not pairs:
        return None
    inside, later = zip(*pairs, strict=True)
    return pooled(list(inside), context.observed), pooled(list(later), context.observed)


def _given_time(context: AuditContext, times: Array) -> Iterator[Finding]:
    if (outcomes := forward(context, times)) is None:
        return
    later = outcomes[1]
    same_rows = context.own.among(later.rows)
    worse = len(same_rows.rows) > 0 and clearly_worse(
        later, same_rows, later.loss_error(_stretches(times, 40)), 1
    )
    advice = (
        "Expect the forward figure in the future, and refit often." if worse else "It is not clearly worse."
    )
    if context.design.times is None:
        advice += " Fit with time= to hold out periods, and not rows."
    yield Finding(
        "time",
        [],
        f"Forward refits, each trained on the past and scored on what came next, give {context.metric.name} "
        f"{context.shown(later)}, beside {context.shown(context.own)} out of bag. {advice}",
        {"out_of_bag": context.score(context.own), "forward": context.score(later)},
        worse,
    )


def _orders(context: AuditContext) -> Iterator[tuple[int | None, Array]]:
    """Columns of dates, and then the file's own order unless that is the target's."""
    dated = [
        c
        for c in context.searchable
        if context.kind(c) == DATE
        or (context.kind(c) != CATEGORY and words_in(context.names[c]) & _TIME_WORDS)
    ]
    for column in dated[:2]:
        times = context.column(column)
        if np.isnan(times).mean() < 0.2 and len(np.unique(times)) >= 10:
            yield column, np.nan_to_num(times, nan=np.nanmin(times))
    steps = np.diff(context.training.y[:, 0])
    in_classes = LABELS in context.task.offers and np.count_nonzero(steps) < 2 * context.task.channels
    if not (in_classes or context.in_runs_of_groups or np.all(steps >= 0) or np.all(steps <= 0)):
        yield None, np.arange(len(steps) + 1.0)


def _suspected_time(context: AuditContext, column: int | None, times: Array) -> Finding | None:
    stretches, groups, y = _stretches(times, 40), context.design.groups, context.training.y
    seen = (
        "The order of the rows matters"
        if column is None
        else f"The order of {context.names[column]!r} matters"
    )
    outcomes: dict[str, Outcome] = {}
    if fading_lag(context.task.series(y[np.argsort(times, stable=True)]), 1):
        rows = context.sample(_stretches(times, 400))
        by_row, blocked = (context.refit(rows, groups, kept)[0] for kept in (None, times))
        if clearly_worse(blocked, by_row, blocked.loss_error(stretches)):
            outcomes = {"by_row": by_row, "unseen_periods": blocked}
    if (pair := forward(context, times)) and (
        outcomes
        or clearly_worse(pair[1], pair[0], np.hypot(2 * pair[0].loss_error(), pair[1].loss_error(stretches)))
    ):
        outcomes = {"by_row": pair[0]} | outcomes | {"forward": pair[1]}
    if not outcomes:
        return None
    words = {
        "by_row": "by row",
        "unseen_periods": "on unseen periods",
        "forward": "forward, from the past alone",
    }
    figures = [f"{context.shown(outcome)} {words[name]}" for name, outcome in outcomes.items()]
    return Finding(
        "time",
        [] if column is None else [context.names[column]],
        f"{seen}. In refits, {context.metric.name} is {figures[0]}, but {' and '.join(figures[1:])}. "
        "If the rows are a series in time, fit with time= (--time).",
        {name: context.score(outcome) for name, outcome in outcomes.items()},
        serious=True,
    )


def time_order(context: AuditContext) -> Iterator[Finding]:
    times = context.told.times if context.design.times is None else context.design.times
    if times is not None:
        yield from _given_time(context, times)
    elif len(context.present) >= _FEWEST_ROWS:
        found = (_suspected_time(context, column, times) for column, times in _orders(context))
        yield from itertools.islice(filter(None, found), 1)
