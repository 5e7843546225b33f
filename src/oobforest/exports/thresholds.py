"""Thresholds for libraries that ask `x <= t` and round to float32, where we ask `x < t` in float64.

A threshold is the midpoint of two values, so a third value often lies just on it: 2 between 1 and 3, or 0.2
between 0.1 and 0.3. Each is moved, by less than float32 can show, so that such a value goes our way.
"""

import numpy as np

from oobforest.compiled.buffers import Array

_LARGEST = 2.0**24  # beyond it float32 loses whole numbers, and no move could help
_DIGITS = 7


def _decimals_at(thresholds: Array) -> tuple[Array, Array]:
    """The nearest short decimal to each threshold, and whether they differ by rounding alone."""
    with np.errstate(all="ignore"):
        places = np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(thresholds))), 0, 22)
        decimals = np.round(thresholds * 10.0**places) / 10.0**places
        return decimals, np.abs(decimals - thresholds) <= 1e-14 * np.maximum(np.abs(thresholds), 1)


def _float32(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def for_rounded_rows(thresholds: Array) -> Array:
    """For `float32(x) <= t`, whether t is rounded too or not."""
    (decimals, is_decimal), rounded = _decimals_at(thresholds), _float32(thresholds)
    goes_left = np.where(is_decimal, decimals, rounded) < thresholds
    # The largest float64 that rounds to the float32 below.
    edge = np.nextafter(np.nextafter(rounded, -np.inf).astype(float) / 2 + rounded.astype(float) / 2, -np.inf)
    moved = np.where(goes_left, np.maximum(thresholds, rounded), edge)
    exact = np.where(rounded == thresholds, np.nextafter(thresholds, -np.inf), thresholds)
    return np.where(np.abs(thresholds) < _LARGEST, moved, np.where(np.isinf(thresholds), thresholds, exact))


def for_exact_rows(thresholds: Array) -> Array:
    """For `x <= t` with x in float64, whether t is rounded or not."""
    decimals, is_decimal = _decimals_at(thresholds)
    rounded = _float32(decimals)
    at_or_above = np.where(rounded < decimals, np.nextafter(rounded, np.inf), rounded)
    moved = np.where(decimals < thresholds, at_or_above, np.nextafter(at_or_above, -np.inf))
    return np.where(is_decimal & (np.abs(thresholds) < _LARGEST), moved, np.nextafter(thresholds, -np.inf))
