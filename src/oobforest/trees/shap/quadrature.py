"""Gauss-Legendre rules on the interval from 0 to 1."""

import functools

import numpy as np
from numpy.polynomial.legendre import legder, leggauss, legval

from oobforest.compiled.buffers import Array

MOST_POINTS = 16  # in one walk of a tree; a longer rule takes several walks
# On a path of d columns, the error of n points falls as exp(-2n²/d). This factor puts it below rounding.
_SQUARED_POINTS_PER_COLUMN = 20
_NEWTON_STEPS = 4


def count_points(columns: Array) -> Array:
    """How many points a tree needs, if its paths have at most so many distinct columns."""
    exact = np.maximum((columns + 1) // 2, 1)
    enough = np.ceil(np.sqrt(_SQUARED_POINTS_PER_COLUMN * columns) / MOST_POINTS) * MOST_POINTS
    return np.minimum(exact, np.maximum(enough, 1)).astype(np.int64)


@functools.cache
def rule(n_points: int) -> Array:
    """The points, and under them their weights."""
    # LAPACK's last bits depend on the processor, so its roots are rounded and then found again.
    roots = leggauss(n_points)[0].round(6)
    polynomial = np.append(np.zeros(n_points), 1.0)
    derivative = legder(polynomial)
    for _ in range(_NEWTON_STEPS):
        roots = roots - legval(roots, polynomial) / legval(roots, derivative)
    slopes = legval(roots, derivative)
    return np.array([(roots + 1) / 2, 1 / ((1 - roots) * (1 + roots) * slopes * slopes)])
