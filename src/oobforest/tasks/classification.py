"""Predicting classes."""

import math
import numbers
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data import limits
from oobforest.data.errors import listing
from oobforest.data.tables import count_rows
from oobforest.tasks.base import LABELS, PROBABILITIES, RANKS, SERIES, Task
from oobforest.tasks.columns import columns_of
from oobforest.tasks.labels import read_labels, with_positions
from oobforest.tasks.response import DEVIANCE, SQUARED, Response

_GUESSED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """An estimate has a channel for each class of each output, and `y` holds each row's channel."""

    classes: list[Array]  # per output
    positive: int = -1  # of two classes, the position of the one that precision, recall and plots are about
    # Of two classes, the one at position `flagged` is predicted from this probability up, if there is one.
    threshold: float | None = None
    flagged: int = 1

    name = "classification"
    offers = frozenset({LABELS, RANKS, PROBABILITIES})
    criteria: ClassVar = {"gini": SQUARED, "entropy": DEVIANCE, "log_loss": DEVIANCE}
    default_metric, smooth_loss = "accuracy", "brier"

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Self, Array]:
        classes, codes = zip(*(read_labels(own, name, n_rows) for name, own in columns_of(y)), strict=True)
        task = cls(len(classes), list(classes))
        limits.check_classes(task.channels)
        return task, np.column_stack(codes) + task.starts[:-1]

    def encode(self, y: Any, n_rows: int) -> Array:
        other, values = self.learn(y, n_rows)
        self._check_outputs(other)
        return other.channels_in(self).astype(float)[values.astype(np.intp)]

    def decode(self, y: Array) -> Array:
        same = len({classes.dtype.kind for classes in self.classes}) == 1
        return super().decode(np.concatenate(self.classes, dtype=None if same else object)[y.astype(np.intp)])

    @classmethod
    def merge(cls, tasks: list[Self]) -> Self:
        by_output = zip(*(task.classes for task in tasks), strict=True)
        merged = cls(tasks[0].outputs, [np.unique(np.concatenate(classes)) for classes in by_output])
        limits.check_classes(merged.channels)
        return merged

    def channels_in(self, whole: Self) -> Array:
        channels = []
        for given, known, start in zip(self.classes, whole.classes, whole.starts, strict=False):
            places = {label: start + place for place, label in enumerate(known.tolist())}
            if new := [label for label in given.tolist() if label not in places]:
                raise ValueError(f"y holds classes that the model never saw: {listing(new)}.")
            channels += [places[label] for label in given.tolist()]
        return np.array(channels)

    def matches(self, other: Task) -> bool:
        return isinstance(other, Classification) and self._labels == other._labels

    @property
    def _labels(self) -> list[list[Any]]:
        return [classes.tolist() for classes in self.classes]

    def about(self, label: Any) -> Self:
        """The same task, with this as its positive class."""
        if label not in self._labels[0]:
            raise ValueError(
                f"The positive class is {label!r}, but the classes are {listing(self._labels[0])}."
            )
        return replace(self, positive=self._labels[0].index(label))

    def with_threshold(self, threshold: float | None) -> Self:
        """The same task, which predicts the positive class from this probability up."""
        if threshold is not None and (self.outputs, self.channels) != (1, 2):
            raise ValueError(f"A threshold parts two classes, and this model has {self.channels}.")
        return replace(self, threshold=threshold, flagged=self.scored_channels[0])

    @property
    def scored_channels(self) -> list[int]:
        """The positive one of two classes, or else all."""
        return [self.positive % self.channels] if self.width == 1 else list(range(self.channels))

    def strata(self, y: Array) -> Array | None:
        return y[:, 0].astype(np.int32) if self.outputs == 1 else None

    @property
    def stratum_names(self) -> list[Any]:
        return self._labels[0]

    def series(self, y: Array) -> Array:
        commonest = np.argsort(-np.bincount(y[:, 0].astype(np.intp)), stable=True)[:SERIES]
        return (y[:, :1] == commonest).astype(float)

    def class_weights(self, class_weight: Any, shares: Array) -> Array:
        """The weight of each channel, given its share of the rows."""
        if isinstance(class_weight, str):
            parts = self.split(shares[None, :])
            return np.hstack([part[part > 0].mean() / np.where(part > 0, part, np.inf) for part in parts])[0]
        tables = [class_weight] if isinstance(class_weight, dict) else class_weight
        if len(tables) != self.outputs or not all(isinstance(table, dict) for table in tables):
            raise ValueError(f"class_weight must be a dict for each output, and y has {self.outputs}.")
        chosen = []
        for table, labels in zip(tables, self._labels, strict=True):
            unknown = [label for label in table if label not in labels]
            # As in scikit-learn, spare labels pass if every class has a weight: a fold may lack a class.
            if unknown and any(label not in table for label in labels):
                raise ValueError(
                    f"class_weight names {listing(unknown)}, but the classes are {listing(labels, 10)}."
                )
            chosen += [table.get(label, 1.0) for label in labels]
        if not all(isinstance(weight, numbers.Real) and 0 <= float(weight) < math.inf for weight in chosen):
            raise ValueError("Each class_weight must be a number, 0 or more.")
        return np.array(chosen, float)

    def response(self, y: Array) -> Response:
        return Response(
            values=np.ascontiguousarray(y, float),
            outputs=self.outputs,
            classes=self.channels,
            width=self.width,
            leaf_width=self.width,
        )

    ideal_response = response

    def member_target(self, y: Array) -> Array:
        return y[:, 0].astype(np.intp)

    def prepare_member(self, estimator: Any, y: Array) -> Any:
        if self.outputs > 1:
            raise ValueError(
                "BaggingClassifier takes one column of classes. Fit a model for each, or use a forest."
            )
        if np.ptp(y) == 0:  # many classifiers refuse a single class
            from sklearn.dummy import DummyClassifier

            return DummyClassifier()
        return with_positions(estimator, self._labels[0])

    def member_votes(self, estimator: Any, rows: Any, hard: bool, **params: Any) -> Array:
        if len(getattr(estimator, "classes_", ())) == 1:
            return self.votes(np.tile(estimator.classes_ == np.arange(self.channels), (count_rows(rows), 1)))
        if hard or not hasattr(estimator, "predict_proba"):
            return self.votes(
                np.asarray(estimator.predict(rows, **params))[:, None] == np.arange(self.channels)
            )
        seen = estimator.predict_proba(rows, **params)
        probabilities = np.zeros((len(seen), self.channels))
        probabilities[:, np.asarray(estimator.classes_, np.intp)] = seen
        return self.votes(probabilities)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *map(len, self.classes)])

    @cached_property
    def width(self) -> int:
        """Of two classes, a vote needs only the second."""
        return 1 if self.outputs == 1 and self.channels <= 2 else self.channels

    def estimates(self, means: Array) -> Array:
        if self.width > 1:
            return means
        estimates = np.empty((len(means), self.channels))
        estimates[:, 1:] = means
        np.subtract(1, means, out=estimates[:, :1])
        return estimates

    def votes(self, estimates: Array) -> Array:
        """The inverse of `estimates`."""
        return np.zeros((len(estimates), 1)) if self.channels == 1 else estimates[:, -self.width :] * 1.0

    def tidy_sums(self, sums: Array) -> Array:
        return np.maximum(sums.round(10), 0)  # rounding must not break a tie, or go below 0

    def likeliest(self, estimates: Array) -> Array:
        """Rows by outputs: the channel of the likeliest class, or of the one that the threshold gives."""
        if self.threshold is not None:
            return np.where(estimates[:, [self.flagged]] >= self.threshold, self.flagged, 1 - self.flagged)
        if self.outputs > 1:
            return np.column_stack([part.argmax(axis=1) for part in self.split(estimates)]) + self.starts[:-1]
        if self.channels == 2:  # NumPy's argmax is slow on rows of two
            return (estimates[:, 1:] > estimates[:, :1]).view(np.int8)
        return estimates.argmax(axis=1)[:, None]

    def probabilities(self, estimates: Array) -> Any:
        return estimates if self.outputs == 1 else self.split(estimates)

    def predictions(self, estimates: Array) -> Array:
        channels, unknown = self.likeliest(estimates), np.isnan(estimates[:, 0])
        labels = self.classes[0].take(channels[:, 0]) if self.outputs == 1 else self.decode(channels)
        if unknown.any():
            labels = labels.astype(object)
            labels[unknown] = None
        return labels

    def columns(self, estimates: Array) -> dict[str, Array]:
        columns = super().columns(estimates)
        if self.outputs == 1:
            columns |= {f"probability_{label}": estimates[:, k] for k, label in enumerate(self.classes[0])}
        return columns

    def ideal(self, y: Array) -> Array:
        indicators = np.zeros((len(y), self.channels))
        np.put_along_axis(indicators, y.astype(np.intp), 1, axis=1)
        return indicators

    def centre(self, y: Array) -> float:
        return 0.0

    def baseline(self, y: Array, weights: Array) -> Array:
        totals = np.bincount(y.astype(np.intp).ravel(), np.repeat(weights, self.outputs), self.channels)
        return totals / weights.sum()

    def guesses(self, y: Array, weights: Array) -> Array:
        shares = self.baseline(y, weights)
        commonest = np.argsort(-shares, stable=True)[:_GUESSED_CLASSES]
        return np.vstack([shares, commonest[:, None] == np.arange(self.channels)])

    def describe_guess(self, estimate: Array) -> str:
        return f"always saying {self.predictions(estimate[None, :]).tolist()[0]!r}"
