"""Rows' weights: keeping them finite, and turning them into draws."""

import numpy as np

from oobforest.compiled.buffers import Array


def row_products(factors: Array) -> Array:
    """All are scaled down if one would overflow."""
    fractions, exponents = np.frexp(factors)
    fraction, exponent = fractions.prod(axis=1), exponents.sum(axis=1)
    return np.ldexp(fraction, exponent - max(0, exponent[fraction > 0].max(initial=0) - 900))


def in_proportion(weights: Array) -> tuple[Array, Array]:
    """For each row off the jury, its chance of staying in the bag and its copies there.

    Their product follows the weight. The chances follow those of a weighted bootstrap, because what a
    full-grown tree predicts depends on which rows it holds, and hardly on how often.
    """
    # A few giants must not leave the other rows without a chance, or no bag could do without them.
    fourth = max(len(weights) - 4, 0)
    rates = weights / np.minimum(weights, np.partition(weights, fourth)[fourth]).mean()
    inclusion = -np.expm1(-rates)
    chances = np.minimum(1, inclusion / np.quantile(inclusion, 0.55, weights=rates, method="inverted_cdf"))
    copies = rates / np.maximum(chances, 1e-300)
    return chances, np.clip(copies / copies[chances > 0].min(), 1, 2**24)
