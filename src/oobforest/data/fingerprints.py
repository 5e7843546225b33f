"""Recognising training rows without keeping them."""

import hashlib
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.bits import shift_right, wrapping_add, wrapping_multiply
from oobforest.compiled.buffers import Array, Floats, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.data.keys import cell_key
from oobforest.primitives.random import mix
from oobforest.runtime.threads import slices

GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio: its multiples spread evenly


@inline
def stirred(key: int, word: int) -> int:
    """A quick hash, for tables that compare the values too."""
    key = wrapping_multiply(key ^ word, GOLDEN)
    return key ^ shift_right(key, 32)


@inline
def slot_of(key: int, bits: int) -> int:
    return shift_right(wrapping_multiply(key, GOLDEN), 64 - bits)


@inline
def _scrambled(word: int) -> int:
    return mix(word, (32, 29, 32), (GOLDEN, GOLDEN))


@kernel
def _scramble_all(words: Longs) -> None:
    for i in range(len(words)):
        words[i] = _scrambled(words[i])


def scramble(words: Array) -> Array:
    words = np.array(words, np.uint64, order="C")
    _scramble_all(words.view(np.int64))
    return words


@kernel
def _hash_cells(values: Floats, salts: Longs, hashes: Longs) -> None:
    """Each of `hashes` sums an equal run of cells. `salts` go round and round."""
    run, first = len(values) // max(len(hashes), 1), 0
    for row in range(len(hashes)):
        cells, own, total = values[row * run :], salts[first:], 0
        for i in range(run):
            total = wrapping_add(total, wrapping_multiply(_scrambled(cell_key(cells[i], False)), own[i]))
        hashes[row], first = total, first + run if first + run < len(salts) else 0


def hash_rows(matrix: Any, through: Any = None) -> Array:
    """A 64-bit word for each row, after rounding it `through` a type.

    A zero adds nothing, so a sparse table hashes as its dense twin does.
    """
    n_rows, n_columns = matrix.shape
    salts = (scramble(np.arange(1, n_columns + 1)) | np.uint64(1)).view(np.int64)

    def floats(cells: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(np.asarray(cells, through), float)

    if sparse.issparse(matrix):
        cells = np.zeros(len(matrix.data) + 1, np.int64)
        _hash_cells(floats(matrix.data), salts[matrix.indices], cells[1:])
        return np.diff(cells.view(np.uint64).cumsum()[matrix.indptr])
    hashes = np.empty(n_rows, np.int64)
    for rows in slices(n_rows, max(1, 2**15 // n_columns)):
        _hash_cells(floats(matrix[rows.start : rows.stop]), salts, hashes[rows.start : rows.stop])
    return hashes.view(np.uint64)


def hash_texts(items: Any) -> Array:
    return np.frombuffer(
        b"".join(hashlib.blake2b(str(item).encode(), digest_size=8).digest() for item in items), "<u8"
    )


def digest(words: Array) -> str:
    return hashlib.blake2b(words.astype("<u8").tobytes(), digest_size=16).hexdigest()


def match_rows(wanted: Array, known: Array) -> Array:
    """For each wanted hash, a row of `known` that has it, or -1. Repeats are paired off in order."""
    order, turn = np.argsort(known, stable=True), np.argsort(wanted, stable=True)
    ascending = wanted[turn]
    places = (
        np.searchsorted(known[order], ascending)
        + np.arange(len(wanted))
        - np.searchsorted(ascending, ascending)
    )
    rows = order[np.minimum(places, len(known) - 1)]
    matches = np.empty(len(wanted), np.intp)
    matches[turn] = np.where((places < len(known)) & (known[rows] == ascending), rows, -1)
    return matches
