import numpy as np

from benchmarks.survival_peers import target


def tied_table(n_rows, seed=0):
    """Times are whole numbers from 0, and the first column raises the risk."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    time, censoring = 8 * random.exponential(np.exp(-X[:, 0])), random.uniform(0, 30, n_rows)
    return X, target((time <= censoring) | (np.arange(n_rows) == 0), np.minimum(time, censoring).round())


def naive_curves(y, weights, times):
    """Kaplan–Meier and Nelson–Aalen."""
    steps = np.unique(y["time"][y["event"] & (weights > 0)])
    hazards = np.array(
        [weights[y["event"] & (y["time"] == t)].sum() / weights[y["time"] >= t].sum() for t in steps]
    )
    return np.array([(np.prod(1 - hazards[steps <= t]), hazards[steps <= t].sum()) for t in times]).T
