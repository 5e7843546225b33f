"""The files in version-2 never change. Each was fitted on the penguins, and saved with what it then said."""

import json
from pathlib import Path

import numpy as np
import pytest

from oobforest import explain, load
from tests import samples

FOLDER = Path(__file__).parent / "version-2"
QUESTIONS = {
    "classifier": lambda model, X: np.hstack([model.predict_proba(X), model.predict_set(X, per_class=True)]),
    "regressor": lambda model, X: np.hstack([model.predict_interval(X), model.predict_quantiles(X, [0.5])]),
    "auto": lambda model, X: np.column_stack([model.predict(X), explain(model, X).values]),
    "survival": lambda model, X: model.predict_survival_function(X, times=[3500, 4500]),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_version_2_files_still_open(name):
    model, expected = load(FOLDER / f"{name}.oob"), json.loads((FOLDER / "expected.json").read_text())[name]
    answers = QUESTIONS[name](model, samples.real("penguins")[0][::40])
    np.testing.assert_allclose(answers, expected["answers"], rtol=1e-6, atol=1e-3 * (name == "auto"))
    assert model.oob_score_ == pytest.approx(expected["score"])
