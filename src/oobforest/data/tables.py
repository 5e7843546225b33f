"""The training rows, as a fitted model keeps them in memory."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.errors import InfiniteCell
from oobforest.data.fingerprints import hash_rows, hash_texts
from oobforest.data.frames import is_frame, take_rows
from oobforest.data.ranking import rank_sparse, rank_table
from oobforest.data.ranks import Ranks, values_of
from oobforest.data.schema import Schema
from oobforest.runtime.threads import slices


class Table:
    """A private copy of rows in any form, for members that are not ours."""

    sparse_format: str | None = None  # in which the user gave them; they are kept as CSR

    def __init__(self, rows: Any, sparse_format: str | None = None) -> None:
        self.rows, self.sparse_format = copy.deepcopy(rows), sparse_format
        self.n_rows = count_rows(rows)

    def take(self, positions: Array) -> Any:
        return take_rows(self.rows, positions)

    def hash_like(self, rows: Any) -> Array:
        """Hashes of any rows, to compare with `hashes`."""
        if sparse.issparse(rows) or (isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf"):
            return hash_rows(rows)
        if is_frame(rows) and self.schema is not None:
            return hash_rows(self.schema.encode(rows))
        return hash_texts(np.asarray(rows, object).tolist())

    @cached_property
    def hashes(self) -> Array:
        return self.hash_like(self.rows)

    @cached_property
    def schema(self) -> Schema | None:
        """How a forest would read the rows, if it could."""
        try:
            return Schema.learn(self.rows)[0]
        except (TypeError, ValueError):
            return None

    def matrix(self, positions: Array) -> Any:
        assert self.schema is not None
        return self.schema.encode(self.take(positions))


class RankedTable(Table):
    """The rows of a forest: ranks if they are dense, and otherwise a sparse matrix beside its ranks."""

    schema: Schema

    def __init__(self, schema: Schema, matrix: Any, absent: Array | None, threads: int) -> None:
        self.schema, self.n_rows = schema, matrix.shape[0]
        try:
            if sparse.issparse(matrix):
                self.rows = matrix.astype(float)
                self.ranks = rank_sparse(self.rows, absent)
            else:
                self.rows = self.ranks = rank_table(matrix, schema.level_counts(), absent, threads)
        except InfiniteCell:
            raise schema.infinity_error(matrix) from None

    def take(self, positions: Array) -> Any:
        return values_of(self.rows, positions) if isinstance(self.rows, Ranks) else self.rows[positions]

    @cached_property
    def hashes(self) -> Array:
        return self._hash(None)

    @cached_property
    def rounded_hashes(self) -> Array:
        """Of the rows after a trip through float32."""
        return self._hash(np.float32)

    def _hash(self, through: Any) -> Array:
        size = 1 + 2**18 // self.schema.n_columns if isinstance(self.rows, Ranks) else self.n_rows
        parts = (self.take(np.arange(rows.start, rows.stop)) for rows in slices(self.n_rows, size))
        return np.concatenate([hash_rows(part, through) for part in parts])

    def matrix(self, positions: Array) -> Any:
        return self.take(positions)

    def hash_like(self, rows: Any) -> Array:
        return hash_rows(rows)


def count_rows(rows: Any) -> int:
    if isinstance(rows, Ranks):
        return rows.n_rows
    return rows.shape[0] if hasattr(rows, "shape") else len(rows)
