"""Rows that are copies of each other."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Finding
from oobforest.auditing.levels import codes_of
from oobforest.auditing.outcomes import SHOWS, Outcome
from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import hash_rows
from oobforest.primitives.random import generator


def duplicates(context: AuditContext) -> Iterator[Finding]:
    matrix = None
    if context.searchable:
        matrix = context.matrix[:, np.setdiff1d(context.features, list(context.identifiers))]
        if matrix.shape[1] == 0:
            return
    copies = codes_of(context.table.hashes if matrix is None else hash_rows(matrix))
    share = _repeated_share(copies[context.present])
    if share < SHOWS or not _agree(context, copies):
        return
    if matrix is not None and _repeats_by_chance(matrix) > share / 2:
        return
    groups = context.design.groups
    units = copies if groups is None else _joined(copies, groups)
    if units.max() < 2 or (groups is not None and units.max() == groups.max()):
        return
    rows = context.refits.sample(units)
    apart = context.refits.as_fitted(rows)
    together = context.refits.fit(rows, units, context.design.times).out_of_bag
    drop = context.drop(apart, together)
    if drop.shows():
        yield Finding(
            "duplicates",
            [],
            f"{share:.0%} of the rows repeat another row, so a {context.member} often judges a copy of a row "
            f"that it was trained on. In refits, {context.metric_name} is {context.shown(apart)} as it is, "
            f"and {context.shown(together)} with copies kept together. "
            "Remove the copies, or give them one group.",
            serious=drop.matters(),
            comparison=[
                context.side("by_row", "a row that may have a copy", apart),
                context.side("kept_together", "a row with no copy", together),
            ],
        )


def _repeated_share(hashes: Array) -> float:
    return 1 - len(np.unique(hashes)) / len(hashes)


def _repeats_by_chance(matrix: Array) -> float:
    """A few coarse columns repeat by themselves, and will do so in new rows too."""
    return _repeated_share(hash_rows(generator().permuted(matrix, axis=0)))


def _agree(context: AuditContext, copies: Array) -> bool:
    """Copies share their target. Rows that are equal by chance differ about as much as the model errs."""
    order = context.present[np.argsort(copies[context.present], stable=True)]
    repeats = np.diff(copies[order]) == 0
    first, second = order[:-1][repeats], order[1:][repeats]
    said = context.task.ideal(context.training.y[first])
    return Outcome.of(context.observed, second, said).loss <= context.own.loss


def _joined(copies: Array, groups: Array) -> Array:
    """The smallest units that keep both copies and groups whole."""
    size = copies.max() + groups.max() + 2
    links = sparse.coo_array((np.ones(len(copies)), (copies, copies.max() + 1 + groups)), (size, size))
    return codes_of(connected_components(links, directed=False)[1][copies])
