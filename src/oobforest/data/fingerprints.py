"""Recognising training rows without keeping them."""

import hashlib
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.compiled.threads import slices
from oobforest.data.keys import number_keys

_ODD = np.uint64(0x9E3779B97F4A7C15)


def scramble(words: Array) -> Array:
    words = (words ^ (words >> np.uint64(32))) * _ODD
    words = (words ^ (words >> np.uint64(29))) * _ODD
    return words ^ (words >> np.uint64(32))


def _salts(columns: Array) -> Array:
    return scramble(columns.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def _hash_cells(values: Array, columns: Array) -> Array:
    """Zero for a zero, so that a sparse table hashes as its dense twin does."""
    return scramble(number_keys(values).view(np.uint64)) * _salts(columns)


def hash_rows(matrix: Any) -> Array:
    """A 64-bit word for each row."""
    n_rows, n_columns = matrix.shape
    if sparse.issparse(matrix):
        running = np.concatenate(
            [np.zeros(1, np.uint64), np.cumsum(_hash_cells(matrix.data, matrix.indices))]
        )
        return np.diff(running[matrix.indptr])
    stretches = slices(n_rows, max(1, 2**15 // n_columns))
    return np.concatenate(
        [_hash_cells(matrix[s.start : s.stop], np.arange(n_columns)).sum(axis=1) for s in stretches]
    )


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
