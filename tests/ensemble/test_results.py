"""Every result prints, shows, plots and becomes a frame, whatever the user's text holds."""

import io

import numpy as np
import pandas as pd
import pytest

import oobforest
from tests import samples

NASTY = ["<b>", "[red]", "$\\nope{x$", "\x1b[31m"]


@pytest.fixture(scope="module")
def fitted():
    X, y = samples.classes()
    X, y = pd.DataFrame(X, columns=NASTY), np.array(["<b>", "$\\nope{x$\x1b"])[y]
    return oobforest.RandomForestClassifier(30, random_state=0).fit(X, y), X, y


@pytest.mark.parametrize(
    "make",
    [
        lambda model, X, y: model.oob_,
        lambda model, X, y: model.oob_.curve(),
        lambda model, X, y: model.oob_.jury(3),
        lambda model, X, y: oobforest.importance(model),
        lambda model, X, y: oobforest.calibrate(model, "sigmoid").calibration_,
        lambda model, X, y: oobforest.choose_threshold(model, budget=0.2),
        lambda model, X, y: oobforest.OOBSearch(model, {"max_depth": [1, None]}).fit(X, y).results_,
    ],
)
def test_results_keep_text_as_text(fitted, make):
    result = make(*fitted)
    assert "\x1b" not in repr(result)
    assert "<b>" not in result._repr_html_()
    assert len(result.to_frame()) > 1
    result.plot().figure.savefig(io.BytesIO())


@pytest.mark.parametrize("kind", ["confusion", "reliability", "roc", "precision_recall"])
@pytest.mark.parametrize("k", [2, 4])
def test_class_plots_draw(kind, k):
    ax = oobforest.RandomForestClassifier(30).fit(*samples.classes(k=k)).oob_.plot(kind=kind)
    assert ax.lines or ax.images


def test_residuals_are_actual_less_predicted():
    X, y = samples.linear()
    oob = oobforest.RandomForestRegressor(30).fit(X, y).oob_
    np.testing.assert_allclose(oob.plot().collections[0].get_offsets()[:, 1], y - oob.predictions)


def test_one_tree_prints_and_draws(fitted):
    tree = oobforest.DecisionTreeRegressor(max_depth=1).fit(
        pd.DataFrame({"size": ["s", "m", "l", "l"]}), [1, 1, 5, 5]
    )
    assert (
        tree.to_text()
        == "all rows: 3.000 (4 rows)\n|   size in 'm', 's': 1.000 (2 rows)\n|   size in 'l': 5.000 (2 rows)"
    )
    ax = fitted[0].estimators_[0].plot(max_depth=2)
    ax.figure.savefig(io.BytesIO())
    assert len(ax.texts) >= 5
