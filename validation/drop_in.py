"""scikit-learn's own installed tests of forests, bagging and monotonic trees, run on our classes.

This module is also the pytest plugin that swaps the classes in, before the tests are imported.
"""

import os
import subprocess
import sys
from pathlib import Path

import sklearn

FILES = [
    "ensemble/tests/test_forest.py",
    "ensemble/tests/test_bagging.py",
    "tree/tests/test_monotonic_tree.py",
]


def pytest_configure() -> None:
    from sklearn import ensemble, tree

    import oobforest

    for module, kinds in ((ensemble, ("RandomForest", "ExtraTrees", "Bagging")), (tree, ("DecisionTree",))):
        for name in (kind + task for kind in kinds for task in ("Classifier", "Regressor")):
            setattr(module, name, getattr(oobforest, name))


def main() -> None:
    files = [str(Path(sklearn.__file__).parent / name) for name in FILES]
    options = ["-q", "-c", os.devnull, "-p", "validation.drop_in", "-p", "no:cacheprovider", "--tb=no", "-rf"]
    environment = os.environ | {"COLUMNS": "260"}
    subprocess.run([sys.executable, "-m", "pytest", *options, *files], env=environment, check=False)
