"""The values that partial dependence sets a column to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.data.schema import Schema
from oobforest.data.spelling import CATEGORY, DATE, NUMERIC
from oobforest.data.values import is_missing
from oobforest.inspection.related import dense

_TAIL = 0.01  # the share of rows at each end that a grid leaves out: trees know little there
_RESERVED = 5  # one level in this many is kept for being common, and one for being extreme


@dataclass(frozen=True, eq=False)
class Axis:
    """One column's grid."""

    name: str
    kind: str
    values: Array  # as a user reads them
    is_ordered: bool  # whether the order of the values means something

    @classmethod
    def of(cls, name: str, schema: Schema, numbers: Array) -> "Axis":
        """From the numbers that a schema of one column gives its values."""
        if levels := schema.levels.get(0, schema.orders.get(0)):
            cells = (None if np.isnan(number) else levels[int(number)] for number in numbers)
            return cls(name, CATEGORY, np.fromiter(cells, object, len(numbers)), 0 in schema.orders)
        if schema.dates:
            return cls(name, DATE, (numbers * 1e6).round().astype("datetime64[us]"), True)
        return cls(name, NUMERIC, numbers, True)

    @property
    def missing(self) -> Array:
        return (
            np.array(list(map(is_missing, self.values))) if self.kind == CATEGORY else np.isnan(self.values)
        )


def choose_rows(
    schema: Schema, numbers: Array, size: int, most_levels: int, effects: Callable[[Array], Array]
) -> Array:
    """The rows whose values make the grid: at most `size`, in order, and then one with a gap if there is any.

    `effects` gives the mean predictions, as points by channels, with the values of some rows.
    """
    distinct, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    n_known = np.count_nonzero(~np.isnan(distinct))
    firsts, counts, gap = firsts[:n_known], counts[:n_known], firsts[n_known:]
    if n_known <= size:
        chosen = np.arange(n_known)
    elif schema.levels:
        tried = np.argsort(-counts, stable=True)[: max(most_levels, size)]
        chosen = tried[_levels_that_matter(effects(firsts[tried]), counts[tried], size)]
    else:
        chosen = _quantiles(counts, size)
    return np.concatenate([firsts[np.sort(chosen)], gap])


def _quantiles(counts: Array, size: int) -> Array:
    """Quantiles of the rows. Where one value takes several, quantiles of the other values fill in."""
    shares = np.linspace(_TAIL, 1 - _TAIL, size)
    chosen = np.unique(np.searchsorted(np.cumsum(counts), shares * counts.sum()))
    others, spare = np.setdiff1d(np.arange(len(counts)), chosen), size - len(chosen)
    return np.append(chosen, others[((np.arange(spare) + 0.5) / max(spare, 1) * len(others)).astype(int)])


def _levels_that_matter(effects: Array, counts: Array, size: int) -> Array:
    """The commonest, the most extreme, and then those that explain the most variance."""
    squares = ((effects - np.average(effects, axis=0, weights=counts)) ** 2).sum(axis=1)
    reserved = -(-size // _RESERVED)
    ranking = [
        *np.argsort(-squares, stable=True)[:reserved],
        *np.argsort(-counts, stable=True)[:reserved],
        *np.argsort(-counts * squares, stable=True),
    ]
    return np.array(list(dict.fromkeys(ranking))[:size])


def read_grid(name: str, schema: Schema, given: list[Any], strict: bool) -> tuple[Axis, Array]:
    """A user's grid, and its numbers under a schema of one column. If `strict`, each level must be known."""
    cells = np.fromiter((None if is_missing(cell) else cell for cell in given), object, len(given))
    known = schema.levels.get(0, schema.orders.get(0))
    if known and not strict:
        return Axis(name, CATEGORY, cells, 0 in schema.orders), np.full(len(cells), np.nan)
    table = cells[:, None] if schema.labels is None else {schema.labels[0]: cells.tolist()}
    numbers = dense(schema.encode(table))[:, 0]
    if np.isinf(numbers).any():
        raise ValueError(f"The grid of {name!r} holds an infinity. Give finite values.")
    for cell, number in zip(cells, numbers, strict=True):
        if known and np.isnan(number) and cell is not None:
            raise ValueError(
                f"The grid holds {cell!r}, which is no level of {name!r}. {suggestion(cell, known)}"
            )
    return Axis.of(name, schema, numbers), numbers
