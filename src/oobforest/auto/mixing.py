"""Weights for candidate predictions, by non-negative least squares on their out-of-bag values.

A candidate is a departure from the mean, so weights of zero predict the mean. Candidates and targets are both
centred on the rows that choose the weights, as a bag's own trees are.
"""

import numpy as np
from scipy.optimize import nnls

from oobforest.auto.additive import effective
from oobforest.compiled.buffers import Array
from oobforest.tasks.base import weighted_mean

# A weight's prior variance is one over this. Without it, few rows would put all weight on a lucky candidate.
_PRIOR = 1.0
_JITTER = 1e-10  # of a candidate's own square: near copies must leave the equations solvable


class LeastSquares:
    """The normal equations under each of several weightings of the rows.

    Args:
        candidates: Candidates by rows by width.
        targets: Rows by width.
        weightings: For each, a weight for every row; 0 leaves a row out.
    """

    def __init__(self, candidates: Array, targets: Array, weightings: Array) -> None:
        width = targets.shape[1]
        table = np.concatenate([candidates, targets[None]]).transpose(1, 2, 0).copy()
        self.products = np.zeros((len(weightings), len(candidates) + 1, len(candidates) + 1))
        self.n_values, self.variances = np.ones(len(weightings)), np.zeros(len(weightings))
        for place, weights in enumerate(weightings):
            if len(rows := np.flatnonzero(weights > 0)):
                weights, own = effective(weights[rows]), table.take(rows, axis=0)
                own -= weighted_mean(own, weights)
                if np.ptp(weights):
                    own *= np.sqrt(weights)[:, None, None]
                flat = own.reshape(len(rows) * width, -1)
                products = flat.T @ flat
                self.products[place] = products / (products[-1, -1] or np.inf)
                self.variances[place] = products[-1, -1] / weights.sum()
                self.n_values[place] = weights.sum() * max(width - 1, 1)

    def solve(self, allowed: Array) -> Array:
        """Weightings by candidates: their weights, which are 0 where they are not allowed."""
        weights, chosen = np.zeros((len(self.products), len(allowed))), np.flatnonzero(allowed)
        if len(chosen) == 0:
            return weights
        grams, moments = self.products[:, chosen[:, None], chosen], self.products[:, chosen, -1]
        squares = np.einsum("wii->wi", grams)  # a view
        noise = np.clip((1 - 2 * moments + squares).min(axis=1), _JITTER, 1) / self.n_values
        squares += _PRIOR * noise[:, None] + _JITTER * squares
        roots = np.linalg.cholesky(grams)
        for own, root, goal in zip(weights, roots, np.linalg.solve(roots, moments[:, :, None]), strict=True):
            own[chosen] = nnls(root.T, goal[:, 0], maxiter=100 * len(chosen))[0]
        return weights

    def losses(self, weights: Array) -> Array:
        """Under each weighting, the squared error of its weights as a share of the mean's."""
        signed = np.column_stack([weights, np.full(len(weights), -1.0)])
        return np.einsum("wi,wij,wj->w", signed, self.products, signed)
