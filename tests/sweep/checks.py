"""What must hold of every case: a refusal that names its cause, or a sound model."""

import pickle
import re
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

import oobforest
from tests import naive
from tests.sweep.cases import make_case
from tests.sweep.features import FEATURES

FOLDER = tempfile.TemporaryDirectory()


def estimates(model, X):
    """Rows by channels."""
    if not hasattr(model, "classes_"):
        return model.predict(X).reshape(X.shape[0], -1)
    chances = model.predict_proba(X)
    return np.hstack(chances) if isinstance(chances, list) else chances


def close(actual, expected, scale):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9 * scale)


def naive_estimates(tree, matrix):
    """By walking the public arrays."""
    structure, values = tree.tree_, np.full((len(matrix), tree.tree_.estimates.shape[1]), np.nan)
    for node, rows in naive.rows_by_node(structure, matrix).items():
        if structure.children_left[node] < 0:
            assert structure.n_node_samples[node] > 0
            values[rows] = structure.estimates[node]
    return values


def member_estimates(model, X):
    """Members by rows by channels."""
    if not hasattr(model, "estimators_features_"):
        matrix = model.encode(X)
        matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
        trees = getattr(model, "estimators_", [model])
        return np.array([naive_estimates(trees[0], matrix), *(estimates(tree, X) for tree in trees[1:])])
    if not hasattr(model, "classes_"):
        return np.array([estimates(member, X) for member in model])
    said = np.zeros((len(model), X.shape[0], model.n_classes_))
    for own, member in zip(said, model, strict=True):
        own[:, member.classes_] = member.predict_proba(X)
    return said


def check_range(model, y, whole, scale):
    assert np.isfinite(whole).all()
    if hasattr(model, "classes_"):
        assert 0 <= whole.min() <= whole.max() <= 1 + 1e-12
        close(whole.sum(axis=1), model.n_outputs_, 1)
    else:
        assert np.all((whole >= y.min(axis=0) - 1e-9 * scale) & (whole <= y.max(axis=0) + 1e-9 * scale))


def check_out_of_bag(model, said, extras, scale):
    oob, n = model.oob_, said.shape[1]
    judges = np.unpackbits(oob.mask.bits, axis=1, count=n, bitorder="little").astype(bool)
    groups = extras.get("groups", np.arange(n))
    for judged, drawn in zip(judges, model.estimators_samples_ if is_small(model) else (), strict=False):
        assert not np.isin(groups[judged], groups[drawn]).any()
        if "time" in extras:
            assert not np.isin(extras["time"][judged], extras["time"][drawn]).any()
        if not extras and getattr(model, "class_weight", None) is None:
            assert judged.sum() + len(set(drawn)) == n
    with np.errstate(invalid="ignore"):
        expected = (said * judges[:, :, None]).sum(axis=0) / judges.sum(axis=0)[:, None]
    close(oob.estimates, expected, scale)
    np.testing.assert_array_equal(oob.jury_size, judges.sum(axis=0))


def is_small(model):
    """Extreme weights draw a row millions of times, which is too many to list."""
    return model.oob_.training.bags.draw(range(len(model))).max() < 1000


def check_saving(model, X, y, whole):
    if hasattr(model, "estimators_features_"):
        loaded = pickle.loads(pickle.dumps(model))
    else:
        model.save(Path(FOLDER.name, "model"))
        loaded = oobforest.load(Path(FOLDER.name, "model"))
        shares = loaded.feature_importances_
        assert shares.min() >= 0
        assert min(abs(shares.sum() - 1), shares.sum()) < 1e-9
    np.testing.assert_array_equal(estimates(loaded, X), whole)
    if hasattr(model, "oob_"):
        np.testing.assert_array_equal(loaded.oob_.attach(X, y).estimates, model.oob_.estimates)


def refusal(error):
    """The message with its figures taken out, if this library raised it on purpose."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    if "oobforest" not in last.filename or not last.line.startswith("raise"):
        raise error
    return "refused: " + re.sub(r"[\d.,]*\d|'c.*'", "#", str(error))[:70]


def check(seed):
    model, X, y, extras = case = make_case(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("error", RuntimeWarning)
        try:
            model.fit(X, y, **extras)
        except ValueError as error:
            return refusal(error)
        whole, said = estimates(model, X), member_estimates(model, X)
        scale = 1 if hasattr(model, "classes_") else np.abs(y).max()
        check_range(model, y, whole, scale)
        close(whole, said.mean(axis=0), scale)
        if hasattr(model, "oob_"):
            check_out_of_bag(model, said, extras, scale)
        check_saving(model, X, y, whole)
        for feature in (feature for feature, every in FEATURES.items() if seed % every == 0):
            try:
                feature(case, whole, scale)
            except ValueError as error:
                return f"sound, but {feature.__name__} {refusal(error)}"
    return "sound"
