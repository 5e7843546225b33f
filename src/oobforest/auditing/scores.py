"""What the out-of-bag predictions themselves show, with no refit."""

from collections.abc import Iterator

import numpy as np

from oobforest.auditing.context import AuditContext
from oobforest.auditing.findings import Finding
from oobforest.data.errors import listing
from oobforest.decisions.calibration import calibrate
from oobforest.display.text import figure, percent
from oobforest.ensemble.plots import reliability_bins
from oobforest.ensemble.stopping import room_to_settle
from oobforest.inspection.related import related_sets
from oobforest.metrics.lookup import METRICS
from oobforest.tasks.base import LABELS

_SMALL_JURY = 12
_RARE = 0.2  # of the rows of the commonest class
_UNSETTLED = 0.03
_MISCALIBRATED = 0.04
_WORTH_CALIBRATING = 0.03  # of the Brier score
_ROWS_TO_CALIBRATE = 100


def coverage(context: AuditContext) -> Iterator[Finding]:
    oob = context.oob
    if "n_estimators" not in context.model.get_params(deep=False):  # it chose its own size
        if oob.coverage < 1:
            message = (
                f"Only {percent(oob.coverage)} of the rows have a jury, and the score is of those alone."
            )
            yield Finding("coverage", [], message, {"coverage": oob.coverage})
        return
    jury, gain = float(oob.votes.sizes[context.present].mean()), room_to_settle(oob)[0]
    if oob.coverage < 1 or jury < _SMALL_JURY or gain > _UNSETTLED:
        yield Finding(
            "coverage",
            [],
            f"{percent(oob.coverage)} of the rows have a jury, of {jury:.0f} {context.member}s on average, "
            f"and the score has not settled: more would cut the squared error by about {gain:.0%}. "
            "Small juries make the score too gloomy. Use n_estimators='auto' (--trees auto).",
            {"coverage": oob.coverage, "jury": jury, "gain": gain},
        )


def imbalance(context: AuditContext) -> Iterator[Finding]:
    observed, labels = context.own.observed, context.task.stratum_names
    if LABELS not in context.task.offers or len(labels) < 2:
        return
    shares, y = observed.baseline()[0], observed.channels[:, 0]
    seen = np.flatnonzero(shares)
    if shares[seen].min() > _RARE * shares.max():
        return
    recalls = (
        np.bincount(y, observed.weights * (context.own.estimates.argmax(axis=1) == y))[seen]
        / observed.weights.sum()
        / shares[seen]
    )
    accuracy = context.own.score(METRICS["accuracy"])
    rarest = seen[shares[seen].argmin()]
    worst = ", ".join(
        f"{recalls[place]:.0%} of class {labels[seen[place]]!r}"
        for place in np.argsort(recalls, stable=True)[:4]
    )
    yield Finding(
        "imbalance",
        [],
        f"Only {shares[rarest]:.1%} of the rows are of class {labels[rarest]!r}. "
        f"Accuracy is {figure(accuracy)}, and always saying {labels[shares.argmax()]!r} gives "
        f"{figure(shares.max())}. The model finds {worst}. "
        "Judge it by roc_auc or balanced_accuracy (--metric), "
        "and act on its probabilities and not its labels.",
        {"accuracy": accuracy, "baseline": float(shares.max()), "balanced_accuracy": float(recalls.mean())},
    )


def calibration(context: AuditContext) -> Iterator[Finding]:
    if LABELS not in context.task.offers or len(context.own.rows) < _ROWS_TO_CALIBRATE:
        return
    weights, predicted, observed = reliability_bins(context.own.observed, context.own.estimates)
    gap = float(np.average(np.abs(predicted - observed), weights=weights))
    if gap < _MISCALIBRATED:
        return
    before = context.own.score(METRICS["brier"])
    after = calibrate(context.model).calibration_.after["brier"]
    if after < (1 - _WORTH_CALIBRATING) * before:
        yield Finding(
            "calibration",
            [],
            f"The probabilities are off by {100 * gap:.0f} points on average. "
            f"Calibration would take the Brier score from {figure(before)} to {figure(after)}. "
            "If you will use the probabilities, call calibrate(model) (--calibrate).",
            {"before": before, "after": after},
        )


def correlated(context: AuditContext) -> Iterator[Finding]:
    sets = [
        [context.names[c] for c in own]
        for own in related_sets(context.table, context.present, np.array(context.features))
    ]
    if sets:
        shown = "; ".join(listing(names, 3) for names in sets[:3]) + (
            f"; and {len(sets) - 3} more sets" if len(sets) > 3 else ""
        )
        yield Finding(
            "correlated",
            [name for names in sets for name in names],
            f"These columns say much the same: {shown}. They share their importance. "
            "In Python, importance(model, features='related') joins them.",
        )
