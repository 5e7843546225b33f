"""Rows that belong to one patient, firm or other entity, and so are not independent."""

from collections.abc import Iterator

import numpy as np

from oobforest.auditing.candidates import ERRORS, Candidate, candidates
from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Finding
from oobforest.auditing.levels import Effects, codes_of
from oobforest.auditing.outcomes import Outcome
from oobforest.auditing.remedies import Remedy
from oobforest.compiled.buffers import Array
from oobforest.data.spelling import CATEGORY
from oobforest.inspection.related import ranked

_MOST_TRIED = 3
# Of a code's effect about all is jagged, and of a measurement's little. Codes that number the runs of a
# file were often given out in some order, such as patients before controls.
_JAGGED, _JAGGED_IN_RUNS = 0.4, 0.1
# Holding out one of k values moves the mean of the rest away from it, which alone gives 2/k of the drop.
_SHIFT = 4
_NOT_RECOVERED = 0.6  # of the drop, when the column is kept


def entities(context: AuditContext) -> Iterator[Finding]:
    if context.design.groups is not None:
        return
    if context.groups is not None:
        rows = context.refits.sample(context.groups)
        known, new = context.refits.as_fitted(rows), context.refits.fit(rows, context.groups).out_of_bag
        if context.drop(known, new).shows():
            yield _finding(context, None, context.groups, known, new)
        return
    for candidate in candidates(context)[:_MOST_TRIED]:
        column, codes = candidate.column, codes_of(context.column(candidate.column))
        rows = context.refits.sample(codes)
        new = context.refits.fit(rows, codes, hidden=[column]).out_of_bag
        if _is_entity(context, candidate, codes, rows, new):
            context.entities, context.entity_column = codes, column
            if context.drop(known := context.refits.as_fitted(rows), new).shows():
                yield _finding(context, column, codes, known, new)
            return


def _is_entity(context: AuditContext, candidate: Candidate, codes: Array, rows: Array, new: Outcome) -> bool:
    """Holding out the values of any useful column lowers the score, so that alone is no evidence."""
    refits, is_number = context.refits, context.kind(candidate.column) != CATEGORY
    if is_number and not _jumps(new, codes, candidate.in_runs):
        return False
    if candidate.by_layout and (candidate.in_runs or not is_number):
        return True
    known = refits.as_fitted(rows)
    drop = context.drop(known, new)
    if not drop.shows():
        return False
    # The null for a number is a measurement, whose neighbouring values stand in for one that is held out.
    if is_number and not candidate.in_runs:
        kept = context.drop(known, refits.fit(rows, codes).out_of_bag)
        if kept.share < _NOT_RECOVERED * drop.share:
            return False
    # The null for a few values is an ordinary category, which cannot flatter a model that does not see it.
    if candidate.by_layout:
        return True
    unseen = context.drop(refits.as_fitted(rows, [candidate.column]), new)
    return unseen.matters() and unseen.share > _SHIFT * drop.share / candidate.count


def _jumps(new: Outcome, codes: Array, in_runs: bool) -> bool:
    """Whether what the other columns leave unexplained jumps from each number to the next."""
    effects = Effects.of(codes_of(codes[new.rows]), ranked(new.residuals))
    errors = effects.errors.sum() / len(effects.errors) ** 0.5
    least = _JAGGED_IN_RUNS if in_runs else _JAGGED
    return bool(errors > ERRORS and effects.jagged.sum() > least * effects.total.sum())


def _finding(
    context: AuditContext, column: int | None, codes: Array, known: Outcome, new: Outcome
) -> Finding:
    name, count = None if column is None else context.names[column], codes.max() + 1
    sizes = f"{count:,} of them, with {len(codes) / count:,.0f} rows each on average"
    if column is None:
        seen, what = f"The model was fitted without the groups that were given: {sizes}", "group"
        advice = "fit with groups="
    else:
        seen, what = f"{name!r} looks like an entity whose rows are alike: {sizes}", repr(name)
        advice = "give it as the groups (--group), and not as a feature"
        if gaps := int(np.isnan(context.column(column)).sum()):
            advice += f", once its {gaps:,} empty cell(s) are filled in"
    return Finding(
        "groups",
        [] if name is None else [name],
        f"{seen}. In refits, {context.metric_name} is {context.shown(known)} for a known one, "
        f"and {context.shown(new)} for a new one. If the model will meet new ones, {advice}.",
        serious=context.drop(known, new).matters(),
        comparison=[
            context.side("by_row", f"a known {what}", known),
            context.side("new_groups", f"a new {what}", new),
        ],
        remedy=None if name is None else Remedy(group=name),
    )
