"""`choose_threshold`: from probabilities to a decision."""

import numbers
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.display import style
from oobforest.display.results import Result
from oobforest.display.text import figure
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.estimators.unwrapping import classifier_parts
from oobforest.metrics.base import Metric, Observed
from oobforest.metrics.classes import hits_above
from oobforest.metrics.lookup import METRICS, find_metric
from oobforest.tasks.base import LABELS
from oobforest.tasks.classification import Classification

_COST_NAMES = (("false_positive", "false_negative"), ("fp", "fn"))


@dataclass(repr=False, eq=False)
class Threshold(Result):
    """A rule that flags a row when the probability of `positive` is at least `threshold`.

    Attributes:
        threshold: The lowest probability that is flagged.
        positive: The class that a flag stands for.
        flagged: The share of rows expected to be flagged.
        precision: The expected share of flags that are right.
        recall: The expected share of positives that are flagged.
        cost: The expected cost per row; without `costs`, each error costs 1.
        model: A copy of the model whose `predict`, `score` and `oob_` follow this rule, and whose `save`
            keeps it.
    """

    threshold: float
    positive: Any
    flagged: float
    precision: float
    recall: float
    cost: float
    model: Any
    _aim: str
    _table: dict[str, Array]

    def predict(self, X: Any) -> Array:
        """Each row's class under this rule."""
        return self.model.predict(X)

    def _headline(self) -> list[str]:
        return [
            f"Flag {self.positive!r} at a probability of {figure(self.threshold)} or more"
            if self.flagged
            else "Flag nothing",
            f"Chosen out of bag, {self._aim}",
        ]

    def _columns(self) -> dict[str, Any]:
        return self._table

    def _shown(self) -> dict[str, Any]:
        names = ["flagged", "precision", "recall", "cost"]
        return {"": names, "expected": [getattr(self, name) for name in names]}

    def plot(self, ax: Any = None) -> Any:
        """Draw what each threshold would give, and return the axes."""
        ax = style.axes(
            ax,
            xlabel=f"threshold on the probability of '{self.positive}'",
            ylabel="share",
            title="What each threshold gives",
        )
        for name, colour in (("precision", style.BLUE), ("recall", style.ORANGE), ("flagged", style.GREY)):
            ax.plot(self._table["threshold"], self._table[name], color=colour, label=name)
        ax.axvline(self.threshold, color="black", linestyle="--", linewidth=1, label="chosen")
        ax.legend(frameon=False)
        return ax


def choose_threshold(
    model: Any, *, costs: Any = None, budget: float | None = None, metric: Any = None, positive: Any = None
) -> Threshold:
    """Choose the probability above which to act, from out-of-bag probabilities.

    Args:
        model: A fitted classifier of two classes, or a Pipeline that ends in one.
        costs: `{"false_positive": 1, "false_negative": 10}`, the same as a pair, or a 2 × 2 table
            of actual by predicted class in the order of `classes_`.
        budget: The largest share of rows that may be flagged. It may be combined with `costs` or `metric`.
        metric: A metric of labels to make as good as possible, such as "f1".
        positive: The class to flag. By default, the second of `classes_`.
    """
    parts = classifier_parts(model, "choose_threshold")
    model = parts.model
    classes, oob = model.classes_.tolist(), model.oob_
    _check_request(classes, costs, budget, metric, positive)
    channel = oob.task.scored_channels[0] if positive is None else classes.index(positive)
    observed = oob.observed
    chances = oob.ensemble.estimates(oob.votes)[oob.covered, channel]
    thresholds, true, false = hits_above(observed.channels[:, 0] == channel, chances, observed.weights)
    # The first candidate flags nothing. Rows with equal scores are flagged together or not at all.
    thresholds = np.append(np.nextafter(thresholds[0], 2), thresholds)
    true, false = np.append(0, true), np.append(0, false)
    outcomes = np.column_stack([false[-1] - false, false, true[-1] - true, true]) / (true[-1] + false[-1])
    with np.errstate(invalid="ignore"):
        table = {
            "threshold": thresholds,
            "flagged": (true + false) / (true[-1] + false[-1]),
            "precision": true / (true + false),
            "recall": true / true[-1],
            "cost": outcomes @ _read_costs((1, 1) if costs is None else costs, classes, channel),
        }
    allowed = np.flatnonzero(table["flagged"] <= (1 if budget is None else budget) + 1e-12)
    if budget and len(allowed) == 1:
        warnings.warn(
            f"Nothing can be flagged within the budget: {table['flagged'][1]:.1%} of the rows share the "
            "highest probability. Raise the budget, or fit more members or larger leaves, which break ties.",
            stacklevel=2,
        )
    best, aims = allowed[-1], []
    if metric is not None:
        found = find_metric(metric, observed.task)
        best = _best_by_metric(found, outcomes, allowed, model.classes_ if channel else np.arange(2))
        aims.append(f"for the best {found.name}")
    elif costs is not None:
        best = allowed[table["cost"][allowed].argmin()]
        aims.append("for the least cost")
    if budget is not None:
        aims.append(f"to flag at most {budget:.1%} of rows")
    chosen = {name: float(column[best]) for name, column in table.items()}
    decided = with_fitted(model, fitted_of(model).about(classes[channel]).with_threshold(chosen["threshold"]))
    if hasattr(model, "calibration_"):
        decided.calibration_ = model.calibration_
    return Threshold(
        positive=classes[channel],
        **chosen,
        _aim=" and ".join(aims),
        model=parts.around(decided),
        _table=table,
    )


