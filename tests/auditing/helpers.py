import numpy as np
import pandas as pd

from oobforest import RandomForestClassifier, RandomForestRegressor, audit
from tests import samples


def forest_for(y, trees=60):
    kind = RandomForestRegressor if np.asarray(y).dtype == float else RandomForestClassifier
    return kind(trees, random_state=0, n_jobs=1)


def findings(X, y, model=None, told=None, **design):
    """By kind. `design` goes to the fit, and `told` to the audit."""
    model = forest_for(y) if model is None else model
    return {finding.kind: finding for finding in audit(model.fit(X, y, **design), X, y, **told or {})}


def serious(X, y, **design):
    return [kind for kind, finding in findings(X, y, **design).items() if finding.serious]


def table(n=600, noise=1.5):
    X, y = samples.linear(n, noise=noise)
    return pd.DataFrame(X, columns=list("abcd")), y


def panel(count=30, length=8, effect=2.0, seed=0):
    """Sorted by entity, as such files usually are."""
    rng = np.random.default_rng(seed)
    unit, wave = np.divmod(np.arange(count * length), length)
    X = pd.DataFrame({"q": unit, "wave": wave, "x": rng.normal(size=len(unit))})
    return X, X["x"].to_numpy() + 0.2 * wave + effect * rng.normal(size=count)[unit] + 0.3 * rng.normal(
        size=len(X)
    )


def prices(n=500, seed=0):
    """A random walk that rises, with its last value as a feature."""
    rng = np.random.default_rng(seed)
    walk = 100 + np.cumsum(0.4 + rng.normal(size=n + 1))
    return pd.DataFrame({"lag": walk[:-1], "noise": rng.normal(size=n)}), walk[1:]
