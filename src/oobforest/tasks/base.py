"""A task: everything that differs between forests for classes, for numbers and for other targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.tasks.response import SQUARED, Response

# What a task's estimates offer, and what a metric or a plot needs of them.
NUMBERS, LABELS, RANKS, PROBABILITIES = "numbers", "labels", "ranks", "probabilities"
SURVIVAL = "survival"  # a risk, and a curve over time

SERIES = 5  # columns whose autocorrelation chooses the blocks of time


@dataclass(frozen=True, eq=False)
class Task(ABC):
    """The defaults suit a target of numbers whose mean is predicted.

    Three forms of a row are used. Its `y` is the user's target as floats. A tree's *vote* is its leaf's
    `width` numbers. Its *estimate* has `channels` numbers, and follows from the mean of the votes.
    """

    outputs: int

    name: ClassVar[str]
    offers: ClassVar[frozenset[str]] = frozenset({NUMBERS})
    criteria: ClassVar[dict[str, int]] = {"squared_error": SQUARED}  # the first is the default
    default_metric: ClassVar[Any] = "r2"  # a name or a Metric
    smooth_loss: ClassVar[Any] = "mse"  # a mean of squared errors, in which small differences show

    # Reading y.

    @classmethod
    @abstractmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Self, Array]:
        """The task of a training target, and its values as a matrix with a row for each row of X."""

    def encode(self, y: Any, n_rows: int) -> Array:
        """The values of a later target."""
        other, values = self.learn(y, n_rows)
        self._check_outputs(other)
        return values

    def _check_outputs(self, other: "Task") -> None:
        if other.outputs != self.outputs:
            raise ValueError(f"y has {other.outputs} columns, but the model was fitted on {self.outputs}.")

    def weighted(self, y: Array, weights: Array | None) -> Self:
        """The task of the same training target, if what it learned depends on the rows' weights."""
        return self

    def decode(self, y: Array) -> Array:
        """Values as the user gave them."""
        return y[:, 0] if y.shape[1] == 1 else y

    @classmethod
    def merge(cls, tasks: list[Self]) -> Self:
        """The task of a whole table, from those of its pieces."""
        return tasks[0]

    def channels_in(self, whole: Self) -> Array:
        """Where a piece's channels are among those of the merged task."""
        return np.arange(self.channels)

    def matches(self, other: "Task") -> bool:
        return type(self) is type(other) and self.outputs == other.outputs

    # Drawing bags.

    def strata(self, y: Array) -> Array | None:
        """Each row's stratum, counted from 0, if bags should hold the same share of each."""
        return None

    @property
    def stratum_names(self) -> list[Any]:
        return []

    def bag_order(self, y: Array) -> Array | None:
        """A number for each row, if a bag without replacement should be spread evenly over their range."""
        return None

    def series(self, y: Array) -> Array:
        """Columns whose autocorrelation stands for the target's."""
        return self.ideal(y)[:, :SERIES]

    # Growing.

    def read_criterion(self, criterion: str, y: Array) -> int:
        return self.criteria[criterion]

    def response(self, y: Array) -> Response:
        return Response.of_numbers(y)

    def ideal_response(self, y: Array) -> Response:
        """The values whose mean a leaf estimates, against which debiased importance checks the splits."""
        return Response.of_numbers(self.ideal(y))

    def member_target(self, y: Array) -> Array:
        """What bagging fits another library's estimator on."""
        return self.decode(y)

    def prepare_member(self, estimator: Any, y: Array) -> Any:
        """The estimator to fit on a bag with these targets."""
        return estimator

    def member_votes(self, estimator: Any, rows: Any, hard: bool, **params: Any) -> Array:
        return np.asarray(estimator.predict(rows, **params), float).reshape(-1, self.width)

    # Estimates.

    @cached_property
    def starts(self) -> Array:
        """Each output's first channel, and the end of the last."""
        return np.arange(self.outputs + 1)

    @cached_property
    def channels(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def width(self) -> int:
        return self.channels

    def estimates(self, means: Array) -> Array:
        """From the mean of some votes, by a linear map and a shift."""
        return means

    @property
    def explained(self) -> slice:
        """The channels that are predictions, which explanations are about. Any others serve only scores."""
        return slice(0, self.channels)

    def tidy_sums(self, sums: Array) -> Array:
        """Sums of votes from which some were subtracted, without the rounding error that would matter."""
        return sums

    def split(self, estimates: Array) -> list[Array]:
        """Each output's channels."""
        return [estimates] if self.outputs == 1 else np.split(estimates, self.starts[1:-1], axis=1)

    def predictions(self, estimates: Array) -> Array:
        """What `predict` returns. An estimate of NaN, as of a row with no jury, gives NaN or None."""
        return self.decode(estimates)

    def columns(self, estimates: Array) -> dict[str, Array]:
        """Predictions as the columns of a frame."""
        return numbered("prediction", self.predictions(estimates))

    def target_columns(self, y: Array) -> dict[str, Array]:
        return numbered("actual", self.decode(y))

    # Scoring.

    def ideal(self, y: Array) -> Array:
        """The estimates of a model that is always right."""
        return y

    def centre(self, y: Array) -> float:
        """Votes are measured from this before they are squared, which keeps their precision."""
        return float(self.ideal(y).mean())

    def baseline(self, y: Array, weights: Array) -> Array:
        """The one estimate of a model that knows no features."""
        return weighted_mean(self.ideal(y), weights)

    def guesses(self, y: Array, weights: Array) -> Array:
        """The constant estimates among which, by any metric, the best is likely to be."""
        return self.baseline(y, weights)[None, :]

    def describe_guess(self, estimate: Array) -> str:
        return "always saying the mean"


def weighted_mean(values: Array, weights: Array) -> Any:
    # Not a matrix product, whose sum would depend on the number of threads.
    return np.einsum("i,i...->...", weights, values) / weights.sum()


def numbered(name: str, values: Array) -> dict[str, Array]:
    if values.ndim == 1:
        return {name: values}
    return {f"{name}_{output}": column for output, column in enumerate(values.T)}
