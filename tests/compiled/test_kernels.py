"""Compiling, caching and threads, each seen from a fresh process."""

import multiprocessing
import os
import shutil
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
from oobforest.runtime.threads import count_threads
from tests import samples

ONE_KERNEL = (
    "from oobforest.data.keys import number_keys; import numpy; print(number_keys(numpy.array([-0.0]))[0])"
)


def run(code, folder, **environment):
    environment = os.environ | {"PYTHONPATH": str(folder)} | environment
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, cwd=folder, capture_output=True, text=True, check=True
    )


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(
        Path(oobforest.__file__).parent, tmp_path / "oobforest", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_compiles_once_and_never_runs_stale_code(package):
    first, second = run(ONE_KERNEL, package.parent), run(ONE_KERNEL, package.parent)
    assert first.stdout == "0\n"
    assert (second.stdout, second.stderr) == ("0\n", "")
    callee = package / "compiled" / "bits.py"  # Numba's own cache would not notice a change in another file
    callee.write_text(
        callee.read_text().replace("builder.select(*args)", "builder.select(args[0], args[2], args[1])")
    )
    assert run(ONE_KERNEL, package.parent).stdout != "0\n"


def test_runs_where_nothing_is_writable(package):
    for folder in package.glob("*/"):  # a file in the folder's place stops even root
        (folder / "__pycache__").touch()
    assert (
        run(
            ONE_KERNEL, package.parent, HOME="/dev/null", XDG_CACHE_HOME="/dev/null/x", NUMBA_CACHE_DIR=""
        ).stdout
        == "0\n"
    )


def test_importing_loads_no_extra_libraries(tmp_path):
    code = "import sys; from oobforest import RandomForestClassifier, importance; print(*sys.modules)"
    assert not {"matplotlib", "typer", "jinja2", "polars", "dask", "onnx", "treelite", "duckdb"} & set(
        run(code, tmp_path).stdout.split()
    )


def test_ctrl_c_stops_a_fit_that_would_take_hours():
    code = """
import numpy as np, oobforest, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.rand(100_000, 30)
oobforest.RandomForestRegressor(1).fit(X[:9], X[:9, 0])
print(flush=True)
oobforest.RandomForestRegressor(100_000, criterion="absolute_error", max_depth=6).fit(X, X.sum(axis=1))
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        process.stdout.readline()
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]


@pytest.fixture(scope="module")
def fitted():
    X, y = samples.linear(3000)
    return RandomForestRegressor(30, random_state=0).fit(X, y), X


def test_eight_threads_predict_at_once(fitted):
    model, X = fitted
    parts = [X[: 1 + 100 * (size % 2) * size] for size in range(64)]
    with ThreadPoolExecutor(8) as pool:
        for part, answer in zip(parts, pool.map(model.predict, parts), strict=True):
            np.testing.assert_array_equal(answer, model.predict(X)[: len(part)])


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
