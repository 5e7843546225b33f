"""`calibrate`: honest probabilities with no refit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.display.results import Result
from oobforest.ensemble import plots
from oobforest.ensemble.calibrator import METHODS, Calibrator
from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.estimators.unwrapping import classifier_parts
from oobforest.metrics.base import Observed
from oobforest.metrics.intervals import error_of_mean
from oobforest.metrics.lookup import METRICS
from oobforest.primitives.random import generator
from oobforest.sampling.samplers import Balanced

_ROWS_PER_CLASS_FOR_STEPS = 1000
_CELLS_TO_CHOOSE_BY = 100_000
_WORTHWHILE = 0.003  # of the log loss


@dataclass(repr=False, eq=False)
class Calibration(Result):
    """What calibration did, judged on rows that the map had not seen.

    Attributes:
        method: The map that is used, or "none".
        before: Log loss and Brier score of the plain probabilities.
        after: The same, calibrated.
    """

    method: str
    before: dict[str, float]
    after: dict[str, float]
    _event: str
    _bins: dict[str, Any]

    def _headline(self) -> list[str]:
        if self.method == "none":
            return ["Calibration would not help, so the probabilities are unchanged"]
        return [f"Calibrated by {self.method}; figures are out of bag and cross-fitted"]

    def _columns(self) -> dict[str, Any]:
        return {
            "metric": list(self.before),
            "before": list(self.before.values()),
            "after": list(self.after.values()),
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw reliability before and after, and return the axes."""
        return plots.draw_reliability(self._event, self._bins, ax)


def calibrate(model: Any, method: str = "auto") -> Any:
    """A copy of a fitted classifier whose probabilities are calibrated on its out-of-bag ones.

    The copy shares the members. Its `calibration_` has the figures before and after. Fitting it again
    drops the calibration.

    Args:
        model: A fitted forest or bagging classifier, or a Pipeline that ends in one.
        method: "sigmoid", "isotonic", "temperature", or "auto" for whichever has the lowest cross-fitted
            log loss, which may be none.
    """
    parts = classifier_parts(model, "calibrate")
    model = parts.model
    if method not in ("auto", *METHODS):
        raise ValueError(f"There is no method {method!r}. {suggestion(method, ['auto', *METHODS])}")
    oob = model.oob_
    observed, raw = oob.observed, oob.ensemble.estimates(oob.votes, raw=True)[oob.covered]
    # The mean of trees that are terms of a sum is no probability without the model's own calibrator.
    built_in = oob.ensemble.calibrator if oob.training.sampling.repeats > 1 else None
    plain = raw if built_in is None else oob.judged
    chosen = _choose(oob, raw, plain) if method == "auto" else _unfitted(oob, method)
    used = chosen.fitted(observed, raw) if chosen and raw.shape[1] > 1 else None
    result = with_fitted(model, fitted_of(model).calibrated(used or built_in))
    stages = {"before": plain, "after": result.oob_.judged}
    before, after = (
        {name: METRICS[name](observed, stage) for name in ("log_loss", "brier")} for stage in stages.values()
    )
    bins = {name: plots.reliability_bins(observed, stage) for name, stage in stages.items()}
    result.calibration_ = Calibration(
        used.method if used else "none", before, after, plots.event_of(observed), bins
    )
    whole = parts.around(result)
    whole.calibration_ = result.calibration_
    return whole


def _unfitted(oob: OutOfBag, method: str) -> Calibrator:
    sampling, cushion = oob.training.sampling, 0.3 / max(30.0, float(oob.votes.sizes[oob.covered].mean()))
    return Calibrator(
        method, cushion, sampling.class_weights is not None or isinstance(sampling.sampler, Balanced)
    )


def _choose(oob: OutOfBag, raw: Array, before: Array) -> Calibrator | None:
    rows = generator().permutation(len(raw))[: max(3000, _CELLS_TO_CHOOSE_BY // raw.shape[1])]
    observed, raw = oob.observed.take(rows), raw[rows]
    units = np.unique(oob.units[rows], return_inverse=True)[1]
    if raw.shape[1] < 2:
        return None
    methods = METHODS if len(raw) >= _ROWS_PER_CLASS_FOR_STEPS * raw.shape[1] else METHODS[:2]
    losses = {
        name: _losses(observed, _unfitted(oob, name).cross_fitted(observed, raw, units)) for name in methods
    }
    best = min(losses, key=lambda name: observed.mean(losses[name]))
    plain = _losses(observed, before[rows])
    gains = plain - losses[best]
    needed = max(_WORTHWHILE * observed.mean(plain), 0.5 * error_of_mean(gains, observed.weights, units).size)
    return _unfitted(oob, best) if observed.mean(gains) > needed else None


def _losses(observed: Observed, estimates: Array) -> Array:
    return METRICS["log_loss"].losses(observed, estimates)
