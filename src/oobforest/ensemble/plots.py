"""Pictures of out-of-bag predictions."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.style import BLUE, GREY, ORANGE, axes, literal
from oobforest.metrics.base import Observed
from oobforest.metrics.classes import hits_above
from oobforest.metrics.lookup import METRICS
from oobforest.tasks.base import LABELS, NUMBERS, PROBABILITIES, RANKS

_MOST_CLASSES = 30
_MOST_POINTS = 5000


def reliability_bins(observed: Observed, estimates: Array, n_bins: int = 10) -> tuple[Array, Array, Array]:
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
        np.searchsorted(np.quantile(chance, np.arange(1, n_bins) / n_bins), chance), return_inverse=True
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
    for channel in (
        observed.task.scored_channels if observed.task.width == 1 else np.argsort(-counts, stable=True)[:10]
    ):
        _, true, false = hits_above(
            observed.channels[:, 0] == channel, estimates[:, channel], observed.weights
        )
        if true[-1] and false[-1]:
            x, y = (false / false[-1], true / true[-1]) if roc else (true / true[-1], true / (true + false))
            label, style = " " + literal(_class_names(observed)[channel]), "default" if roc else "steps-pre"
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


def confusion(observed: Observed, estimates: Array, ax: Any) -> Any:
    y, said = observed.channels[:, 0], observed.task.likeliest(estimates)[:, 0]
    totals = np.bincount(y, observed.weights, observed.task.channels)
    shown = np.sort(np.argsort(-totals, stable=True)[:_MOST_CLASSES])
    counts = np.array(
        [np.bincount(said[y == c], observed.weights[y == c], len(totals))[shown] for c in shown]
    )
    shares = counts / np.maximum(totals[shown, None], 1e-300)
    title = (
        "Confusion" if len(shown) == len(totals) else f"Confusion among the {len(shown)} commonest classes"
    )
    ax = axes(ax, 4.8, xlabel="predicted", ylabel="actual", title=title)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    names, size = [literal(name, 16) for name in _class_names(observed)[shown]], 10 if len(shown) <= 12 else 7
    slanted = {"rotation": 45, "ha": "right"} if sum(map(len, names)) > 45 else {}
    ax.set_xticks(range(len(shown)), names, fontsize=size, **slanted)
    ax.set_yticks(range(len(shown)), names, fontsize=size)
    for (row, column), count in np.ndenumerate(counts if len(shown) <= 12 else []):
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(
            column,
            row,
            f"{count:,.0f}",
            ha="center",
            va="center",
            color=colour,
            fontsize=10 if len(shown) < 7 else 7,
        )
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
}
