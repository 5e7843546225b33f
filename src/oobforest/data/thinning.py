"""Dropping the values of a long column that no threshold tells apart from the value below.

A column of distinct numbers takes 3 bytes a row as ranks, and 8 more as keys. Trees grow on the ranks
alone. Once they have their thresholds, only the first key above each is needed to route the training rows.
"""

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Longs
from oobforest.compiled.kernels import kernel
from oobforest.data.keys import MISSING, cell_key
from oobforest.data.ranks import Ranks, column_ranks, rank_at

MANY_VALUES = 2**16  # a column with fewer keeps them all
Kept = tuple[Array, Array]  # a column's keys and marks


def thinned(keys: Array, wanted: Array) -> Kept:
    """Keep the wanted keys, the first value, and one in every 64, which `find_key` counts on."""
    wanted[::64] = wanted[1] = True
    bits = np.packbits(wanted, bitorder="little")
    words = np.pad(bits, (0, -len(bits) % 8)).view("<u8")
    counts = np.bitwise_count(words).astype(np.int64)
    return np.compress(wanted, keys), np.column_stack(
        [words.astype(np.int64), counts.cumsum() - counts]
    ).ravel()


def thinned_columns(ranks: Ranks) -> Array:
    return np.flatnonzero(np.diff(ranks.mark_starts))


def kept_by(ranks: Ranks, column: int) -> Kept:
    keys, marks = ranks.key_starts[column : column + 2], ranks.mark_starts[column : column + 2]
    return ranks.keys[slice(*keys)], ranks.marks[slice(*marks)]


def marked(ranks: Ranks, column: int) -> Array:
    """Whether each rank of a thinned column is kept. Padded to a multiple of 64."""
    words = kept_by(ranks, column)[1][::2].astype("<i8")
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)


@kernel
def recall_keys(ranks: Ranks, column: int, values: Floats, keys: Longs) -> int:
    """Write all of a column's keys again, from its values. Returns their number."""
    own, top = column_ranks(ranks, column), 0
    for row in range(ranks.n_rows):
        rank = rank_at(own, row)
        keys[rank], top = cell_key(values[row], False), max(top, rank)
    keys[0] = MISSING
    return top + 1


def joined(columns: list[Kept]) -> tuple[Array, Array, Array, Array]:
    """The columns' keys and how many each has, and the same for their marks."""
    keys, marks = zip(*columns, strict=True)
    key_counts, mark_counts = np.array([*map(len, keys)]), np.array([*map(len, marks)])
    return np.concatenate(keys), key_counts, np.concatenate(marks), mark_counts


def replace_keys(ranks: Ranks, changed: dict[int, Kept]) -> None:
    columns = [changed.get(column) or kept_by(ranks, column) for column in range(len(ranks.levels))]
    ranks.keys, key_counts, ranks.marks, mark_counts = joined(columns)
    ranks.key_starts, ranks.mark_starts = (
        np.append(0, key_counts.cumsum()),
        np.append(0, mark_counts.cumsum()),
    )
