"""Thresholds for libraries that ask `x <= t` and round to float32, where we ask `x < t` in float64.

A threshold is the midpoint of two values, so a third value often lies just on it: 2 between 1 and 3, or 0.2
between 0.1 and 0.3. Each is moved, by less than float32 can show, so that such a value goes our way.
"""

import numpy as np

from oobforest.compiled.buffers import Array

_LARGEST = 2.0**24  # beyond it float32 loses whole numbers, and no move could help
_DIGITS = 7
_SPARE_BITS = 2**16 - 1  # of a float64, which are 0 in the midpoint of two float32 values


def _decimals_at(thresholds: Array) -> tuple[Array, Array]:
    """The nearest short decimal to each threshold, and whether they differ by rounding alone."""
    with np.errstate(all="ignore"):
        places = np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(thresholds))), 0, 22)
        decimals = np.round(thresholds * 10.0**places) / 10.0**places
        return decimals, np.abs(decimals - thresholds) <= 1e-13 * np.abs(thresholds)


def for_rounded_rows(thresholds: Array) -> Array:
    """For `x <= t`, where x, t or both may be rounded to float32."""
    small = np.abs(thresholds) < _LARGEST
    decimals, is_decimal = _decimals_at(thresholds)
    rounded = np.where(small, thresholds, 0).astype(np.float32)
    value = np.where(is_decimal, decimals, rounded)  # the one that may lie on the threshold
    # The nearest float64 values that round to the float32 below, and to the one above.
    below, above = (
        np.nextafter(np.nextafter(rounded, way).astype(float) / 2 + rounded.astype(float) / 2, way)
        for way in (-np.inf, np.inf)
    )
    sends_left = np.where(value > rounded, above, np.maximum(thresholds, rounded))
    return np.where(small, np.where(value < thresholds, sends_left, below), _just_below(thresholds))


def for_exact_rows(thresholds: Array) -> Array:
    """For `x <= t`, where only t may be rounded. Thresholds that no value is likely to lie on stay exact."""
    is_likely = _decimals_at(thresholds)[1] | (thresholds.view(np.int64) & _SPARE_BITS == 0)
    return np.minimum(np.where(is_likely, for_rounded_rows(thresholds), np.inf), _just_below(thresholds))


def _just_below(thresholds: Array) -> Array:
    return np.where(np.isinf(thresholds), thresholds, np.nextafter(thresholds, -np.inf))
