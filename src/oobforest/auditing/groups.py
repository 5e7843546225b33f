"""Rows that are not independent of each other: copies, and the rows of one entity."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from oobforest.auditing.context import AuditContext, Outcome, clearly_worse
from oobforest.auditing.findings import Finding
from oobforest.auditing.naming import words_in
from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import hash_rows
from oobforest.data.vectors import CATEGORY, DATE
from oobforest.inspection.related import ranked
from oobforest.metrics.intervals import number_units, score_error
from oobforest.tasks.base import LABELS

_ENTITY_WORDS = """
id subject patient speaker user customer client account participant person household student school store
shop site clinic hospital device machine sensor batch session group animal firm company player author writer
"""
_ENTITIES = set(_ENTITY_WORDS.split())
_CALENDAR = {
    "year",
    "month",
    "week",
    "weekday",
    "day",
    "hour",
    "minute",
    "date",
    "time",
    "timestamp",
    "yr",
    "mo",
}
_MOST_CANDIDATES = 4


def _codes(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _in_runs(codes: Array) -> bool:
    return bool(np.count_nonzero(np.diff(codes)) < 1.5 * codes.max())


def _repeated_share(hashes: Array) -> float:
    return 1 - len(np.unique(hashes)) / len(hashes)


def duplicates(context: AuditContext) -> Iterator[Finding]:
    hashes, by_chance = context.table.hashes, 0.0
    if context.searchable:
        matrix = context.matrix[:, np.setdiff1d(context.features, list(context.identifiers))]
        if matrix.shape[1] == 0:
            return
        hashes = hash_rows(matrix)
        # A few coarse columns repeat by themselves, and will do so in new rows too.
        if _repeated_share(hashes) > 0:
            by_chance = _repeated_share(hash_rows(np.random.default_rng(0).permuted(matrix, axis=0)))
    share, units, groups = _repeated_share(hashes[context.present]), _codes(hashes), context.design.groups
    if share < 0.005 or by_chance > share / 2:
        return
    if groups is not None:
        size = units.max() + groups.max() + 2
        links = sparse.coo_array((np.ones(len(units)), (units, units.max() + 1 + groups)), (size, size))
        units = _codes(connected_components(links, directed=False)[1][units])
    if units.max() < 2 or (groups is not None and units.max() == groups.max()):
        return
    rows = context.sample(units)
    apart, together = (context.refit(rows, kept, context.design.times)[0] for kept in (groups, units))
    error = score_error(
        context.metric, together.observed, together.estimates, number_units(units[together.rows], 0)
    ).size
    error = error / (2 * context.score(together) or 1) if context.metric.name == "rmse" else error
    # The smooth loss must agree, since two fits differ a little by chance alone.
    flattery = context.metric.sign * (context.score(apart) - context.score(together))
    if flattery > error and together.loss - apart.loss > together.loss_error(units):
        yield Finding(
            "duplicates",
            [],
            f"{share:.0%} of the rows repeat another row, so a member often judges a copy of a row that "
            f"it was trained on. In a refit, {context.metric.name} is {context.shown(apart)} as it is, "
            f"and {context.shown(together)} with copies kept together. "
            "Remove the copies, or give them one group.",
            {"by_row": context.score(apart), "kept_together": context.score(together)},
            serious=True,
        )


def _goes_with_order(table: Array, codes: Array) -> bool:
    """Whether rows with neighbouring codes are alike."""
    own = _codes(codes)
    means = np.array(
        [np.bincount(own, values - values.mean()) / np.sqrt(np.bincount(own)) for values in table.T]
    )
    return bool((means[:, 1:] * means[:, :-1]).sum() > 0.3 * (means**2).sum())


def _is_measurement(context: AuditContext, column: int, codes: Array) -> bool:
    rows = context.sample()
    rows = rows[:: 1 + len(rows) // 3000]
    others = [other for other in context.features if other != column][:50]
    return _goes_with_order(
        ranked(np.column_stack([context.matrix[rows][:, others], context.training.y[rows]])), codes[rows]
    )


def _candidates(context: AuditContext) -> list[tuple[int, Array, bool]]:
    """Columns that may name entities, the likeliest first, and whether the column itself says so."""
    found, n = [], len(context.present)
    for column in context.searchable[:2000]:
        values, kind, words = context.column(column), context.kind(column), words_in(context.names[column])
        if (
            kind == DATE
            or words & _CALENDAR
            or np.isnan(values).mean() > 0.2
            or (np.nan_to_num(values) % 1).any()
        ):
            continue
        codes, named = _codes(values), bool(words & _ENTITIES)
        sizes = np.bincount(codes)
        if not (4 if named else 8) <= len(sizes) <= n / 1.5 or sizes.max() > 0.4 * n:
            continue
        planned = _in_runs(codes) or sizes.max() <= 1.25 * np.median(sizes)
        found.append((not named, not planned, kind != CATEGORY, -len(sizes), column, codes))
    chosen: list[tuple[int, Array, bool]] = []
    for unnamed, unplanned, numeric, fewer, column, codes in sorted(found, key=lambda item: item[:5])[:30]:
        if len(chosen) < _MOST_CANDIDATES and not (
            unnamed and unplanned and numeric and _is_measurement(context, column, codes)
        ):
            chosen.append((column, codes, not unnamed or (not numeric and -fewer >= 30)))
    return chosen


def _entity_finding(
    context: AuditContext, column: int | None, codes: Array, by_row: Outcome, by_entity: Outcome
) -> Finding:
    name = None if column is None else context.names[column]
    seen = (
        "The model was fitted without the groups that were given"
        if name is None
        else f"{name!r} looks like an entity"
    )
    count = len(np.unique(codes))
    return Finding(
        "groups",
        [] if name is None else [name],
        f"{seen}: {count:,} of them, with {len(codes) / count:,.0f} rows each. In a refit, "
        f"{context.metric.name} is {context.shown(by_row)} by row, but {context.shown(by_entity)} "
        "for new ones. If the model will meet new ones, fit with groups= (--group).",
        {"by_row": context.score(by_row), "new_groups": context.score(by_entity)},
        serious=True,
    )


def entities(context: AuditContext) -> Iterator[Finding]:
    if context.design.groups is not None:
        return
    told, times = context.told.groups, context.design.times
    candidates = _candidates(context) if told is None else [(None, told, True)]
    for column, codes, says_so in candidates:
        rows, blank = context.sample(codes), [] if column is None else [column]
        by_entity = context.refit(rows, codes, times, blank)[0]
        if column is not None and not says_so and context.kind(column) != CATEGORY and codes.max() >= 20:
            # A code's effect jumps from each number to the next, and a measurement's does not.
            observed = by_entity.observed
            actual = (
                observed.y
                if LABELS not in observed.task.offers
                else observed.channels == np.arange(observed.task.channels)
            )
            says_so = not _goes_with_order(actual - by_entity.estimates, codes[by_entity.rows])
        # An ordinary category helps by itself. What marks an entity is that the other columns give it away.
        by_row = context.refit(rows, None, times, () if says_so else blank)[0]
        if clearly_worse(by_entity, by_row, by_entity.loss_error(codes), 1.5):
            context.in_runs_of_groups = says_so and _in_runs(codes)
            yield _entity_finding(
                context, column, codes, by_row if says_so else context.refit(rows, None, times)[0], by_entity
            )
            return
