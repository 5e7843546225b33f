"""Thresholds: midway between the in-bag values on each side of a cut."""

from oobforest.compiled.buffers import Longs
from oobforest.compiled.kernels import inline
from oobforest.data.keys import key_number, number_key

_RANK = 2**32 - 1


@inline
def pending(below: int, above: int) -> int:
    """A cut between two ranks."""
    return below << 32 | above


@inline
def threshold(keys: Longs, cut: int) -> int:
    """Of a pending cut, given its column's keys. Neighbouring floats give the upper one."""
    below, above = keys[cut >> 32], keys[cut & _RANK]
    return min(max(number_key(key_number(below) / 2 + key_number(above) / 2), below + 1), above)
