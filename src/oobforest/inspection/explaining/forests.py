"""Explaining a fitted forest, from rows that it has read."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data import limits
from oobforest.data.errors import InfiniteCell
from oobforest.data.schema import Schema
from oobforest.data.tables import count_rows
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.inspection.explaining.calibration import through_calibration
from oobforest.inspection.explaining.cells import DecodedCells, WrittenCells, index_of_rows
from oobforest.inspection.explaining.channels import Channels
from oobforest.inspection.explaining.result import Explanation
from oobforest.inspection.masks import mask_of
from oobforest.runtime.progress import progress
from oobforest.trees.shap.projection import projected
from oobforest.trees.shap.values import find_shap_values
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

_LONG_WORK = 2**30  # visits of a row to a node: a few seconds


class Sources(NamedTuple):
    """The table from which other steps made a forest's columns."""

    schema: Schema
    columns: Array  # for each of the forest's, the one that it was made from


def explain_rows(
    fitted: Fitted, rows: Any, X: Any = None, *, sources: Sources | None = None, shown: bool | None = None
) -> Explanation:
    """Explain rows, as `ensemble.read` gives them, with every tree.

    Args:
        X: The table that they were read from, so that reasons quote its cells.
        sources: For a forest that follows other steps. The result then has no cells.
        shown: Whether to show progress. By default, if the work is long.
    """
    forest = fitted.ensemble
    values, base = _values(forest, rows, ALL_ROWS, sources, shown)
    cells = DecodedCells(forest.schema, rows.__getitem__) if X is None else WrittenCells(forest.schema, X)
    return _result(fitted, values, base, sources, cells=cells, index=index_of_rows(X, len(values)))


def explain_juries(
    fitted: Fitted,
    positions: Array | None = None,
    *,
    sources: Sources | None = None,
    shown: bool | None = None,
) -> Explanation:
    """Explain each training row, or those at some positions, with its jury."""
    forest, oob = fitted.ensemble, fitted.require_oob()
    table, index = oob.training.table, oob.training.index
    rows, mask, take = table.rows, oob.mask, table.take
    if positions is not None:
        rows, mask = table.take(positions), mask_of(mask, positions)
        take, index = rows.__getitem__, None if index is None else index[positions]
    values, base = _values(forest, rows, mask, sources, shown)
    if forest.calibrator is not None:
        # These probabilities come from calibrations that each left some rows out.
        base = oob.estimates[slice(None) if positions is None else positions] - values.sum(axis=1)
    cells = DecodedCells(forest.schema, take)
    return _result(fitted, values, base, sources, cells=cells, index=index, out_of_bag=True)


def _result(fitted: Fitted, values: Array, base: Array, sources: Sources | None, **more: Any) -> Explanation:
    channels = Channels.of(fitted, base.shape[1])
    if not channels.labels:
        values, base = values[:, :, 0], base[:, 0]
    result = Explanation(values, base, list(fitted.ensemble.names), channels, **more)
    return result if sources is None else replace(result, names=list(sources.schema.names), cells=None)


def _values(
    forest: Forest, rows: Any, mask: OOBMask, sources: Sources | None, shown: bool | None
) -> tuple[Array, Array]:
    """Rows by columns by channels, and rows by channels."""
    task, trees, n_rows = forest.task, forest.trees, count_rows(rows)
    n_columns = (sources or forest).schema.n_columns

    def linear(votes: Array) -> Array:
        return task.estimates(votes)[:, task.explained]

    shift = linear(np.zeros((1, trees.width)))
    n_channels = shift.shape[1]
    is_projected = n_channels == 1 and trees.width > 1
    if is_projected:
        trees = projected(trees, (linear(np.eye(trees.width)) - shift)[:, 0])
    limits.check_memory(
        8 * n_rows * n_columns * n_channels,
        f"The SHAP values of {n_rows:,} rows",
        "Pass fewer rows at a time as X.",
    )
    values, base = np.empty((n_rows, n_columns, n_channels)), np.empty((n_rows, n_channels))

    def receive(part: slice, vote_values: Array, vote_base: Array) -> None:
        if (calibrator := forest.calibrator) is not None:
            values[part], base[part] = through_calibration(
                lambda votes: calibrator(task.estimates(votes)), vote_values, vote_base
            )
        elif is_projected:
            values[part], base[part] = vote_values, vote_base + shift
        else:
            values[part] = (linear(vote_values.reshape(-1, trees.width)) - shift).reshape(values[part].shape)
            base[part] = linear(vote_base)

    players = None if sources is None else (sources.columns, n_columns)
    shown = n_rows * len(trees.nodes) > _LONG_WORK if shown is None else shown
    with progress("Explaining", n_rows, shown) as advance:
        try:
            find_shap_values(trees, rows, receive, forest.n_jobs, mask, players=players, advance=advance)
        except InfiniteCell:
            raise forest.schema.infinity_error(rows) from None
    return values, base
