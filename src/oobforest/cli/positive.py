"""`--positive`: the one of two classes that metrics, plots and reasons are about."""

from dataclasses import replace
from typing import Any

from oobforest.cli.study import Study
from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.metrics.base import Metric, Observed


def choose_positive(study: Study, asked: str | None) -> Any:
    """The class as the target holds it: by default the rarer or the later. None unless there are two."""
    y = study.y
    if study.task != "classification" or y.n_unique() != 2:
        if asked is not None:
            held = f"has {y.n_unique():,}" if study.task == "classification" else "is not read as classes"
            raise ValueError(f"--positive is for a target of two classes, but {y.name!r} {held}.")
        return None
    labels = y.unique().sort().to_list()
    if asked is None:
        return min(reversed(labels), key=lambda label: (y == label).sum())
    exact = [label for label in labels if str(label) == asked]
    alike = [label for label in labels if str(label).casefold() == asked.strip().casefold()]
    if not exact and len(alike) != 1:
        raise ValueError(f"--positive is {asked!r}, but the classes of {y.name!r} are {listing(labels)}.")
    return (exact or alike)[0]


def about(metric: Metric, positive: Any) -> Metric:
    """The metric for models that have not been told of the positive class, such as a search's candidates."""
    if positive is None or not metric.of_one_class:
        return metric

    def score(observed: Observed, estimates: Array) -> float:
        return metric(replace(observed, task=observed.task.about(positive)), estimates)

    return replace(metric, whole=score)
