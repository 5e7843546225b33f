"""Columns that give the target away."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from oobforest.auditing.context import MOST_SEARCHED, AuditContext
from oobforest.auditing.findings import Finding
from oobforest.auditing.levels import codes_of
from oobforest.auditing.remedies import Remedy
from oobforest.auditing.series import movement
from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.data.spelling import DATE
from oobforest.inspection.related import ranked
from oobforest.primitives.random import generator
from oobforest.tasks.base import LABELS

_FEWEST_ROWS = 20
_MOST_COLUMNS = 100  # of a wider table, the most important are tried
# The share of the target's variation that a column may leave, and still be its copy. A strong predictor
# leaves more. A second label may differ in a few rows of a hundred, as records do.
_EXACT, _RELABELLED = 0.015, 0.15
_ONE_CLASS, _BY_CHANCE = 0.99, 1e-6
_WHOLE_CLASS = 0.9
_VARIED, _OF_OTHER_ROWS = 50, 0.5  # distinct targets, and the share of a lag's values that are among them
_GIVES_AWAY, _MOST_NAMED = "all but gives the target away", 4
_RENAMES = "gives the target away, under other labels"
_AMOUNTS = 10  # a column with more values than this may hold 0 for "does not apply"


def leaking_columns(context: AuditContext) -> Iterator[Finding]:
    if len(context.features) < 2 or len(context.present) < _FEWEST_ROWS:
        return
    reasons = _suspects(context)
    others = [column for column in context.features if column not in reasons]
    if not reasons or not others:
        return
    kept, without = context.refits.as_fitted(), context.refits.as_fitted(hidden=list(reasons))
    drop, is_marked = context.drop(kept, without), set(reasons.values()) != {_GIVES_AWAY}
    is_renamed = _RENAMES in reasons.values()  # serious even if another column leaks as much
    if not (is_marked or drop.shows()):  # the other columns know as much, so the target is simply easy
        return
    alone, names = context.refits.as_fitted(hidden=others), [context.names[column] for column in reasons]
    if not (is_marked or drop.matters() or alone.unexplained < _EXACT / 5):
        return
    seen = "; ".join(
        f"{context.names[column]!r} {reason}" for column, reason in list(reasons.items())[:_MOST_NAMED]
    )
    if len(names) > _MOST_NAMED:
        seen += f"; and {len(names) - _MOST_NAMED} more"
    it = "it" if len(names) == 1 else "them"
    yield Finding(
        "leak",
        names,
        f"{seen}. In refits, {context.metric_name} is {context.shown(kept)} with {it}, "
        f"{context.shown(alone)} from {it} alone, and {context.shown(without)} without. "
        "Drop any column that is known only after the outcome, or is made from it.",
        {"alone": context.score(alone)},
        drop.matters() or is_renamed,
        [
            context.side("with", f"with {listing(names)}", kept),
            context.side("without", f"without {it}", without),
        ],
        Remedy(drop=names),
    )


def _suspects(context: AuditContext) -> dict[int, str]:
    """Each with the evidence against it. No model is fitted."""
    # Shuffled, so that rows with equal values are not left in the order of the file.
    rows = generator().permutation(context.refits.sample())
    task, y = context.task, context.training.y[rows]
    target, reasons, left = ranked(task.series(y)), {}, {}
    # Even an exact copy steps from each value of the target to the next, which counts in a small table.
    floor = np.mean(np.diff(np.sort(target, axis=0), axis=0) ** 2)
    strata = task.strata(y) if LABELS in task.offers else None
    for column in _columns(context):
        values = context.column(column)[rows]
        steps = _steps_along(context, values, rows, target)
        left[column] = np.mean(steps**2) / 2 if len(steps) >= _FEWEST_ROWS / 2 else 1.0
        if strata is not None and (marker := _one_class_only(values, strata)):
            reasons[column] = f"{marker[0]} only where the target is {task.stratum_names[marker[1]]!r}"
        elif context.kind(column) != DATE and _is_copy(context, values, y, steps, left[column] - floor):
            reasons[column] = _RENAMES if strata is not None and _renames(values, strata) else _GIVES_AWAY
    # A column made from a leak would stand in for it when it is dropped.
    least = min((left[column] for column in reasons), default=1.0)
    if least < _RELABELLED and not {_GIVES_AWAY, _RENAMES}.issuperset(reasons.values()):
        reasons = {column: _GIVES_AWAY for column in left if left[column] < _RELABELLED} | reasons
    return reasons


def _columns(context: AuditContext) -> list[int]:
    columns = context.features
    if len(columns) > _MOST_COLUMNS and not context.steps and hasattr(context.model, "feature_importances_"):
        credit = dict(zip(context.oob.ensemble.names, context.model.feature_importances_, strict=True))
        columns = sorted(sorted(columns, key=lambda c: -credit.get(context.names[c], 0))[:_MOST_COLUMNS])
    explained = {*context.identifiers, context.entity_column, context.time_column}
    return [column for column in columns[:MOST_SEARCHED] if column not in explained]


def _one_class_only(values: Array, strata: Array) -> tuple[str, int] | None:
    """What marks the rows of one class only, and that class.

    The null is that a cell is filled without regard to the class.
    """
    gaps, sizes = np.isnan(values), np.bincount(strata)
    marks = [("is filled", ~gaps, 0.0), ("is empty", gaps, 0.0)] if gaps.any() else []
    if (values == 0).any() and len(np.unique(values)) > _AMOUNTS:
        # A rare word may well be seen in one class only, so this must be in nearly all of that class.
        marks.append(("differs from 0", ~gaps & (values != 0), _WHOLE_CLASS))
    for what, marked, least in marks:
        counts = np.bincount(strata[marked], minlength=len(sizes))
        best = counts.argmax()
        if (
            counts[best] >= max(_ONE_CLASS * counts.sum(), least * sizes[best], 1)
            and bdtrc(counts[best] - 1, counts.sum(), sizes[best] / len(values)) < _BY_CHANCE
        ):
            return what, int(best)
    return None


def _renames(values: Array, strata: Array) -> bool:
    """Whether each class has one value of its own, in enough rows that this is no chance."""
    codes, sizes = codes_of(values), np.bincount(strata)
    n_pairs = len(np.unique(codes * len(sizes) + strata))
    return n_pairs == codes.max() + 1 == np.count_nonzero(sizes) and len(strata) - sizes.max() >= _FEWEST_ROWS


def _steps_along(context: AuditContext, values: Array, rows: Array, target: Array) -> Array:
    """How the target changes between rows that are neighbours in a column.

    Half of the mean square is the share of the target's variance that the column leaves unexplained.
    """
    order = np.argsort(values)
    steps = np.diff(target[order], axis=0)
    # The rows of one entity are alike in any case.
    return steps if context.entities is None else steps[np.diff(context.entities[rows[order]]) != 0]


def _is_copy(context: AuditContext, values: Array, y: Array, steps: Array, left: float) -> bool:
    if left > _RELABELLED or (left > _EXACT and len(np.unique(values)) > context.task.channels + 1):
        return False
    return not (_holds_other_targets(values, y[:, 0]) or _known_before(context, steps))


def _holds_other_targets(values: Array, y: Array) -> bool:
    """A lag holds the target's own values, but those of other rows. That shows even in a shuffled file."""
    is_varied = len(np.unique(y)) > _VARIED
    return is_varied and bool(np.isin(values, y).mean() - np.mean(values == y) > _OF_OTHER_ROWS)


def _known_before(context: AuditContext, steps: Array) -> bool:
    """In a series the null is the previous target: a column that tells little more gives nothing away."""
    times = context.times if context.time_column is None else context.column(context.time_column)
    if times is None:
        times = np.arange(context.table.n_rows)
        if not movement(context, times).is_series:
            return False
    rows = context.present
    entities = np.zeros(len(times)) if context.entities is None else context.entities
    rows = rows[np.lexsort([times[rows], entities[rows]])]
    target = ranked(context.task.series(context.training.y[rows]))
    moves = np.diff(target, axis=0)[np.diff(entities[rows]) == 0]
    if not len(moves):
        return False
    # Roots keep the jumps between the entities of an unnoticed panel from ruling the mean.
    exact, by_column, by_time = (
        np.sqrt(np.abs(own)).mean() for own in (np.diff(np.sort(target, axis=0), axis=0), steps, moves)
    )
    return bool(by_column - exact >= (by_time - exact) / 2 - 1e-9)
