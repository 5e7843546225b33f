import numpy as np
import pytest

from oobforest.auditing.outcomes import Drop, Outcome
from oobforest.metrics.base import Observed
from oobforest.metrics.lookup import METRICS
from oobforest.tasks.regression import Regression


def drop(before, after, metric, seed=0, n=2000):
    """Between estimates whose errors have these sizes, for a target of variance 1."""
    rng = np.random.default_rng(seed)
    observed = Observed.of(Regression(1), rng.normal(size=(n, 1)))
    estimates = (observed.y + size * rng.normal(size=(n, 1)) for size in (before, after))
    return Drop.between(*(Outcome.of(observed, np.arange(n), own) for own in estimates), METRICS[metric])


def test_a_drop_must_matter_in_the_metric_that_is_shown():
    by_r2, by_rmse = drop(0.1, 0.2, "r2"), drop(0.1, 0.2, "rmse")
    assert [by_r2.share, by_rmse.share] == pytest.approx([0.03, 0.1], rel=0.1)
    assert (by_r2.shows(), by_r2.matters(), by_rmse.matters()) == (True, False, True)


@pytest.mark.parametrize("metric", ["r2", "mae"])
def test_under_the_null_the_evidence_is_standard_normal(metric):
    errors = [drop(0.7, 0.7, metric, seed, 200).errors for seed in range(300)]
    assert [np.mean(errors), np.std(errors)] == pytest.approx([0, 1], abs=0.15)
