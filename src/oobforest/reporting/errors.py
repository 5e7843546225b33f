"""How close the out-of-bag predictions come, and how that settles as trees are added."""

from dataclasses import replace

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display.metric_names import metric_name
from oobforest.display.text import figure
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.plots import reliability_bins
from oobforest.metrics.base import Metric, Observed
from oobforest.primitives.random import generator
from oobforest.reporting.charts import CHART_ROOM, GUIDE, Chart, Series, diagonal
from oobforest.reporting.effects import class_in_focus
from oobforest.reporting.scales import SHARE, WHOLE, Scale
from oobforest.reporting.wording import Words

_DOTS, _WORST_DOTS = 2000, 20
_QUANTILES = {"Half of the rows are within": 0.5, "Nine rows in ten are within": 0.9, "The largest error": 1}


def error_sizes(observed: Observed, estimates: Array) -> list[tuple[str, str, str]]:
    """In the target's units: the model's errors beside those of the baseline."""
    columns = []
    for said in (estimates, observed.baseline()):
        errors = abs(observed.y[:, 0] - said[:, 0])
        levels = list(_QUANTILES.values())
        quantiles = np.quantile(errors, levels, weights=observed.weights, method="inverted_cdf")
        columns.append([figure(size) for size in (observed.mean(errors), *quantiles)])
    return list(zip(["The average error", *_QUANTILES], *columns, strict=True))


def scatter_chart(observed: Observed, estimates: Array, words: Words) -> Chart:
    actual, said = observed.y[:, 0], estimates[:, 0]
    rows, which = np.arange(len(said)), "a row"
    if len(rows) > _DOTS:
        worst = np.argpartition(-abs(actual - said), _WORST_DOTS)[:_WORST_DOTS]
        rows = np.union1d(worst, generator().choice(rows, _DOTS, replace=False))
        which = f"one of {_DOTS:,} random rows or of the {_WORST_DOTS} worst"
    scale = Scale.around(np.append(actual[rows], said[rows]))
    return Chart(
        "Actual against predicted",
        words.measure(),
        f"actual {words.target}",
        replace(scale, room=CHART_ROOM),
        scale,
        [Series(said[rows], actual[rows], "cloud"), diagonal(scale, "a perfect prediction")],
        f"Each dot is {which}. Above the dashes the {words.model} said too little, and below them too much.",
    )


def reliability_chart(observed: Observed, estimates: Array, words: Words) -> Chart:
    _, predicted, happened = reliability_bins(observed, estimates)
    scale, task = Scale.around([0, 1], SHARE), observed.task
    if task.width == 1:
        label = task.stratum_names[class_in_focus(task)]
        said, outcome = words.measure(label), f"share that really are “{label}”"
        above = f"“{label}” is commoner than the {words.model} says; below them, rarer"
    else:
        said, outcome = "probability given to the predicted class", "share that are right"
        above = f"the {words.model} is right more often than it claims; below them, less often"
    return Chart(
        "Can the probabilities be taken at their word?",
        said,
        outcome,
        replace(scale, room=CHART_ROOM),
        scale,
        [diagonal(scale, "probabilities that come true"), Series(predicted, happened, "line dots")],
        f"Each dot is a group of rows with about the same probability. Above the dashes, {above}.",
    )


def growth_chart(oob: OutOfBag, sample: OutOfBag, metric: Metric, words: Words) -> Chart:
    curve, members = sample.curve(metric), f"{words.member}s"
    sizes, n_rows = curve.n_estimators, len(sample.covered)
    return Chart(
        f"Are there enough {members}?",
        members,
        metric_name(curve.metric),
        Scale.around(np.append(0, sizes), WHOLE, CHART_ROOM),
        Scale.around(np.append(curve.scores, curve.train_scores)),
        [
            Series(sizes, curve.scores, "line" if len(sizes) > 1 else "dots", 0, "out of bag"),
            Series(sizes, curve.train_scores, "dashes", GUIDE, "on rows that it learned from"),
        ],
        f"If the solid line has gone flat, more {members} would not help. The dashed line is always too "
        "good, and is there only for contrast."
        + f" Both are for a sample of {n_rows:,} rows."
        * (n_rows < len(oob.covered)),
    )
