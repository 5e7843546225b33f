"""Every result prints, shows, plots and becomes a frame, whatever the user's text holds."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import oobforest
from oobforest.ensemble.plots import reliability_bins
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


@pytest.mark.parametrize("k", [2, 4])
def test_class_plots_show_the_figures_of_scikit_learn(k):
    X, y = samples.classes(k=k)
    oob = oobforest.RandomForestClassifier(40, random_state=0).fit(X, y).oob_
    is_last, chances = y == k - 1, oob.probabilities[:, -1]

    def last_class(kind):
        (line,) = (line for line in oob.plot(kind=kind).lines if line.get_label().strip() == str(k - 1))
        return line.get_xydata()

    false, true, _ = metrics.roc_curve(is_last, chances, drop_intermediate=False)
    np.testing.assert_allclose(last_class("roc"), np.column_stack([false, true]))
    precision, recall, _ = metrics.precision_recall_curve(is_last, chances)
    np.testing.assert_allclose(
        last_class("precision_recall")[1:], np.column_stack([recall, precision])[-2::-1]
    )
    shares = metrics.confusion_matrix(y, oob.predictions, normalize="true")
    np.testing.assert_allclose(oob.plot(kind="confusion").images[0].get_array(), shares)
    weights, predicted, happened = reliability_bins(oob.observed, oob.judged)
    np.testing.assert_allclose(oob.plot(kind="reliability").lines[-1].get_xydata().T, [predicted, happened])
    assert np.average(happened, weights=weights) == pytest.approx(is_last.mean() if k == 2 else oob.score())


def test_many_classes_keep_their_counts_and_distinct_names():
    X, y = samples.classes(k=19)
    names = np.array([f"a class whose name is long, number {k}, and goes on for a while" for k in range(19)])
    oob = oobforest.RandomForestClassifier(20, random_state=0).fit(X, names[y]).oob_
    ax = oob.plot(kind="confusion")
    assert len({label.get_text() for label in ax.get_yticklabels()}) == 19
    assert sum(int(text.get_text()) for text in ax.texts) == len(y)
    assert ax.images[0].colorbar is not None
    assert len({text.get_text() for text in oob.plot(kind="roc").get_legend().texts}) == 10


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
