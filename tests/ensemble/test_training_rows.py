import pickle

import numpy as np
import pytest

from oobforest import RandomSurvivalForest


def test_a_target_given_as_a_dict_is_recognised():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), {"event": rng.random(60) < 0.7, "time": rng.exponential(size=60)}
    model = RandomSurvivalForest(10, random_state=0).fit(X, y)
    model.oob_.check_rows(X, y)
    again = pickle.loads(pickle.dumps(model)).oob_.attach(X, y)
    np.testing.assert_array_equal(again.predictions, model.oob_.predictions)
    for check in (again.attach, again.check_rows):
        with pytest.raises(ValueError, match="fingerprint"):
            check(X[:9], y)
