"""The kernels beyond fitting and predicting. Each case tries one of them."""

import numpy as np

import oobforest


def has_juries(model):
    return hasattr(model, "oob_") and model.oob_.covered.any()


def permutation_importance(model, X, y, whole, scale):
    if has_juries(model):
        assert np.isfinite(oobforest.importance(model, n_repeats=1, random_state=0).values).all()


FEATURES = [permutation_importance]


def check_features(seed, *case):
    if seed % 3 == 0:
        FEATURES[seed // 3 % len(FEATURES)](*case)
