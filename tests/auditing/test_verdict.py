import numpy as np
import pytest

from oobforest import audit
from oobforest.auditing.verdict import Verdict
from oobforest.metrics.base import Observed
from oobforest.metrics.intervals import score_interval
from oobforest.metrics.lookup import METRICS
from oobforest.tasks.regression import Regression
from tests.auditing.helpers import forest_for, panel, prices, table


def verdict(X, y, **design):
    model = forest_for(y).fit(X, y, **design)
    return Verdict.of(model.oob_, None, audit(model, X, y))


def test_errors_are_in_the_units_of_the_target():
    X, y = table()
    found = verdict(X, y)
    assert found.baseline_error == pytest.approx(np.abs(y - y.mean()).mean())
    assert found.error == pytest.approx(1.5 * 0.8, rel=0.15)
    assert (found.comparison, found.command, found.in_doubt) == ([], None, False)


def test_a_small_fall_and_a_large_one_get_different_headlines():
    small, large = verdict(*panel(30, 20, effect=0.4)), verdict(*panel(effect=6))
    assert "beats" in small.headline
    assert "a little worse" in small.headline
    assert "better than the baseline" in large.headline
    assert (small.in_doubt, large.in_doubt) == (False, True)
    assert [side.label for side in large.comparison] == ["a known 'q'", "a new 'q'"]
    assert large.command == "model.fit(X.drop(columns=['q']), y, groups=X['q'])"


def test_a_forecast_that_loses_is_not_praised():
    found = verdict(*prices(), time=np.arange(500))
    assert found.forward.score < 0.1
    assert "Repeating the last known value does better" in found.headline
    assert "beats" not in found.headline


@pytest.mark.parametrize("metric", ["r2", "mse", "rmse", "mae"])
@pytest.mark.parametrize("seed", range(5))
def test_an_interval_never_reaches_an_error_of_zero(metric, seed):
    rng, units = np.random.default_rng(seed), np.arange(300) // 100
    y = rng.normal(size=(300, 1))
    observed, estimates = (
        Observed.of(Regression(1), y),
        y + 0.2 * rng.normal(size=y.shape) * units[:, None] ** 2,
    )
    score, perfect = METRICS[metric](observed, estimates), float(metric == "r2")
    bounds = score_interval(
        METRICS[metric], observed, estimates, units, abs(score - perfect) * rng.random(), 0.95
    )
    assert bounds[0] < score < bounds[1]
    assert perfect not in bounds
    assert bounds[1] < 1 if perfect else bounds[0] > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_intervals_and_findings_do_not_depend_on_the_unit(metric):
    X, y = panel()
    found = []
    for unit in (1, 2.0**300):
        model = forest_for(y).fit(X, y * unit)
        assert [finding.kind for finding in audit(model, X, y * unit, metric=metric) if finding.serious] == [
            "groups"
        ]
        found.append(np.array(model.oob_.interval(metric)) / (unit if metric == "rmse" else 1))
    assert found[1] == pytest.approx(found[0])
