"""What the page says, against the library's own results and plain reference code."""

import html
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import oobforest
from oobforest.cli.main import app
from oobforest.reporting.cells import texts_of
from oobforest.reporting.confusion import Confusion
from oobforest.reporting.effects import effect_charts
from oobforest.reporting.juries import by_range
from oobforest.reporting.scales import DATE, NUMBER, Scale
from oobforest.reporting.survival import survival_chart
from oobforest.reporting.wording import Words
from tests import samples

pytestmark = pytest.mark.xdist_group("report")


def text_of(page, start="<main>", end="</main>"):
    part = page[page.index(start) :]
    part = re.sub("<style>.*?</style>", "", part[: part.index(end)], flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", part)).split())


def test_the_page_is_self_contained_and_says_how_to_read_each_figure(case):
    assert "<b>target" not in case.html
    assert case.html.count("</script>") == 2
    assert "http" not in case.html.replace("http-equiv", "")
    assert case.html.count("<figure") == case.html.count("<figcaption") > 5
    assert not re.search(r"\b(nan|inf|None)\b", text_of(case.html))


def test_a_forest_has_trees_and_bagging_has_models(written):
    assert "A forest of 30 trees learned from 400 rows and 5 columns" in text_of(written("markup").html)
    assert "member" not in text_of(written("markup").html)
    assert not re.search(r"\b(tree|forest)", text_of(written("bagging").html, '<section id="importance"'))
    assert all(row["reasons"] is None for row in written("bagging").data["rows"])


def test_errors_are_in_the_targets_units_beside_the_baselines(written):
    case = written("large_numbers")
    own, baseline = abs(case.y - case.model.oob_.predictions), abs(case.y - case.y.mean())
    assert f"The average error {own.mean():,.0f} {baseline.mean():,.0f}" in text_of(case.html)
    assert f"The largest error {own.max():,.0f} {baseline.max():,.0f}" in text_of(case.html)
    assert [case.data["rows"][place]["number"] for place in case.data["worst"]] == list(
        own.nlargest(10).index
    )


def test_importance_is_a_share_of_the_models_error(written):
    case = written("large_numbers")
    ranking = oobforest.importance(case.model, random_state=0)
    top, loss = ranking.order[0], np.mean((case.y - case.model.oob_.predictions) ** 2)
    assert f"{ranking.names[top]} +{ranking.values[top] / loss:,.1%}" in text_of(case.html)


def test_groups_get_both_scores_and_the_call(written):
    case = written("groups")
    findings, verdict = oobforest.audit(case.model, case.X, case.y), text_of(case.html, end="</section>")
    assert len(findings.findings[0].comparison) == 2
    for side in findings.findings[0].comparison:
        assert f"{side.label} {side.score:.3f} R² baseline" in verdict
    assert findings.call in verdict


def test_a_forecast_leads_with_the_forward_score(written):
    verdict = text_of(written("forecast").html, '<dl id="comparison"', "</section>")
    assert verdict.startswith("later rows")
    assert verdict.index("repeating the last known value") < verdict.index("Out-of-bag R²")


def test_a_tuned_forest_says_what_it_chose(written):
    case = written("auto")
    assert all(name in text_of(case.html, '<figure id="parts"').lower() for name in case.model.summary_.parts)


@pytest.mark.parametrize("name", ["markup", "many_classes", "large_numbers", "auto"])
def test_reasons_are_those_of_explain_and_end_at_the_prediction(written, name):
    case = written(name)
    oob, values = case.model.oob_, oobforest.explain(case.model).values
    for row in case.data["rows"][::15]:
        number, reasons = row["number"], row["reasons"]
        if values.ndim == 2:
            effects = values[number]
            assert reasons["end"] == row["predicted"]
        else:
            channel = 1 if values.shape[2] == 2 else oob.probabilities[number].argmax()
            effects = 100 * values[number, :, channel]
            assert str(case.model.classes_[channel]) in reasons["measure"]
            end = float(re.search(r"[\d.]+", reasons["end"])[0])
            assert end == pytest.approx(100 * oob.probabilities[number, channel], abs=0.51)
        assert reasons["steps"][0]["column"] == abs(effects).argmax()
        for step in reasons["steps"]:
            shown = float(step["text"].replace("−", "-").replace(",", ""))
            assert shown == pytest.approx(effects[step["column"]], abs=0.051, rel=1e-3)


def test_votes_are_those_of_the_jury(written):
    case = written("auto")
    for row in case.data["rows"][::30]:
        said = pd.Series(case.model.oob_.jury(row["number"]).predictions.astype(str))
        assert dict(row["votes"]) == said.value_counts().to_dict()


def test_effects_are_partial_dependence_on_one_scale(written):
    model = written("forecast").model
    charts = effect_charts(model, {0: "a", 3: "b"}, Words.of(model.oob_, "y"))
    assert charts[0].y == charts[1].y
    for chart, column in zip(charts, (0, 3), strict=True):
        result = oobforest.partial_dependence(model, column)
        np.testing.assert_allclose([chart.series[0].x, chart.series[0].y], [result.grid, result.values])
        assert chart.y.low < result.values.min() < result.values.max() < chart.y.high


def test_survival_shows_the_curves_of_the_models_own_plot(written):
    case = written("survival")
    oob = case.model.oob_
    chart, lines = survival_chart(oob.observed, oob.judged, Words.of(oob, "time")), oob.plot().lines
    assert len(chart.series) == 6
    for series, line in zip(chart.series, lines, strict=False):
        np.testing.assert_allclose(np.column_stack([series.x, series.y]), line.get_path().vertices)
    assert chart.title in text_of(case.html)
    for row in case.data["rows"]:
        assert row["actual"].startswith("event at" if case.y["event"][row["number"]] else "no event by")
        assert row["predicted"] == f"risk {row['reasons']['end']}"


def test_classes_that_are_not_shown_are_still_counted(written):
    case = written("too_many_classes")
    oob = case.model.oob_
    confusion, counts = Confusion.of(oob.observed, oob.judged), confusion_matrix(case.y, oob.predictions)
    assert confusion.counts.shape == (30, 31)
    assert confusion.counts.sum(axis=1).tolist() == [10] * 30
    np.fill_diagonal(counts, 0)
    actual, said = case.model.classes_[list(divmod(counts.argmax(), 40))]
    assert confusion.pairs[0][:3] == (actual, said, str(counts.max()))


@pytest.mark.parametrize("positive", ["female", "male"])
def test_the_command_names_its_file_and_follows_the_positive_class(tmp_path, positive):
    path = tmp_path / "page.html"
    options = ["--target", "sex", "--trees", "20", "--positive", positive, "--report", str(path)]
    assert CliRunner().invoke(app, ["fit", str(samples.PENGUINS), *options]).exit_code == 0
    page = path.read_text(encoding="utf-8")
    assert "columns of penguins.csv" in text_of(page)
    assert set(re.findall(r"probability of (?:“|\\u201c)(\w+)", page)) == {positive}


def test_a_pipeline_keeps_its_names_and_a_wide_table_shows_its_top_columns(monkeypatch):
    X, y = samples.linear(60)
    X = pd.DataFrame(X, columns=["alpha", "beta", "gamma", "delta"])
    model = make_pipeline(StandardScaler(), oobforest.RandomForestRegressor(10, random_state=0)).fit(X, y)
    assert "alpha" in text_of(oobforest.report(model, X, y).html, '<section id="dependence"', "</section>")
    monkeypatch.setattr("oobforest.reporting.rows._MOST_COLUMNS", 5)
    X = sparse.hstack([samples.linear(60)[0], sparse.csr_array((60, 56))], format="csr")
    page = oobforest.report(oobforest.RandomForestRegressor(10, random_state=0).fit(X, y), X, y).html
    assert "most important of 60 columns" in text_of(page)


@pytest.mark.parametrize("library", [pd, pl])
def test_cells_are_not_rounded(library):
    columns = {
        "a": [0.1 + 0.2, None],
        "b": np.array([0.1, 3], np.float32),
        "c": [2**53 + 1, -1],
        "d": np.array(["2020-01-02", "2020-01-02T03:04:05"], "datetime64[us]"),
        "e": ["\x1b", None],
    }
    assert [texts_of(library.DataFrame(columns), column) for column in range(5)] == [
        ["0.30000000000000004", "missing"],
        ["0.1", "3"],
        ["9007199254740993", "-1"],
        ["2020-01-02", "2020-01-02 03:04:05"],
        ["\\x1b", "missing"],
    ]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-100, 100), st.floats(1, 10), st.integers(-9, 13), st.sampled_from([20, 30]))
