"""Tables for tests: real ones that ship, and simulated ones whose truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
PENGUINS = ROOT / "examples" / "penguins.csv"
TARGETS = {
    "vowel": "vowel",
    "weather": "pressure",
    "credit": "Status",
    "lending_club": "Class",
    "sonar": "Class",
    "penguins": "species",
}


def path_of(name):
    return PENGUINS if name == "penguins" else ROOT / "tests" / "tables" / f"{name}.csv.gz"


def real(name):
    frame = pd.read_csv(path_of(name)).dropna(subset=TARGETS[name]).reset_index(drop=True)
    return frame.drop(columns=TARGETS[name]), frame[TARGETS[name]]


def weather():
    X, y = real("weather")
    return X.drop(columns=["year", "hour", "time_hour"]), y, pd.to_datetime(X["time_hour"])


def linear(n=300, p=4, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 2 * X[:, 0] + X[:, 1] + noise * rng.normal(size=n)


def classes(n=300, k=2, seed=0, noise=1.0):
    X, y = linear(n, seed=seed, noise=noise)
    return X, np.digitize(y, np.quantile(y, np.arange(1, k) / k))


def mixed(n=400, seed=0):
    """Numbers with gaps, few and many levels, booleans and dates."""
    rng = np.random.default_rng(seed)
    few, many = rng.integers(0, 4, n), rng.integers(0, 20, n)
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n).round(1)),
            "few": np.where(rng.random(n) < 0.1, None, np.array(list("abcd"))[few]),
            "many": [f"m{level}" for level in many],
            "flag": rng.random(n) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    return X, X["x"].fillna(2).to_numpy() + 2 * (few % 2) + (many % 3) + 0.3 * rng.normal(size=n)


def clinic(seed=0, n=800):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "smoker": rng.integers(0, 2, n),
            "age": rng.integers(0, 4, n),
            "exercise": rng.integers(0, 2, n),
            "record": rng.permutation(n),
        }
    )
    risk = 1.6 * X["smoker"] + 0.6 * X["age"] - 1.2 * X["exercise"] - 1.1
    return X, (rng.random(n) < 1 / (1 + np.exp(-risk))).astype(int).to_numpy()


def strobl(seed, n=120):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"normal": rng.normal(size=n)}
        | {f"c{k}": pd.Categorical(rng.integers(0, k, n)) for k in (2, 4, 10, 20)}
    )
    return X, rng.integers(0, 2, n)


def correlated_normals(seed, n=3000):
    rng, covariance = np.random.default_rng(seed), np.eye(5)
    covariance[[0, 1, 3, 4], [1, 0, 4, 3]] = 0.9, 0.9, 0.6, 0.6
    X = rng.multivariate_normal(np.zeros(5), covariance, n)
    signal = 1.5 * X[:, 0] * X[:, 1] * (X[:, 2] > 0) + X[:, 3] * X[:, 4] * (X[:, 2] < 0)
    return X, signal + rng.normal(0, signal.std() / 3, n)


def grouped(seed, n_groups=40, size=10):
    """Each group has its own place among the features and its own effect on the target."""
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(n_groups), size)
    X = rng.normal(size=(n_groups, 5))[groups] + 0.4 * rng.normal(size=(len(groups), 5))
    return X, 1.5 * X[:, 0] + rng.normal(size=n_groups)[groups] + 0.5 * rng.normal(size=len(groups)), groups


def series(seed, n=2000):
    """Features and noise that all drift slowly."""
    from scipy.signal import lfilter

    drifting = lfilter(
        [np.sqrt(1 - 0.95**2)], [1, -0.95], np.random.default_rng(seed).normal(size=(n + 200, 6)), axis=0
    )[200:]
    return drifting[:, :5], 1.5 * drifting[:, 0] + drifting[:, 5], np.arange(n)


def growing_noise(seed, n):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, np.sin(4 * X[:, 0]) + (0.1 + X[:, 0]) * rng.normal(size=n)
