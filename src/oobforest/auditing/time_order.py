"""Whether the rows are in an order of time, and what that does to the score."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oobforest.auditing.comparison import Score
from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Finding
from oobforest.auditing.forecast import LEVEL, Forecast, forecast
from oobforest.auditing.levels import Effects, codes_of, in_runs
from oobforest.auditing.remedies import Remedy
from oobforest.auditing.series import follows_file, is_clock, movement
from oobforest.compiled.buffers import Array
from oobforest.data.spelling import CATEGORY, DATE
from oobforest.display.text import figure
from oobforest.inspection.related import ranked
from oobforest.primitives.random import generator

_FEWEST_ROWS = 100  # to look for an order that nobody mentioned
_ERRORS = 3  # nothing screens this comparison, and half of the rows are not in it
_MOST_COLUMNS = 2
_MOST_GAPS = 0.2
_FEWEST_DATES = 10
_STRETCHES, _DRIFT = 10, 0.03  # the share of the errors' variance that must lie between stretches of the file
_OUTSIDE = 0.05  # of later targets; far more than the two in n that independent rows would give
_UNDER_COVERED = 0.8


def time_order(context: AuditContext) -> Iterator[Finding]:
    if context.times is not None:
        if (ahead := forecast(context, context.times)) is not None:
            yield _given(context, ahead)
    elif len(context.present) >= _FEWEST_ROWS:
        for column, times, is_time in _orders(context):
            ahead = forecast(context, times)
            if ahead is not None and _is_worse(context, ahead):
                context.time_column = column
                yield _suspected(context, column, times, ahead) if is_time else _drifting(context, ahead)
                return


def _orders(context: AuditContext) -> Iterator[tuple[int | None, Array, bool]]:
    """Columns and the file's own order, each with its times and whether there is evidence of time."""
    rows, position = context.refits.sample(), np.arange(context.table.n_rows, dtype=float)
    columns = {c: context.column(c) for c in context.searchable if context.kind(c) != CATEGORY}
    dates = [c for c in columns if context.kind(c) == DATE and _is_filled(columns[c])]
    for column in dates[:_MOST_COLUMNS]:
        yield column, np.nan_to_num(columns[column], nan=np.nanmin(columns[column])), True
    if any(follows_file(columns[column]) for column in dates):
        return
    moments = {
        c: len(np.unique(columns[c][rows])) for c in columns if c not in dates and is_clock(columns[c][rows])
    }
    clocks = sorted(moments, key=lambda column: -moments[column])
    in_order = [column for column in clocks if follows_file(columns[column])]
    for column in [c for c in clocks if c not in in_order and moments[c] > len(rows) / 2][:_MOST_COLUMNS]:
        if movement(context, columns[column]).is_series:
            yield column, columns[column], True
    if context.entities is not None and in_runs(context.entities):
        return  # the entity accounts for the order of the file
    moving = movement(context, position)
    if moving.is_series and in_order:
        yield in_order[0], columns[in_order[0]], True
    elif moving.of_target:
        yield None, position, True
    elif not _sorted_by_target(context) and (moving.is_series or _errors_drift(context)):
        yield None, position, False


def _is_filled(dates: Array) -> bool:
    return bool(np.isnan(dates).mean() < _MOST_GAPS and len(np.unique(dates)) >= _FEWEST_DATES)


def _sorted_by_target(context: AuditContext) -> bool:
    y = context.training.y[:, 0]
    return follows_file(y) or in_runs(codes_of(y))


