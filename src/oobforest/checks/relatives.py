"""Rows that are not independent of each other: copies, and the rows of one entity."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from oobforest.analysis.related import ranked
from oobforest.checks.findings import Finding
from oobforest.checks.naming import words_in
from oobforest.checks.subject import Outcome, Subject, clearly_worse
from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import hash_rows
from oobforest.data.vectors import CATEGORY, DATE
from oobforest.oob.uncertainty import number_units, score_error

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


def duplicates(subject: Subject) -> Iterator[Finding]:
    hashes, by_chance = subject.table.hashes, 0.0
    if subject.searchable:
        matrix = subject.matrix[:, np.setdiff1d(subject.features, list(subject.identifiers))]
        if matrix.shape[1] == 0:
            return
        hashes = hash_rows(matrix)
        # A few coarse columns repeat by themselves, and will do so in new rows too.
        if _repeated_share(hashes) > 0:
            by_chance = _repeated_share(hash_rows(np.random.default_rng(0).permuted(matrix, axis=0)))
    share, units, groups = _repeated_share(hashes[subject.present]), _codes(hashes), subject.design.groups
    if share < 0.005 or by_chance > share / 2:
        return
    if groups is not None:
        size = units.max() + groups.max() + 2
        links = sparse.coo_array((np.ones(len(units)), (units, units.max() + 1 + groups)), (size, size))
        units = _codes(connected_components(links, directed=False)[1][units])
    if units.max() < 2 or (groups is not None and units.max() == groups.max()):
        return
    rows = subject.sample(units)
    apart, together = (subject.refit(rows, kept, subject.design.times)[0] for kept in (groups, units))
    error = score_error(
        subject.metric, together.truth, together.estimates, number_units(units[together.rows], 0)
    ).size
    error = error / (2 * subject.score(together) or 1) if subject.metric.name == "rmse" else error
    # The smooth loss must agree, since two fits differ a little by chance alone.
    flattery = subject.metric.sign * (subject.score(apart) - subject.score(together))
    if flattery > error and together.loss - apart.loss > together.loss_error(units):
        yield Finding(
            "duplicates",
            [],
            f"{share:.0%} of the rows repeat another row, so a member often judges a copy of a row that "
            f"it was trained on. In a refit, {subject.metric.name} is {subject.shown(apart)} as it is, "
            f"and {subject.shown(together)} with copies kept together. "
            "Remove the copies, or give them one group.",
            {"by_row": subject.score(apart), "kept_together": subject.score(together)},
            serious=True,
        )


def _goes_with_order(table: Array, codes: Array) -> bool:
    """Whether rows with neighbouring codes are alike."""
    own = _codes(codes)
    means = np.array(
        [np.bincount(own, values - values.mean()) / np.sqrt(np.bincount(own)) for values in table.T]
    )
    return bool((means[:, 1:] * means[:, :-1]).sum() > 0.3 * (means**2).sum())


def _is_measurement(subject: Subject, column: int, codes: Array) -> bool:
    rows = subject.sample()
    rows = rows[:: 1 + len(rows) // 3000]
    others = [other for other in subject.features if other != column][:50]
    return _goes_with_order(
        ranked(np.column_stack([subject.matrix[rows][:, others], subject.training.y[rows]])), codes[rows]
    )


def _candidates(subject: Subject) -> list[tuple[int, Array, bool]]:
    """Columns that may name entities, the likeliest first, and whether the column itself says so."""
    found, n = [], len(subject.present)
    for column in subject.searchable[:2000]:
        values, kind, words = subject.column(column), subject.kind(column), words_in(subject.names[column])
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
            unnamed and unplanned and numeric and _is_measurement(subject, column, codes)
        ):
            chosen.append((column, codes, not unnamed or (not numeric and -fewer >= 30)))
    return chosen


def _entity_finding(
    subject: Subject, column: int | None, codes: Array, by_row: Outcome, by_entity: Outcome
) -> Finding:
    name = None if column is None else subject.names[column]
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
        f"{subject.metric.name} is {subject.shown(by_row)} by row, but {subject.shown(by_entity)} "
        "for new ones. If the model will meet new ones, fit with groups= (--group).",
        {"by_row": subject.score(by_row), "new_groups": subject.score(by_entity)},
        serious=True,
    )


def entities(subject: Subject) -> Iterator[Finding]:
    if subject.design.groups is not None:
        return
    told, times = subject.told.groups, subject.design.times
    candidates = _candidates(subject) if told is None else [(None, told, True)]
    for column, codes, says_so in candidates:
        rows, blank = subject.sample(codes), [] if column is None else [column]
        by_entity = subject.refit(rows, codes, times, blank)[0]
        if column is not None and not says_so and subject.kind(column) != CATEGORY and codes.max() >= 20:
            # A code's effect jumps from each number to the next, and a measurement's does not.
            truth = by_entity.truth
            actual = (
                truth.y
                if truth.target.classes is None
                else truth.channels == np.arange(truth.target.channels)
            )
            says_so = not _goes_with_order(actual - by_entity.estimates, codes[by_entity.rows])
        # An ordinary category helps by itself. What marks an entity is that the other columns give it away.
        by_row = subject.refit(rows, None, times, () if says_so else blank)[0]
        if clearly_worse(by_entity, by_row, by_entity.loss_error(codes), 1.5):
            subject.in_runs_of_groups = says_so and _in_runs(codes)
            yield _entity_finding(
                subject, column, codes, by_row if says_so else subject.refit(rows, None, times)[0], by_entity
            )
            return
