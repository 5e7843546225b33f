"""Score tests of whether residuals follow some directions, with errors that go together within units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import betaincc, chdtrc

from oobforest.compiled.buffers import Array

_NEGLIGIBLE = 1e-6  # of a unit vector's length: less is rounding error


def orthonormal(vectors: Array) -> Array:
    """A basis of what some columns span, without directions of negligible length."""
    squares, turns = np.linalg.eigh(vectors.T @ vectors)
    kept = squares > _NEGLIGIBLE**2
    return vectors @ (turns[:, kept] / np.sqrt(squares[kept]))


@dataclass(frozen=True, eq=False)
class ScoreTests:
    """Each test gives the larger of two p-values.

    One takes its variance from the scores themselves, which allows for units and for uneven noise. The other
    assumes even noise, and guards against the first where a rare class happens to be absent from some rows.
    """

    units: Array  # each row's, counted from 0
    overlap: float = 1.0  # how much the likeness of neighbouring units raises a variance

    @cached_property
    def _totals(self) -> sparse.csr_array:
        rows = np.arange(len(self.units))
        return sparse.csr_array((np.ones(len(rows)), (self.units, rows)))

    def any_of(self, directions: Array, residuals: Array) -> float:
        """Whether any column of the residuals follows any of some orthonormal directions."""
        residuals = orthonormal(residuals)
        freedom = directions.shape[1] * residuals.shape[1]
        if not 0 < freedom < self._totals.shape[0]:
            return 1.0
        even = len(residuals) * np.sum((directions.T @ residuals) ** 2)
        scores = (directions[:, :, None] * residuals[:, None, :]).reshape(len(residuals), -1)
        return max(float(chdtrc(freedom, even)), self._hotelling(scores, 1))

    def positive(self, direction: Array, residuals: Array, offsets: Array, inflation: float) -> float:
        """Whether the rows' products of the two, less their offsets, have a mean above 0.

        The variance of that mean is `inflation` times what it would be if units were independent.
        """
        scores = np.einsum("ij,ij->i", direction, residuals) - offsets
        variance = np.sum((direction.T @ direction) * (residuals.T @ residuals)) / len(scores)
        if scores.sum() <= 0 or variance <= 0 or self._totals.shape[0] < 2:
            return 1.0
        even = float(chdtrc(1, scores.sum() ** 2 / variance / inflation))
        return max(even, self._hotelling(scores[:, None], inflation)) / 2

    def _hotelling(self, scores: Array, inflation: float) -> float:
        totals = self._totals @ scores
        basis = orthonormal(totals / (np.linalg.norm(totals) or 1))
        n_units, freedom = basis.shape
        if freedom == 0:
            return 1.0
        share = min(np.sum(basis.sum(axis=0) ** 2) / n_units, 1)  # of the totals' squares, in their mean
        share /= share + inflation * self.overlap * (1 - share)
        return float(betaincc(freedom / 2, (n_units - freedom) / 2, share))
