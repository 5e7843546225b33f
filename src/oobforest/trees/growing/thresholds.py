"""Thresholds: midway between the in-bag values on each side of a cut."""

from oobforest.compiled.bits import float_to_bits
from oobforest.compiled.kernels import inline
from oobforest.data.keys import key_number, number_key

_ROUNDING = 8  # units in the last place
_LAST_BITS = 2**16 - 1  # these are 0 in an exact midpoint, such as that of two whole numbers


@inline
def threshold(below: int, above: int) -> int:
    """Between two keys. Neighbouring floats give the upper one."""
    middle = key_number(below) / 2 + key_number(above) / 2
    # A value on a threshold goes right, and so must 0.15, though (0.1 + 0.2) / 2 rounds to above it.
    slack = _ROUNDING * (float_to_bits(middle) & _LAST_BITS != 0)
    return min(max(number_key(middle) - slack, below + 1), above)
