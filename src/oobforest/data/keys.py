"""Keys: cells as 64-bit integers that sort as the values do.

One integer comparison then routes a row. The lowest keys belong to no finite number, so they stand
for a missing value and for the levels of a category.
"""

from typing import Any, cast

import numpy as np

from oobforest.compiled.bits import bits_to_float, float_to_bits, pick
from oobforest.compiled.buffers import Array, Floats, Longs
from oobforest.compiled.kernels import inline, kernel

MISSING = -(2**63)  # level number c, counted from 1, is MISSING + c
_MAGNITUDE = 2**63 - 1
INFINITY = 0x7FF0000000000000


@inline
def _flip(bits: int) -> int:
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@inline
def number_key(value: float) -> int:
    return _flip(float_to_bits(value + 0.0))  # adding zero turns -0.0 into 0.0


@inline
def key_number(key: int) -> float:
    return bits_to_float(_flip(key))


@inline
def cell_key(value: float, is_category: bool) -> int:
    """The key of a cell, which holds a number, a level's position from 0, or NaN."""
    present = value == value
    level = MISSING + 1 + int(pick(present & is_category, value, 0.0))
    return pick(present, pick(is_category, level, number_key(value)), MISSING)


@kernel
def _convert(values: Floats, keys: Longs) -> None:
    for i in range(len(values)):
        keys[i] = cell_key(values[i], False)


def number_keys(values: Array) -> Array:
    keys = np.empty(values.shape, np.int64)
    _convert(np.ascontiguousarray(values, np.float64), keys)
    return keys


def key_numbers(keys: Array) -> Array:
    return np.asarray(_flip(cast(Any, keys))).view(np.float64)
