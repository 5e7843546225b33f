"""`shrinkage="auto"` on a plain forest."""

import numpy as np

from oobforest.auto.sample import Draws, Sample
from oobforest.ensemble.fit import Fit

# In rows. The last is strong enough to predict the mean of any table.
_STRENGTHS = (0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 3e3, 1e4, 1e5, 1e9)


def choose_shrinkage(fit: Fit) -> float:
    """The strength with the lowest out-of-bag squared error or Brier score. One walk scores them all."""
    if fit.why_no_oob:
        raise ValueError(f"shrinkage='auto' needs out-of-bag rows, but {fit.why_no_oob}.")
    training, forest, sample = fit.training, fit.oob.ensemble, Sample.of(fit.training)
    draws = Draws(training, sample)
    draws.extend(len(forest))
    judges, strengths = draws.judges, draws.row_weight * np.array(_STRENGTHS)
    sums = sample.departures(forest.trees, judges, strengths, forest.n_jobs)
    sums += np.einsum("br,bk->rk", judges, draws.means)
    sizes, weights = judges.sum(axis=0), sample.observed.weights
    if (class_weights := training.sampling.class_weights) is not None:
        weights = weights * np.prod(class_weights[sample.observed.channels], axis=1)
    errors = sums / np.maximum(sizes, 1)[:, None] - sample.targets
    return float(strengths[np.einsum("srk,srk,r->s", errors, errors, weights * (sizes > 0)).argmin()])