def test_ticks_say_where_they_are_and_have_room(start, span, power, room):
    scale = Scale.around(np.array([start, start + span]) * 10.0**power, NUMBER, room)
    assert len(scale.ticks) >= 2
    for place, label in scale.ticks:
        number = label.replace(",", "").replace("k", "e3").replace("M", "e6").replace("B", "e9")
        number = number.replace("T", "e12")
        assert scale.place(float(number)) == pytest.approx(place, abs=0.011)
    assert np.diff([place for place, _ in scale.ticks]).min() * room / 100 > scale.longest


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-1e9, 2e9), st.floats(1, 10), st.integers(1, 9))
def test_dates_get_ticks_at_any_span(start, span, power):
    scale = Scale.around([start, start + span * 10**power], DATE, 30)
    assert scale.ticks
    for place, label in scale.ticks:
        assert scale.place(np.datetime64(label, "s").astype(float)) == place


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(-5000, 5000), min_size=2, max_size=30, unique=True))
def test_each_vote_is_counted_in_its_range(tenths):
    votes = np.array(tenths) / 10
    ranges = by_range(votes)
    assert sum(count for _, count in ranges) == len(votes)
    for label, count in ranges:
        low, high = map(float, label.replace(",", "").split(" to "))
        assert count == ((low <= votes) & (votes < high)).sum()