def _check_request(classes: list[Any], costs: Any, budget: float | None, metric: Any, positive: Any) -> None:
    if len(classes) != 2:
        raise ValueError(
            f"A threshold parts two classes, and this model has {len(classes)}. See predict_set."
        )
    if (costs is None and budget is None and metric is None) or (costs is not None and metric is not None):
        raise ValueError(
            "Say what the threshold is for: give costs or metric, or a budget with or without one of them."
        )
    if budget is not None and not (isinstance(budget, numbers.Real) and 0 <= budget <= 1):
        raise ValueError(f"budget is the share of rows that may be flagged, from 0 to 1, not {budget!r}.")
    if positive is not None and positive not in classes:
        raise ValueError(f"positive is {positive!r}, but the classes are {listing(classes)}.")


def _read_costs(costs: Any, classes: list[Any], channel: int) -> Array:
    """Of a true negative, a false positive, a false negative and a true positive."""
    given = costs
    if isinstance(costs, dict):
        spellings = (*_COST_NAMES, (classes[1 - channel], classes[channel]))
        keys = next((keys for keys in spellings if set(keys) == set(costs)), ())
        costs = [costs[key] for key in keys]
    table = np.asarray(costs)
    if table.dtype.kind in "iuf" and np.isfinite(table).all():
        if table.shape == (2, 2):
            return table.ravel() if channel else table.ravel()[::-1]
        if table.shape == (2,) and table.min() >= 0 and table.max() > 0:
            return np.array([0, *table, 0])
    raise ValueError(
        f"costs must look like {{'false_positive': 1, 'false_negative': 10}}, with no negative cost, "
        f"not {given!r}."
    )


def _best_by_metric(metric: Metric, outcomes: Array, allowed: Array, labels: Array) -> int:
    """Four weighted rows, one for each outcome, stand for the table."""
    if metric.needs not in (LABELS, None):
        raise ValueError(
            f"{metric.name} does not depend on a threshold. "
            "Use a metric of labels, such as f1 or balanced_accuracy."
        )
    most = 3000 if metric.name in METRICS else 200  # scorers are slow
    tried = allowed[np.unique(np.linspace(0, len(allowed) - 1, most).round().astype(int))]
    task, y, said = Classification(1, [labels]), np.array([[0.0], [0], [1], [1]]), np.eye(2)[[0, 1, 0, 1]]
    scores = [metric.sign * metric(Observed(task, y, outcomes[place]), said) for place in tried]
    return tried[np.nanargmax(scores)]
