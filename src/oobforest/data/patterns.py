"""Rows that repeat. Tables of a few coarse columns have far fewer patterns of values than they have rows."""

from typing import NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array, Ints, Longs
from oobforest.compiled.kernels import kernel
from oobforest.data.fingerprints import slot_of, stirred

# Patterns for each row, above which merging would not pay: in a first look at a few rows, and in all.
_MOST_IN_SAMPLE, _MOST_IN_ALL = 0.98, 0.8
_SAMPLE_SHARE, _LEAST_SAMPLE = 8, 256


class Patterns(NamedTuple):
    numbers: Array  # of each row's pattern, in order of appearance
    firsts: Array  # the first row of each


def number_patterns(matrix: Array) -> Patterns:
    """Rows are the same if their bytes are."""
    n_rows, size = len(matrix), matrix[0].nbytes
    words = np.zeros((n_rows, -(-size // 8)), np.int64)
    words.view(matrix.dtype)[:, : matrix.shape[1]] = matrix
    numbers, firsts, bits = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32), (2 * n_rows).bit_length()
    count = _number_rows(words, np.zeros(2**bits, np.int32), bits, numbers, firsts)
    return Patterns(numbers, firsts[:count])


def find_repeats(matrix: Array) -> Patterns | None:
    """The patterns, if they are few enough to be worth working on in place of the rows."""
    sample = matrix[: max(len(matrix) // _SAMPLE_SHARE, _LEAST_SAMPLE)]
    patterns = number_patterns(sample)
    if len(patterns.firsts) > _MOST_IN_SAMPLE * len(sample):
        return None
    if len(sample) < len(matrix):
        patterns = number_patterns(matrix)
    return patterns if len(patterns.firsts) <= _MOST_IN_ALL * len(matrix) else None


@kernel
def _number_rows(words: Longs, slots: Ints, bits: int, numbers: Ints, firsts: Ints) -> int:
    """A slot holds a pattern's number, from 1. Returns how many there are."""
    count, width = 0, len(words) // len(numbers)
    for row in range(len(numbers)):
        own, key = words[row * width :], 0
        for i in range(width):
            key = stirred(key, own[i])
        slot = slot_of(key, bits)
        while slots[slot]:
            known, differs = words[firsts[slots[slot] - 1] * width :], 0
            for i in range(width):
                differs |= known[i] ^ own[i]
            if not differs:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            firsts[count] = row
            slots[slot] = count = count + 1
        numbers[row] = slots[slot] - 1
    return count
