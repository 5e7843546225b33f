"""Whether the order of the rows matters, and what the future would score."""

import itertools
from collections.abc import Iterator

import numpy as np

from oobforest.checks.findings import Finding
from oobforest.checks.naming import words_in
from oobforest.checks.subject import Outcome, Subject, clearly_worse, pooled
from oobforest.compiled.buffers import Array
from oobforest.data.vectors import CATEGORY, DATE
from oobforest.sampling.blocks import as_series, fading_lag

_ORIGINS = (0.5, 0.625, 0.75, 0.875)
_FEWEST_ROWS = 100
_TIME_WORDS = {"date", "timestamp", "datetime", "epoch"}


def _stretches(times: Array, count: int) -> Array:
    return np.searchsorted(np.quantile(times, np.arange(1, count) / count), times, "right")


def forward(subject: Subject, times: Array) -> tuple[Outcome, Outcome] | None:
    """Refits on the past alone: their own out-of-bag outcome, and that on the period after each."""
    rows = subject.sample()
    edges = np.unique([*np.quantile(times[rows], _ORIGINS, method="higher"), np.inf])
    splits = [
        (rows[times[rows] < start], rows[(times[rows] >= start) & (times[rows] < end)])
        for start, end in itertools.pairwise(edges)
    ]
    groups = subject.design.groups
    pairs = [
        subject.refit(past, groups if groups is not None and np.ptp(groups[past]) else None, test=future)
        for past, future in splits
        if len(past) > 2
    ]
    if not pairs:
        return None
    inside, later = zip(*pairs, strict=True)
    return pooled(list(inside), subject.truth), pooled(list(later), subject.truth)


def _given_time(subject: Subject, times: Array) -> Iterator[Finding]:
    if (outcomes := forward(subject, times)) is None:
        return
    later = outcomes[1]
    same_rows = subject.own.among(later.rows)
    worse = len(same_rows.rows) > 0 and clearly_worse(
        later, same_rows, later.loss_error(_stretches(times, 40)), 1
    )
    advice = (
        "Expect the forward figure in the future, and refit often." if worse else "It is not clearly worse."
    )
    if subject.design.times is None:
        advice += " Fit with time= to hold out periods, and not rows."
    yield Finding(
        "time",
        [],
        f"Forward refits, each trained on the past and scored on what came next, give {subject.metric.name} "
        f"{subject.shown(later)}, beside {subject.shown(subject.own)} out of bag. {advice}",
        {"out_of_bag": subject.score(subject.own), "forward": subject.score(later)},
        worse,
    )


def _orders(subject: Subject) -> Iterator[tuple[int | None, Array]]:
    """Columns of dates, and then the file's own order unless that is the target's."""
    dated = [
        c
        for c in subject.searchable
        if subject.kind(c) == DATE
        or (subject.kind(c) != CATEGORY and words_in(subject.names[c]) & _TIME_WORDS)
    ]
    for column in dated[:2]:
        times = subject.column(column)
        if np.isnan(times).mean() < 0.2 and len(np.unique(times)) >= 10:
            yield column, np.nan_to_num(times, nan=np.nanmin(times))
    steps = np.diff(subject.training.y[:, 0])
    in_classes = subject.target.classes is not None and np.count_nonzero(steps) < 2 * subject.target.channels
    if not (in_classes or subject.in_runs_of_groups or np.all(steps >= 0) or np.all(steps <= 0)):
        yield None, np.arange(len(steps) + 1.0)


def _suspected_time(subject: Subject, column: int | None, times: Array) -> Finding | None:
    stretches, groups, y = _stretches(times, 40), subject.design.groups, subject.training.y
    seen = (
        "The order of the rows matters"
        if column is None
        else f"The order of {subject.names[column]!r} matters"
    )
    outcomes: dict[str, Outcome] = {}
    if fading_lag(as_series(y[np.argsort(times, stable=True)], subject.target.classes is not None), 1):
        rows = subject.sample(_stretches(times, 400))
        by_row, blocked = (subject.refit(rows, groups, kept)[0] for kept in (None, times))
        if clearly_worse(blocked, by_row, blocked.loss_error(stretches)):
            outcomes = {"by_row": by_row, "unseen_periods": blocked}
    if (pair := forward(subject, times)) and (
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
    figures = [f"{subject.shown(outcome)} {words[name]}" for name, outcome in outcomes.items()]
    return Finding(
        "time",
        [] if column is None else [subject.names[column]],
        f"{seen}. In refits, {subject.metric.name} is {figures[0]}, but {' and '.join(figures[1:])}. "
        "If the rows are a series in time, fit with time= (--time).",
        {name: subject.score(outcome) for name, outcome in outcomes.items()},
        serious=True,
    )


def time_order(subject: Subject) -> Iterator[Finding]:
    times = subject.told.times if subject.design.times is None else subject.design.times
    if times is not None:
        yield from _given_time(subject, times)
    elif len(subject.present) >= _FEWEST_ROWS:
        found = (_suspected_time(subject, column, times) for column, times in _orders(subject))
        yield from itertools.islice(filter(None, found), 1)
