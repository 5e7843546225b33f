"""The page, in headless Chromium."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from oobforest.reporting.report import Report

pytestmark = pytest.mark.xdist_group("report")

FIND_FAULTS = Path(__file__).with_name("layout.js").read_text()
PAPER = 688  # pixels between the margins of A4
VIEWS = [("screen", 390), ("screen", 1280), ("print", PAPER)]


def view(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})


def test_no_text_is_clipped_or_overlaps(page, case):
    page.goto(case.path.as_uri())
    # The check cannot see into an image, so the words of charts must be in the page itself.
    assert page.locator("img, object, embed").count() == 0
    for media, width in VIEWS:
        view(page, media, width)
        assert page.evaluate(FIND_FAULTS) == [], (media, width)


@pytest.mark.parametrize(
    ("fault", "style"),
    [
        ("clipped", "#worst td { white-space: nowrap; overflow: hidden; max-width: 40px }"),
        ("clipped", ".frame { margin-left: 0 }"),
        ("overlap", ".across span { font-size: 60px }"),
        ("tiny", ".key { font-size: 6px }"),
        ("the page scrolls", "pre, h1 { white-space: pre; width: 2000px }"),
    ],
)
def test_the_check_sees_faults(page, written, fault, style):
    page.goto(written("large_numbers").path.as_uri())
    page.add_style_tag(content=style)
    assert any(found.startswith(fault) for found in page.evaluate(FIND_FAULTS))


def test_no_view_loses_values_counts_keys_or_bars(page, written):
    case = written("many_classes")
    page.goto(case.path.as_uri())
    counts = confusion_matrix(case.y, case.model.oob_.predictions)
    for media, width in VIEWS:
        view(page, media, width)
        cells = page.locator(".matrix tbody td:visible").all_inner_texts()
        assert [int(cell.split()[0]) for cell in cells if cell] == counts[counts > 0].tolist()
        assert all(name in page.inner_text(".matrix") for name in case.model.classes_)
        assert page.locator("#worst tbody td:visible").count() == 10 * 7
        assert page.locator("#values dd:visible").count() == case.X.shape[1]
        for marks in (".key i", "#votes i", "#reasons i"):
            assert page.locator(marks + ":visible").count() == page.locator(marks).count() > 0
    assert page.evaluate("getComputedStyle(document.querySelector('#votes i')).printColorAdjust") == "exact"


def test_no_two_classes_share_a_colour(page, written):
    page.goto(written("many_classes").path.as_uri())
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        keys = page.locator("#dependence .key span").evaluate_all(
            "keys => keys.map(key => [key.textContent, getComputedStyle(key.firstChild).color])"
        )
        names, colours = map(set, zip(*keys, strict=True))
        assert len(names) == len(colours) == len(set(map(tuple, keys))) > 5


def test_it_follows_the_dark_theme_but_prints_light(page, written):
    page.goto(written("markup").path.as_uri())
    for media, scheme, is_dark in [
        ("screen", "light", False),
        ("screen", "dark", True),
        ("print", "dark", False),
    ]:
        page.emulate_media(media=media, color_scheme=scheme)
        paper, ink = page.evaluate(
            "['backgroundColor', 'color'].map(part => +getComputedStyle(document.body)[part].match(/\\d+/))"
        )
        assert (ink - paper if is_dark else paper - ink) > 150


@pytest.mark.parametrize("name", ["markup", "large_numbers", "auto"])
def test_a_picked_row_shows_its_votes_and_values(page, written, name):
    case = written(name)
    page.goto(case.path.as_uri())
    for choose in (
        lambda: page.locator("[data-row]").nth(3).click(),
        lambda: page.click("#grid"),
        lambda: page.select_option("#row", index=5),
    ):
        before = page.input_value("#row")
        choose()
        row = page.input_value("#row")
        assert row != before
        assert page.inner_text("#summary").startswith(f"Row {row}.")
        counts = page.locator("#votes td:nth-child(2)").all_inner_texts()
        assert sum(map(int, counts)) == len(case.model.oob_.jury(int(row)).members)
        value = np.asarray(case.X)[int(row), 0]
        shown = page.locator("#values dd").first.inner_text()
        assert shown == "missing" if np.isnan(value) else float(shown) == value


def test_users_text_stays_text(page, written):
    page.goto(written("markup").path.as_uri())
    assert page.inner_text("h1") == "Predicting <b>target"
    assert page.locator("#values dt").all_inner_texts()[:2] == ["<b>$x$", "[red]{{7*7}}"]
    assert "</script><b>=1+1" in page.inner_text("#summary")


def test_the_box_and_the_panel_agree_after_back(page, written):
    def picked():
        row = page.input_value("#row")
        assert page.inner_text("#summary").startswith(f"Row {row}.")
        return row

    page.goto(written("markup").path.as_uri())
    page.select_option("#row", index=7)
    chosen = picked()
    page.goto("about:blank")
    page.go_back()
    assert picked() == chosen
    page.locator("[data-row]").nth(2).click()
    assert picked() != chosen
    page.go_back()
    page.wait_for_function("row => document.getElementById('row').value === row", arg=chosen)
    page.reload()
    assert picked() == chosen


def test_it_works_in_a_notebook(page, written):
    case = written("markup")
    page.set_content(Report(case.html)._repr_html_())
    frame = page.frame_locator("iframe")
    link = frame.locator("[data-row]").nth(1)
    link.dispatch_event("click")
    assert frame.locator("#summary").inner_text().startswith(f"Row {link.inner_text()}.")
