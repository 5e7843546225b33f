"""Pictures of out-of-bag predictions."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.style import BLUE, GREY, ORANGE, axes, distinct_labels
from oobforest.ensemble.survival.risk_groups import draw_risk_groups
from oobforest.metrics.base import Observed
from oobforest.metrics.classes import hits_above
from oobforest.metrics.lookup import METRICS
from oobforest.tasks.base import LABELS, NUMBERS, PROBABILITIES, RANKS, SURVIVAL

_FEW_CLASSES, _MOST_CLASSES = 6, 30
_LONGEST_NAME = 40
_MOST_CURVES = 10  # as many as matplotlib has colours
_MOST_POINTS = 5000
_RELIABILITY_BINS = 10


def reliability_bins(observed: Observed, estimates: Array) -> tuple[Array, Array, Array]:
    """Per bin of equal count: its weight, the mean probability, and how often the event happened.

    The event is the positive one of two classes, or else that the likeliest class is right.
    """
    said = (
        np.full(len(estimates), observed.task.scored_channels[0])
        if observed.task.width == 1
        else estimates.argmax(axis=1)
    )
    chance, happened = estimates[np.arange(len(said)), said], observed.channels[:, 0] == said
    bins = np.unique(
        np.searchsorted(np.quantile(chance, np.arange(1, _RELIABILITY_BINS) / _RELIABILITY_BINS), chance),
        return_inverse=True,
    )[1]
    weights = np.bincount(bins, observed.weights)
    return (
        weights,
        np.bincount(bins, observed.weights * chance) / weights,
        np.bincount(bins, observed.weights * happened) / weights,
    )


def _class_names(observed: Observed) -> Array:
    return observed.task.classes[0]


def event_of(observed: Observed) -> str:
    return (
        f"'{_class_names(observed)[observed.task.positive]}'"
        if observed.task.width == 1
        else "the likeliest class"
    )


def draw_reliability(event: str, curves: dict[str, Any], ax: Any) -> Any:
    ax = axes(ax, xlabel=f"predicted probability of {event}", ylabel="observed share", title="Reliability")
    points = np.hstack([bins[1:] for bins in curves.values()])
    ax.plot(*[[points.min(), points.max()]] * 2, color=GREY, linestyle="--", linewidth=1, label="perfect")
    for (label, (_, predicted, observed)), colour in zip(
        curves.items(), [ORANGE, BLUE][-len(curves) :], strict=True
    ):
        ax.plot(predicted, observed, marker="o", color=colour, label=label)
    ax.legend(frameon=False)
    return ax


def reliability(observed: Observed, estimates: Array, ax: Any) -> Any:
    return draw_reliability(event_of(observed), {"out of bag": reliability_bins(observed, estimates)}, ax)


def _ranking(observed: Observed, estimates: Array, ax: Any, roc: bool) -> None:
    counts = np.bincount(observed.channels[:, 0], minlength=observed.task.channels)
    channels = np.argsort(-counts, stable=True)[:_MOST_CURVES]
    if observed.task.width == 1:
        channels = observed.task.scored_channels
    for channel, name in zip(channels, distinct_labels(_class_names(observed)[channels]), strict=True):
        _, true, false = hits_above(
            observed.channels[:, 0] == channel, estimates[:, channel], observed.weights
        )
        if true[-1] and false[-1]:
            x, y = (false / false[-1], true / true[-1]) if roc else (true / true[-1], true / (true + false))
            label, style = " " + name, "default" if roc else "steps-pre"
            ax.plot(np.append(0, x), np.append(0 if roc else y[0], y), label=label, drawstyle=style)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.legend(frameon=False, fontsize="small")


def roc(observed: Observed, estimates: Array, ax: Any) -> Any:
    area = METRICS["roc_auc"](observed, estimates)
    ax = axes(ax, xlabel="false positive rate", ylabel="true positive rate", title=f"ROC (area {area:.3f})")
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    _ranking(observed, estimates, ax, True)
    return ax


def precision_recall(observed: Observed, estimates: Array, ax: Any) -> Any:
    area = METRICS["average_precision"](observed, estimates)
    ax = axes(
        ax, xlabel="recall", ylabel="precision", title=f"Precision and recall (average precision {area:.3f})"
    )
    _ranking(observed, estimates, ax, False)
    return ax


def confusion_counts(observed: Observed, estimates: Array) -> Array:
    """Actual by predicted class: the weight of the rows."""
    size, said = observed.task.channels, observed.task.likeliest(estimates)[:, 0]
    return np.bincount(observed.channels[:, 0] * size + said, observed.weights, size**2).reshape(size, size)


def commonest_classes(observed: Observed) -> Array:
    """As many as a table of confusion has room for, in the order of the classes."""
    totals = np.bincount(observed.channels[:, 0], observed.weights, observed.task.channels)
    return np.sort(np.argsort(-totals, stable=True)[:_MOST_CLASSES])


def confusion(observed: Observed, estimates: Array, ax: Any) -> Any:
    whole, shown = confusion_counts(observed, estimates), commonest_classes(observed)
    counts = whole[np.ix_(shown, shown)]
    shares = counts / np.maximum(whole[shown].sum(axis=1, keepdims=True), 1e-300)
    title = "Confusion" if len(shown) == len(whole) else f"Confusion among the {len(shown)} commonest classes"
    names, is_few = distinct_labels(_class_names(observed)[shown], _LONGEST_NAME), len(shown) <= _FEW_CLASSES
    # In inches: a cell holds the longest count, and a margin the longest name.
    side = max(3.4, len(shown) * (0.12 + 0.07 * len(f"{counts.max():,.0f}")))
    margin = 0.08 * max(map(len, names))
    is_upright = sum(map(len, names)) > 10 * side
    ax = axes(
        ax,
        side + 1 + margin * is_upright,
        side + 2 + margin,
        xlabel="predicted",
        ylabel="actual",
        title=title,
    )
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="share of the actual class")
    size = 10 if is_few else 8
    ax.set_xticks(range(len(shown)), names, fontsize=size, rotation=90 * is_upright)
    ax.set_yticks(range(len(shown)), names, fontsize=size)
    for (row, column), count in np.ndenumerate(counts):
        if count or is_few:
            colour = "white" if shares[row, column] > 0.6 else "black"
            ax.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour, fontsize=size)
    return ax


def residuals(observed: Observed, estimates: Array, ax: Any) -> Any:
    ax = axes(ax, xlabel="out-of-bag prediction", ylabel="actual − predicted", title="Residuals")
    rows = slice(None, None, 1 + len(estimates) // _MOST_POINTS)
    ax.axhline(0, color=GREY, linestyle="--", linewidth=1)
    ax.scatter(
        estimates[rows, 0],
        (observed.y - estimates)[rows, 0],
        s=9,
        alpha=0.4,
        color=BLUE,
        linewidths=0,
        rasterized=True,
    )
    ax.locator_params(axis="x", nbins=6)
    return ax


# What each plot needs of the task. The first that fits is the default.
PLOTS = {
    "confusion": (LABELS, confusion),
    "reliability": (PROBABILITIES, reliability),
    "roc": (RANKS, roc),
    "precision_recall": (RANKS, precision_recall),
    "residuals": (NUMBERS, residuals),
    "survival": (SURVIVAL, draw_risk_groups),
}
