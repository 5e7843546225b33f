"""When more members would no longer matter."""

import numpy as np

from oobforest.ensemble.oob import OutOfBag
from oobforest.metrics.intervals import score_error
from oobforest.metrics.lookup import smooth_loss

# Fixed, so that the number of threads cannot change where growth stops.
CHECKS = (100, 150, 200, 300, 400, 500, 700, 1000, 1400, 2000)
_GAIN, _WOBBLE = 0.008, 0.01  # as shares of the loss
_NEGLIGIBLE = 1e-3  # of the loss of a model without features


def room_to_settle(oob: OutOfBag) -> tuple[float, float]:
    """What endless members would take off the squared loss, and its spread between seeds, as shares of it."""
    observed, estimates, metric = oob.observed, oob.judged, smooth_loss(oob.ensemble.task)
    losses, noise = metric.losses(observed, estimates), oob.spreads / len(oob.ensemble)
    loss = max(observed.mean(losses), _NEGLIGIBLE * metric(observed, observed.baseline()), 1e-300)
    shares = observed.weights / observed.weights.sum()
    wobble = 2 * np.sqrt(np.sum(shares**2 * (losses / loss) * (noise / loss)))
    return float(observed.mean(noise) / loss), float(wobble)


def has_settled(oob: OutOfBag) -> bool:
    if oob.coverage < 1:
        return False
    gain, wobble = room_to_settle(oob)
    if gain > _GAIN or wobble > 2 * _WOBBLE:
        return False
    # Where the loss itself is known only roughly, somewhat more wobble is lost in its standard error.
    metric = smooth_loss(oob.ensemble.task)
    error = score_error(metric, oob.observed, oob.judged, oob.units).size
    return wobble <= _WOBBLE or bool(wobble * oob.score(metric) <= 0.2 * error)
