"""Seconds for an audit, here and in another source tree: python -m benchmarks.audit [--beside OLD/src]"""

import argparse
import json
import warnings
from statistics import geometric_mean

import numpy as np
import pandas as pd

import oobforest
from benchmarks.measure import print_header, print_row, seconds, shell
from tests import samples


def numbers():
    return *samples.linear(10_000, 12), {}


def panel():
    X, y, groups = samples.grouped(0, 300)
    return pd.DataFrame(X).add_prefix("x").assign(unit=groups), y, {}


def series():
    X, y, time = samples.series(0, 4000)
    return X, y, {"time": time}


def wide():
    X = np.random.default_rng(0).poisson(2, (1000, 500))
    return X, X[:, :5].sum(axis=1) > 10, {}


WORKLOADS = {
    **{
        name: lambda name=name: (*samples.real(name), {})
        for name in ("penguins", "vowel", "credit", "lending_club")
    },
    "weather": lambda: (*samples.weather()[:2], {}),
    "10,000 rows of numbers": numbers,
    "a panel": panel,
    "a series, with time=": series,
    "500 columns of counts": wide,
}


def measure(name):
    X, y, design = WORKLOADS[name]()
    is_numbers = np.asarray(y).dtype == float
    kind = oobforest.RandomForestRegressor if is_numbers else oobforest.RandomForestClassifier
    model = kind(random_state=0).fit(X, y, **design)
    return seconds(lambda: oobforest.audit(model, X, y), budget=2.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--beside", metavar="SRC", help="the folder that holds another version of the package"
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    measure("penguins")  # loads the kernels
    ours = {name: measure(name) for name in WORKLOADS}
    if arguments.json:
        print(json.dumps(ours))
    elif arguments.beside is None:
        print_header("table", "seconds")
        for name, taken in ours.items():
            print_row(name, taken)
    else:
        theirs = json.loads(shell("-m", "benchmarks.audit", "--json", PYTHONPATH=arguments.beside).stdout)
        print_header("table", "seconds", "the other's", "ours ÷ its")
        for name, taken in ours.items():
            print_row(name, taken, theirs[name], taken / theirs[name])
        print_row("geometric mean", None, None, geometric_mean(ours[name] / theirs[name] for name in ours))


if __name__ == "__main__":
    main()
