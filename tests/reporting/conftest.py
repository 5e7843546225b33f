"""Pages that are hard to lay out, each made once, and a browser to open them in."""

import functools
import json
import os
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.linear_model import Ridge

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
LONG = "number_of_calls_to_customer_service_in_the_last_twelve_months_"
TREES = {"n_estimators": 30, "random_state": 0}


def markup():
    X, y = samples.mixed()
    X = X.rename(columns={"x": "<b>$x$", "few": "[red]{{7*7}}"}).replace("a", SCRIPT)
    y = pd.Series(np.where(y > 2, SCRIPT, "$\\no{"), name="<b>target")
    return oobforest.RandomForestClassifier(**TREES).fit(X, y), X, y


def long_names():
    X, y = samples.mixed()
    X["many"] = "a level with a very long name, which differs only at its end: " + X["many"]
    X["x"] = 1e9 * X["x"] + 0.123456
    return X.add_prefix(LONG), y


def many_classes(count=19):
    X, y = long_names()
    ranks = y.argsort().argsort() * count // len(y)
    y = pd.Series([f"diaporthe-pod-and-stem-blight-of-the-variety-{rank}" for rank in ranks], name=LONG)
    return oobforest.RandomForestClassifier(**TREES).fit(X, y), X, y


def large_numbers():
    X, y = long_names()
    y = pd.Series(1e8 * y, name=LONG)
    return oobforest.RandomForestRegressor(**TREES).fit(X, y), X, y


def groups():
    X, y, entities = samples.grouped(0)
    X = pd.DataFrame(X).add_prefix(LONG).assign(**{LONG + "patient": [f"p{own}" for own in entities]})
    return oobforest.RandomForestRegressor(**TREES).fit(X, y), X, y


def forecast():
    X, y, time = samples.series(0, 400)
    return oobforest.RandomForestRegressor(**TREES).fit(X, y, time=time), X, y


def auto():
    X, y = samples.classes(200, k=3)
    return oobforest.AutoForestClassifier(random_state=0).fit(X, y), X, y


def survival():
    X, risk = samples.linear(200)
    rng = np.random.default_rng(0)
    event, censoring = rng.exponential(np.exp(-risk / 2)), rng.exponential(3, len(X))
    y = pd.DataFrame({"event": event < censoring, "time": np.minimum(event, censoring)})
    return oobforest.RandomSurvivalForest(**TREES).fit(X, y), X, y


def bagging():
    X, y = samples.linear(100)
    return oobforest.BaggingRegressor(Ridge(), 4, random_state=0).fit(X, y), X, y


CASES = {
    case.__name__: case for case in (markup, many_classes, large_numbers, groups, forecast, auto, bagging)
}
CASES["survival"] = survival
CASES["too_many_classes"] = functools.partial(many_classes, 40)


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    @functools.cache
    def write(name):
        model, X, y = CASES[name]()
        path = tmp_path_factory.mktemp("pages") / "report.html"
        html = oobforest.report(model, X, y, path).html
        data = json.loads(re.search('id="data">(.*?)</script>', html)[1])
        return SimpleNamespace(model=model, X=X, y=y, path=path, html=html, data=data)

    return write


@pytest.fixture(params=CASES)
def case(request, written):
    return written(request.param)


@pytest.fixture(scope="module")
def tab():
    if CHROMIUM is None:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )
        yield browser.new_page(offline=True)


@pytest.fixture
def page(tab):
    """The test fails if the page logs anything."""
    trouble = []

    def note(message):
        trouble.append(str(message))

    tab.goto("about:blank")
    tab.emulate_media(media="screen", color_scheme="light")
    tab.set_viewport_size({"width": 1280, "height": 800})
    for event in ("pageerror", "console"):
        tab.on(event, note)
    yield tab
    for event in ("pageerror", "console"):
        tab.remove_listener(event, note)
    assert trouble == []
