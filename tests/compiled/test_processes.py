"""Kernels in a fitted model: imports, Ctrl-C, threads and processes."""

import importlib
import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import oobforest
from oobforest import RandomForestRegressor
from oobforest.compiled import digests
from oobforest.compiled.kernels import Kernel
from oobforest.runtime.threads import count_threads
from tests import samples


def test_importing_loads_no_extra_libraries():
    code = "import sys; from oobforest import RandomForestClassifier, importance; print(*sys.modules)"
    assert not {"matplotlib", "typer", "jinja2", "polars", "dask", "onnx", "treelite", "duckdb"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_no_kernel_has_a_cache_key_that_differs_in_each_process():
    """A key that took in an object's address would have its kernel compiled at every start."""
    root, found = Path(oobforest.__file__).parent, []
    for path in root.rglob("*.py"):
        if "oobforest.compiled" in path.read_text(encoding="utf-8"):
            module = importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
            found += [value.function for value in vars(module).values() if isinstance(value, Kernel)]
    assert len(found) > 10
    assert [function for function in found if " at 0x" in repr(list(digests._describe(function, {})))] == []


def test_ctrl_c_stops_a_fit_that_would_take_hours():
    code = """
import numpy as np, oobforest, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.rand(30_000, 10)
oobforest.RandomForestRegressor(1).fit(X[:9], X[:9, 0])
print(flush=True)
oobforest.RandomForestRegressor(100_000, criterion="absolute_error", max_depth=6).fit(X, X.sum(axis=1))
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        process.stdout.readline()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]


@pytest.fixture(scope="module")
def fitted():
    X, y = samples.linear(3000)
    return RandomForestRegressor(30, random_state=0).fit(X, y), X


def test_eight_threads_predict_at_once(fitted):
    model, X = fitted
    expected = model.predict(X)
    parts = [X[: 1 + 100 * (size % 2) * size] for size in range(64)]
    with ThreadPoolExecutor(8) as pool:
        for part, answer in zip(parts, pool.map(model.predict, parts), strict=True):
            np.testing.assert_array_equal(answer, expected[: len(part)])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_predicts_after_a_fork_and_in_joblib_workers(fitted):
    model, X = fitted
    expected = model.predict(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply(model.predict, (X,)), expected)
    for answer in joblib.Parallel(2, max_nbytes=100)(joblib.delayed(model.predict)(X) for _ in range(2)):
        np.testing.assert_array_equal(answer, expected)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_a_joblib_worker_keeps_to_its_share(backend):
    assert max(
        joblib.Parallel(2, backend=backend)(joblib.delayed(count_threads)(None) for _ in range(2))
    ) <= max(1, joblib.cpu_count() // 2)
