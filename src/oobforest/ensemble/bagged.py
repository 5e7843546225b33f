"""Fitted members of any kind, each with the columns that it was given."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_table, is_frame, labels_of, take_columns, take_rows
from oobforest.data.schema import Schema
from oobforest.data.tables import Table, count_rows
from oobforest.ensemble.base import Ensemble
from oobforest.runtime.threads import count_threads, in_order
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

_ROWS_FOR_THREADS = 2000


def table_as_given(X: Any) -> Table:
    """X may also be one column of text, as a vectoriser takes it."""
    is_column = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    if is_column and isinstance(next(iter(X), None), str):
        return Table(list(X))
    return Table(as_table(X), "csc" if sparse.issparse(X) and X.format == "csc" else None)


def schema_of(X: Any) -> Schema:
    """Of a table whose columns are passed on unread."""
    table = as_table(X)
    return Schema(table.shape[1], labels_of(table) if is_frame(table) else None, {}, [])


@dataclass
class Member:
    estimator: Any
    columns: Array | None  # None for all, in order

    def view(self, rows: Any) -> Any:
        if self.columns is None:
            return rows
        # A frame cannot hold a column twice.
        repeats = is_frame(rows) and len(set(self.columns.tolist())) < len(self.columns)
        return take_columns(rows.to_numpy() if repeats else rows, self.columns)


@dataclass(frozen=True, eq=False, kw_only=True)
class BaggedEnsemble(Ensemble):
    members: list[Member]
    # For members that are our own trees: the whole table's types, so that no bag types a column again.
    typed: Schema | None = None
    predict_params: dict[str, Any] = field(default_factory=dict)  # passed to each member's prediction

    def __len__(self) -> int:
        return len(self.members)

    def read(self, X: Any, model: str = "the model") -> Any:
        return list(X) if self.schema is None else self.schema.align(X, model)

    def keep(self, X: Any, absent: Array | None) -> Table:
        return Table(self.read(X))

    def collect(self, members: range, rows: Any, votes: Votes, mask: OOBMask = ALL_ROWS) -> None:
        rows, n_rows = self.typed.pin(rows) if self.typed else rows, count_rows(rows)

        def ask(number: int) -> tuple[Any, Array]:
            if mask is ALL_ROWS:
                return slice(None), self._votes(self.members[number], rows, votes.hard)
            own = np.flatnonzero(np.unpackbits(mask.bits[number], count=n_rows, bitorder="little"))
            if len(own) == 0:
                return own, votes.sums[:0]
            return own, self._votes(self.members[number], take_rows(rows, own), votes.hard)

        threads = count_threads(self.n_jobs) if n_rows >= _ROWS_FOR_THREADS and len(members) > 1 else 1
        for own, said in in_order(ask, members, threads):
            votes.sums[own] += said
            votes.sizes[own] += 1
            if len(votes.squares):
                votes.squares[own] += ((said - votes.centre) ** 2).sum(axis=1)

    def _votes(self, member: Member, rows: Any, hard: bool) -> Array:
        return self.task.member_votes(member.estimator, member.view(rows), hard, **self.predict_params)

    def __deepcopy__(self, memo: dict[int, Any]) -> "BaggedEnsemble":
        return replace(self, members=copy.deepcopy(self.members, memo))
