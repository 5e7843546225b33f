"""Which columns say much the same thing."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_dense
from oobforest.data.schema import Schema
from oobforest.data.tables import Table
from oobforest.primitives.random import generator

STRONG = 0.8
MOST_COLUMNS = 2000
_CELLS, _MOST_LEVELS = 120_000, 40


def ranked(matrix: Array) -> Array:
    """Each column's ranks, standardised. A missing value is in the middle."""
    from scipy.stats import rankdata  # importing it would double the time of `predict --reasons`

    gaps = np.isnan(matrix)
    ranks = rankdata(np.where(gaps, np.inf, matrix).T, axis=1).T - (len(matrix) - gaps.sum(axis=0) + 1) / 2
    ranks[gaps] = 0
    return ranks / np.maximum(np.sqrt((ranks**2).mean(axis=0)), 1e-300)


def by_frequency(levels: Array, most: int) -> Array:
    """Levels numbered from the commonest. The number `most` stands for all the rest."""
    _, codes, counts = np.unique(levels, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, stable=True))[codes], most)


def _indicators(levels: Array) -> Array:
    """The commonest levels and the rest, scaled so that their squared products add up to chi-squared."""
    codes = by_frequency(levels, min(_MOST_LEVELS, len(levels) // 10 + 1))
    shares = np.bincount(codes) / len(codes)
    return ((codes[:, None] == np.arange(len(shares))) - shares) / np.sqrt(shares)


def association(matrix: Array, is_category: Array) -> Array:
    """Between every two columns: Spearman's correlation, the correlation ratio or Cramér's V, less chance."""
    numbers = ranked(matrix)
    blocks = [
        _indicators(matrix[:, j]) if is_category[j] else numbers[:, [j]] for j in range(matrix.shape[1])
    ]
    sizes = np.array([block.shape[1] for block in blocks])
    starts = np.cumsum(sizes) - sizes
    freedom = np.maximum(sizes - is_category, 1)
    stacked = np.hstack(blocks, dtype=np.float32)
    squares = np.array(
        [
            np.add.reduceat(((block.T.astype(np.float32) @ stacked / len(matrix)) ** 2).sum(axis=0), starts)
            for block in blocks
        ]
        if is_category.any()
        else (stacked.T @ stacked / len(matrix)) ** 2
    )
    chance, most = np.outer(freedom, freedom) / len(matrix), np.minimum.outer(freedom, freedom)
    return np.sqrt(np.clip((squares - chance) / np.maximum(most - chance, 1e-9), 0, 1))


def sample_of(table: Table, rows: Array, columns: Array) -> tuple[Array, Array] | None:
    """Some rows as a dense matrix, and which columns are categories; None if there is no such form."""
    if (schema := table.schema) is None:
        return None
    size = np.clip(_CELLS // len(columns), 300, 1500)
    matrix = table.matrix(np.sort(generator().permutation(rows)[:size]))[:, columns]
    return dense(matrix), categories_among(schema, columns)


def dense(matrix: Any) -> Array:
    return np.asarray(as_dense(matrix), float)


def categories_among(schema: Schema, columns: Array) -> Array:
    return schema.level_counts()[columns] > 0


def related_sets(table: Table, rows: Array, columns: Array) -> list[list[int]]:
    """Sets of columns whose mean association is strong, among the first MOST_COLUMNS of those given."""
    columns = np.sort(columns[:MOST_COLUMNS])
    sample = sample_of(table, rows, columns) if len(columns) > 1 and len(rows) > 10 else None
    if sample is None:
        return []
    distances = squareform(1 - association(*sample), checks=False)
    clusters = fcluster(linkage(distances, "average"), 1 - STRONG, "distance")
    return sorted(
        columns[clusters == cluster].tolist() for cluster in np.flatnonzero(np.bincount(clusters) > 1)
    )
