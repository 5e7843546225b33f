import os
import signal
import threading
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.linear_model import Ridge

import oobforest
from oobforest import BaggingRegressor, RandomForestClassifier, RandomForestRegressor
from tests import samples

pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def client():
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit="2GB"
    ) as client:
        yield client


@pytest.mark.parametrize(
    "model", [RandomForestRegressor(20, random_state=0), BaggingRegressor(Ridge(), 20, random_state=0)]
)
def test_a_cluster_gives_the_local_model(client, model):
    X, y, groups = samples.grouped(0)
    local = model.fit(X, y, groups=groups).predict(X), model.oob_prediction_
    np.testing.assert_equal(
        (model.fit(X, y, groups=groups, client=client).predict(X), model.oob_prediction_), local
    )


def partitioned(X, y, n=6, **more):
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y, **more), npartitions=n)
    return frame.drop(columns=["y", *more]), frame


def test_a_sorted_table_scores_as_a_shuffled_one(client, tmp_path):
    X, y = samples.classes(12_000, 3)
    scores = []
    for rows in (np.arange(12_000), np.argsort(y)):
        features, frame = partitioned(X[rows], np.array(list("abc"))[y[rows]])
        model = RandomForestClassifier(50, max_samples=1500, random_state=0).fit(
            features, frame["y"], client=client
        )
        scores.append(model.oob_score_)
    assert scores[0] == pytest.approx(scores[1], abs=0.012)
    assert scores[0] == pytest.approx(
        RandomForestClassifier(50, max_samples=1500).fit(X, y).oob_score_, abs=0.015
    )
    assert oobforest.importance(model, n_repeats=1).order[:2].tolist() == [0, 1]
    model.save(tmp_path / "model")
    lazy = model.predict(features)
    assert isinstance(lazy, dd.Series)
    assert lazy.compute().tolist() == oobforest.load(tmp_path / "model").predict(features.compute()).tolist()


def test_the_score_follows_a_chosen_threshold(client):
    X, y = samples.classes(1000, 2)
    features, frame = partitioned(X, y, 2)
    model = RandomForestClassifier(25, random_state=0).fit(features, frame["y"], client=client)
    rule = oobforest.choose_threshold(model, costs=(1, 20))
    assert rule.model.oob_.score("error") == pytest.approx(rule.cost)
    assert rule.model.oob_.score("brier") == model.oob_.score("brier")


def test_groups_hold_across_partitions(client):
    X, y, groups = samples.grouped(0, 200, 20)
    rows = np.random.default_rng(0).permutation(len(y))
    features, frame = partitioned(X[rows], y[rows], g=groups[rows])
    model = RandomForestRegressor(40, random_state=0).fit(
        features, frame["y"], groups=frame["g"], client=client
    )
    assert model.oob_score_ == pytest.approx(
        RandomForestRegressor(40, random_state=0).fit(X, y, groups=groups).oob_score_, abs=0.03
    )
    assert "Held out: groups" in repr(model.oob_)
    with pytest.raises(ValueError, match="y must be a Dask Series"):
        model.fit(features, y, client=client)


def test_killing_a_worker_changes_nothing(client):
    X, y = samples.linear(30_000, 10)
    victim, killed = next(iter(client.run(os.getpid).values())), threading.Event()

    def kill():
        while not any(client.processing().values()):
            time.sleep(0.01)
        time.sleep(0.3)
        os.kill(victim, signal.SIGKILL)
        killed.set()

    threading.Thread(target=kill, daemon=True).start()
    model = RandomForestRegressor(120, random_state=0).fit(X, y, client=client)
    assert killed.is_set()
    np.testing.assert_array_equal(
        model.oob_prediction_, RandomForestRegressor(120, random_state=0).fit(X, y).oob_prediction_
    )


@pytest.mark.parametrize("step", ["merge", "shuffle", "set_index"])
def test_rows_keep_their_labels_and_bags_through_a_shuffle(client, step):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    frame = dd.from_pandas(
        pd.DataFrame({"key": rng.integers(0, 50, 3000), "x": x, "y": x > 0}), npartitions=6
    )
    frame = frame.assign(noise=(frame["x"] * 1e6).round() % 2)
    keys = dd.from_pandas(pd.DataFrame({"key": range(50), "z": 0.0}), npartitions=3)
    frame = {
        "merge": lambda: frame.merge(keys, on="key", broadcast=False),
        "shuffle": lambda: frame.shuffle("key"),
        "set_index": lambda: frame.set_index("key"),
    }[step]()
    with Client(client.scheduler.address, set_as_default=False) as other:
        model = RandomForestClassifier(10, random_state=0).fit(frame[["x"]], frame["y"], client=other)
        noise = RandomForestClassifier(10, random_state=0).fit(frame[["x"]], frame["noise"], client=other)
    assert model.oob_score_ > 0.99
    assert model.score(pd.DataFrame({"x": x}), x > 0) > 0.99
    assert noise.oob_score_ == pytest.approx(0.5, abs=0.05)
