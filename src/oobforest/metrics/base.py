"""What a metric is, and the rows that it scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.tasks.base import LABELS, PROBABILITIES, Task, weighted_mean


@dataclass(frozen=True, eq=False)
class Observed:
    """The targets and weights of the rows to be scored."""

    task: Any  # a Task that offers what the metric needs
    y: Array
    weights: Array

    @classmethod
    def of(cls, task: Task, y: Array, weights: Array | None = None) -> "Observed":
        return cls(task, y, np.ones(len(y)) if weights is None else weights)

    def take(self, rows: Array) -> "Observed":
        return Observed(self.task, self.y[rows], self.weights[rows])

    def mean(self, values: Array) -> Any:
        return weighted_mean(values, self.weights)

    @cached_property
    def channels(self) -> Array:
        """For classes, `y` as indices."""
        return self.y.astype(np.intp)

    @cached_property
    def variances(self) -> Array:
        shifted = self.y - self.y[self.weights.argmax()]
        return self.mean((shifted - self.mean(shifted)) ** 2)

    def baseline(self) -> Array:
        """The estimates of a model that knows no features."""
        best = self.task.baseline(self.y, self.weights)
        return np.broadcast_to(best, (len(self.y), len(best)))


@dataclass(frozen=True)
class Metric:
    """Either a function of the mean of the rows' losses, or a function of all rows at once."""

    name: str
    needs: str | None  # one of the task's `offers`; None if it is not known
    higher_is_better: bool
    loss: Callable[[Observed, Array, Array], Array] | None = None  # of some rows' targets and estimates
    from_loss: Callable[[Any], Any] = np.positive
    whole: Callable[[Observed, Array], float] | None = None
    is_share: bool = False  # lies between 0 and 1
    is_squared: bool = False  # ranks models as the task's smooth loss does
    is_relative: bool = False  # its loss is divided by the target's variance
    is_ranking: bool = False  # it follows from the rows' order, however little their estimates differ
    of_one_class: bool = False  # with two classes, it is about the positive one
    scorer: str = ""  # the name of scikit-learn's scorer of the same thing, if it differs

    def __call__(self, observed: Observed, estimates: Array) -> float:
        if self.whole is not None:
            return float(self.whole(observed, estimates))
        return float(self.from_loss(observed.mean(self.losses(observed, estimates))))

    def losses(self, observed: Observed, estimates: Array, rows: Array | None = None) -> Array:
        assert self.loss is not None
        y = observed.channels if self.needs in (LABELS, PROBABILITIES) else observed.y
        return self.loss(observed, y if rows is None else y[rows], estimates)

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


def complement(loss: Any) -> Any:
    return 1 - loss
