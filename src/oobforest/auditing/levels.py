"""Whether rows that share a column's value are alike, and whether neighbouring values are too."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array

# Each step between neighbouring values is a chi-squared variable under the null. It is capped, so that one
# threshold or one special value cannot pass for many jumps. These are the cap, and then the mean and the
# standard deviation, which allows for each step sharing a value with the next.
_CAP, _CAPPED_MEAN, _CAPPED_DEVIATION = 4, 0.92, 1.35
_TINY = 1e-9


def codes_of(values: Array) -> Array:
    """Each value's place among the distinct ones. Gaps come last, as one value."""
    return np.unique(values, return_inverse=True)[1]


@dataclass
class Effects:
    """What the values of one column do to each of some standardised columns.

    A measurement's effect changes little from each value to the next. A code's jumps, as it would if its
    values were shuffled, so that `jagged` is about as large as `total`.

    Attributes:
        total: The share of the variance that lies between values, less what chance gives.
        jagged: The part of that which the neighbouring value does not share.
        errors: The evidence for jumps, in standard errors. The null is that neighbours have the same effect.
    """

    total: Array
    jagged: Array
    errors: Array

    @classmethod
    def of(cls, codes: Array, table: Array) -> "Effects":
        n_rows, sizes = len(codes), np.bincount(codes)
        count = len(sizes)
        membership = sparse.csc_array((np.ones(n_rows), codes, np.arange(n_rows + 1)), (count, n_rows))
        means = membership @ table / sizes[:, None]
        between = sizes @ means**2
        noise = np.maximum((np.einsum("ij,ij->j", table, table) - between) / max(n_rows - count, 1), _TINY)
        precision = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        steps = precision[:, None] * np.diff(means, axis=0) ** 2
        # The noise is itself an estimate, which matters when most values are in one row only.
        deviation = np.sqrt(_CAPPED_DEVIATION**2 / (count - 1) + 2 / max(n_rows - count, 1))
        return cls(
            (between - (count - 1) * noise) / (n_rows - sizes @ sizes / n_rows),
            (steps - noise).sum(axis=0) / (2 * precision.sum()),
            (np.minimum(steps / noise, _CAP).mean(axis=0) - _CAPPED_MEAN) / deviation,
        )


def shared_pairs(codes: Array) -> float:
    """How many pairs of rows have the same code."""
    sizes = np.unique(codes, return_counts=True)[1].astype(float)
    return float(sizes @ (sizes - 1) / 2)


def in_runs(codes: Array) -> bool:
    """Whether most rows have the code of the row before, as far more do than would in a shuffled file."""
    by_chance = 1 - shared_pairs(codes) / (len(codes) * (len(codes) - 1) / 2)
    return bool(np.mean(np.diff(codes) != 0) < 0.6 * by_chance)
