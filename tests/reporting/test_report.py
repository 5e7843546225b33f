"""The page, in headless Chromium."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import oobforest
from tests import samples

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SCRIPT = "</script><b>=1+1"


@pytest.fixture(scope="module", params=["classes", "numbers"])
def written(request, tmp_path_factory):
    X, y = samples.mixed()
    X = X.rename(columns={"x": "<b>$x$", "few": "[red]{{7*7}}"}).replace("a", SCRIPT)
    y = pd.Series(np.where(y > 2, SCRIPT, "$\\no{") if request.param == "classes" else y, name="<b>target")
    model = (
        oobforest.RandomForestClassifier if request.param == "classes" else oobforest.RandomForestRegressor
    )(40, random_state=0).fit(X, y)
    path = tmp_path_factory.mktemp("pages") / "report.html"
    oobforest.report(model, X, y, path)
    return model, path


def test_the_page_is_self_contained_and_escaped(written):
    page = written[1].read_text()
    assert "<b>" not in page
    assert "http" not in page.replace("http-equiv", "")
    sections = [
        page.index(f'id="{name}"')
        for name in ("verdict", "findings", "curve", "importance", "dependence", "errors", "explorer")
    ]
    assert sections == sorted(sections)


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
@pytest.mark.parametrize("width", [1200, 380])
def test_it_works_in_a_browser(written, width):
    model, path = written
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        page, trouble = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(path.as_uri())
        assert page.inner_text("h1") == "Predicting <b>target"
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for choose in (
            lambda: page.locator("[data-row]").nth(3).click(),
            lambda: page.click("#grid"),
            lambda: page.select_option("#row", index=5),
        ):
            before = page.input_value("#row")
            choose()
            row = page.input_value("#row")
            counts = page.locator("#votes td:nth-child(2)").all_inner_texts()
            assert row != before
            assert sum(map(int, counts)) == len(model.oob_.jury(int(row)).members)
        assert trouble == []