def _errors_drift(context: AuditContext) -> bool:
    """Whether the errors, or their slope against the estimates, differ between stretches of the file."""
    rows = np.isin(context.own.rows, context.refits.sample())
    residuals, estimates = context.own.residuals[rows, -1], context.own.estimates[rows, -1]
    table = ranked(np.column_stack([residuals, residuals * (estimates - estimates.mean())]))
    stretches = codes_of(np.arange(len(table)) * _STRETCHES // len(table))
    return len(table) >= _FEWEST_ROWS and bool(
        Effects.of(stretches, table).total.max() > _DRIFT + 20 / len(table)
    )


def _is_worse(context: AuditContext, ahead: Forecast) -> bool:
    """Forward refits have fewer rows than the model, so the null is a refit on as many, taken at random."""
    if not context.drop(context.own, ahead.later).matters(0):
        return False
    random, design = generator(), context.design
    rows = np.sort(random.permutation(context.refits.sample())[: ahead.trained_on])
    times = None if design.times is None else random.permutation(design.times)
    null = context.refits.fit(rows, design.groups, times).out_of_bag
    return context.drop(null, ahead.later).matters(_ERRORS)


def _given(context: AuditContext, ahead: Forecast) -> Finding:
    worse, fitted_with_time = _is_worse(context, ahead), context.design.times is not None
    folds = ", ".join(context.shown(fold) for fold in ahead.folds)
    sentences = [
        f"Forward refits, each trained on the past and scored on what came next, give {context.metric_name} "
        f"{context.shown(ahead.later)} (in turn, {folds}), beside {context.shown(context.own)} out of bag.",
        "Expect the forward figure in the future, and refit often." if worse else "It is not clearly worse.",
        *_warnings(context, ahead),
    ]
    if not fitted_with_time:
        sentences.append("Fit with time= to hold out periods, and not rows.")
    own = context.side(
        "out_of_bag", "unseen periods" if fitted_with_time else "rows among the others", context.own
    )
    return Finding(
        "time",
        [],
        " ".join(sentences),
        _figures(context, ahead),
        worse or _loses(context, ahead),
        [*_sides(context, ahead, "later rows"), own],
    )


def _suspected(context: AuditContext, column: int | None, times: Array, ahead: Forecast) -> Finding:
    name = None if column is None else context.names[column]
    stretches = np.searchsorted(np.quantile(times, np.linspace(0, 1, 400)), times)
    blocked = context.refits.fit(context.refits.sample(stretches), context.design.groups, times).out_of_bag
    if name is None:
        seen = "Each row is like the next, as in a series in time"
        advice = "If the file is in order of time, give each row's position as the time (--time row)."
    else:
        seen = f"The rows change along {name!r}"
        advice = f"If the model is for later rows, give {name!r} as the time (--time), and not as a feature."
    scores = (
        f"{seen}: {context.metric_name} is {context.shown(context.own)} by row, "
        f"{context.shown(blocked)} on unseen periods, and {context.shown(ahead.later)} forward, "
        "from the past alone."
    )
    later = "rows later in the file" if name is None else f"a later {name!r}"
    return Finding(
        "time",
        [] if name is None else [name],
        " ".join([scores, advice, *_warnings(context, ahead)]),
        {"unseen_periods": context.score(blocked)} | _figures(context, ahead),
        True,
        [context.side("by_row", "rows among the others", context.own), *_sides(context, ahead, later)],
        Remedy(time=name, by_position=name is None),
    )


def _drifting(context: AuditContext, ahead: Forecast) -> Finding:
    scores = {side.key: side.score for side in _sides(context, ahead, "")}
    return Finding(
        "time",
        [],
        "The file is in some order, though the target does not move like a series. If it is merely "
        f"sorted, that does no harm. If the order is that of time, expect {context.metric_name} "
        f"{context.shown(ahead.later)} on later rows, and not {context.shown(context.own)}.",
        {"by_row": context.score(context.own)} | scores,
    )


def _sides(context: AuditContext, ahead: Forecast, later: str) -> list[Score]:
    sides = [context.side("forward", later, ahead.later)]
    if ahead.last_value is not None:
        sides.append(context.side("last_value", "repeating the last known value", ahead.last_value))
    return sides


def _figures(context: AuditContext, ahead: Forecast) -> dict[str, float]:
    shares = {"outside_range": ahead.outside, "interval_coverage": ahead.coverage}
    folds = {f"fold_{number}": context.score(fold) for number, fold in enumerate(ahead.folds, 1)}
    return {name: share for name, share in shares.items() if share is not None} | folds


def _loses(context: AuditContext, ahead: Forecast) -> bool:
    if ahead.last_value is None:
        return False
    # A last class is said with certainty, which the smooth loss punishes. Hedged, it shows what it knows.
    hedged = ahead.last_value.saying((ahead.last_value.estimates + ahead.last_value.baseline) / 2)
    drop = context.drop(ahead.last_value, ahead.later)
    return replace(drop, errors=max(drop.errors, context.drop(hedged, ahead.later).errors)).matters(_ERRORS)


def _warnings(context: AuditContext, ahead: Forecast) -> Iterator[str]:
    if ahead.last_value is not None:
        simple, model = (context.side("", "", outcome) for outcome in (ahead.last_value, ahead.later))
        within = "" if context.entities is None else " of each group"
        repeating = f"Repeating the last known value{within} gives {figure(simple.score)}"
        if context.metric.sign * (simple.score - model.score) <= 0:
            yield f"{repeating}."
        elif simple.error is None:
            yield f"{repeating}, so the model loses to it."
        else:
            yield (
                f"{repeating}, so the model loses to it: it is off by {figure(model.error)} on average, "
                f"against {figure(simple.error)}. Try predicting the change since the last value."
            )
    if ahead.outside is not None and ahead.outside > _OUTSIDE + 10 / ahead.trained_on:
        reach = ", which a forest cannot reach" if context.member == "tree" else ""
        yield f"{ahead.outside:.0%} of the later targets lie outside the range of the earlier ones{reach}."
    if ahead.coverage is not None:
        only = "only " * (ahead.coverage < _UNDER_COVERED)
        yield f"{LEVEL:.0%} prediction intervals held {only}{ahead.coverage:.0%} of the later targets."
