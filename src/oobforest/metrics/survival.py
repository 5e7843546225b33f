"""Scores of predicted risks and survival curves."""

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.metrics.base import Metric, Observed
from oobforest.tasks.base import SURVIVAL
from oobforest.tasks.survival_target import EVENT, TIME

_TIED = 1e-12  # risks closer than this differ only by rounding


@inline
def _weight_up_to(sums: Floats, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += sums[rank]
        rank &= rank - 1
    return total


@kernel
def _concordant_share(times: Floats, events: Floats, weights: Floats, ranks: Longs, sums: Floats) -> float:
    """Rows come latest first. `sums` is a Fenwick tree, over the ranks of risk, of the rows passed so far."""
    concordant, pairs, passed, added = 0.0, 0.0, 0.0, 0
    for row in range(len(times)):
        if not events[row]:
            continue
        while added < len(times) and (
            times[added] > times[row] or (times[added] == times[row] and not events[added])
        ):
            rank = ranks[added]
            while rank < len(sums):
                sums[rank] += weights[added]
                rank += rank & -rank
            passed += weights[added]
            added += 1
        lower, lower_or_tied = _weight_up_to(sums, ranks[row] - 1), _weight_up_to(sums, ranks[row])
        concordant += weights[row] * (lower + lower_or_tied) / 2
        pairs += weights[row] * passed
    return concordant / pairs


def concordance(y: Array, risks: Array, weights: Array) -> float:
    """Harrell's: of the pairs in which one event is known to come first, the share where it has more risk.

    A tie in risk counts half, and a pair weighs the product of its rows' weights. NaN if there is no pair.
    """
    by_risk, ranks = np.argsort(risks), np.empty(len(risks), np.int64)
    ranks[by_risk] = np.cumsum(np.diff(risks[by_risk], prepend=-np.inf) > _TIED)
    # A time that is not negative sorts as its bits do, which leaves one bit to put censored rows later.
    keys = (y[:, TIME] + 0.0).view(np.uint64) << np.uint64(1) | (y[:, EVENT] == 0)
    order = np.argsort(keys)[::-1]
    shares, sums = weights[order] / weights.max(), np.zeros(len(risks) + 1)
    return _concordant_share(y[order, TIME], y[order, EVENT], shares, np.maximum(ranks[order], 1), sums)


def _concordance(observed: Observed, estimates: Array) -> float:
    return concordance(observed.y, estimates[:, 0], observed.weights)


def _brier(observed: Observed, y: Array, estimates: Array) -> Array:
    """Graf's, with each outcome weighted by the inverse of its chance of being seen."""
    task, chances = observed.task, estimates[:, 1:]
    event_weights = y[:, EVENT] * task.inverse_followed(y[:, TIME], just_before=True)
    losses = np.where(
        y[:, [TIME]] > task.horizons,
        chances**2 * task.inverse_followed(task.horizons),
        (1 - chances) ** 2 * event_weights[:, None],
    )
    return np.einsum("ij,j->i", losses, task.horizon_weights)


METRICS = [
    Metric("concordance", SURVIVAL, True, whole=_concordance, is_share=True, is_ranking=True),
    Metric("integrated_brier", SURVIVAL, False, _brier, is_squared=True),
]
