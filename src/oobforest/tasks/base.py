"""Targets as kernels read them, and votes as users read them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array, Floats
from oobforest.compiled.structs import Struct
from oobforest.data import limits
from oobforest.data.errors import listing
from oobforest.data.frames import column_of, is_frame, labels_of, take_rows
from oobforest.data.vectors import CATEGORY, NUMERIC, read_complete, sort_levels


class Response(Struct):
    values: Floats  # rows by outputs: numbers, or each class's channel
    outputs: int
    classes: int  # over all outputs; 0 for numbers
    width: int


@dataclass(frozen=True, eq=False)
class Task:
    """A row's *estimate* has a channel for each output, or for each class of each output."""

    outputs: int
    classes: list[Array] | None = None  # per output

    @classmethod
    def learn(cls, y: Any, n_rows: int, classify: bool) -> tuple["Task", Array]:
        """The kind of a training target, and its values as rows by outputs."""
        columns = _columns(y)
        if not classify:
            return cls(len(columns)), np.column_stack(
                [_numbers(column, name, n_rows) for name, column in columns]
            )
        classes, codes = zip(*(_labels(column, name, n_rows) for name, column in columns), strict=True)
        target = cls(len(columns), list(classes))
        limits.check_classes(target.channels)
        return target, np.column_stack(codes) + target.starts[:-1]

    def encode(self, y: Any, n_rows: int) -> Array:
        """Another target of this kind."""
        other, values = Task.learn(y, n_rows, self.classes is not None)
        if other.outputs != self.outputs:
            raise ValueError(f"y has {other.outputs} columns, but the model was fitted on {self.outputs}.")
        if self.classes is None or other.classes is None:
            return values
        channels = []
        for known, given, start in zip(self.classes, other.classes, self.starts, strict=False):
            places = {label: start + place for place, label in enumerate(known.tolist())}
            if new := [label for label in given.tolist() if label not in places]:
                raise ValueError(f"y holds classes that the model never saw: {listing(new)}.")
            channels += [places[label] for label in given.tolist()]
        return np.array(channels, float)[values.astype(np.intp)]

    @cached_property
    def starts(self) -> Array:
        """Each output's first channel, and the end of the last."""
        return np.cumsum([0, *([1] * self.outputs if self.classes is None else map(len, self.classes))])

    @cached_property
    def channels(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def width(self) -> int:
        """Channels in a vote. Of two classes, only the second needs one."""
        return 1 if self.classes is not None and self.outputs == 1 and self.channels <= 2 else self.channels

    def matches(self, other: "Task") -> bool:
        labels = [[classes.tolist() for classes in target.classes or []] for target in (self, other)]
        return self.outputs == other.outputs and labels[0] == labels[1]

    def response(self, values: Array) -> Response:
        classes = 0 if self.classes is None else self.channels
        return Response(
            values=np.ascontiguousarray(values, float),
            outputs=self.outputs,
            classes=classes,
            width=self.width,
        )

    def estimates(self, means: Array) -> Array:
        """From the mean of some votes."""
        if self.classes is None or self.width > 1:
            return means
        estimates = np.empty((len(means), self.channels))
        estimates[:, 1:] = means
        np.subtract(1, means, out=estimates[:, :1])
        return estimates

    def split(self, estimates: Array) -> list[Array]:
        return [estimates] if self.outputs == 1 else np.split(estimates, self.starts[1:-1], axis=1)

    def likeliest(self, estimates: Array) -> Array:
        """Rows by outputs: the channel of the likeliest class."""
        if self.outputs == 1:
            return _argmax(estimates)[:, None]
        return np.column_stack([part.argmax(axis=1) for part in self.split(estimates)]) + self.starts[:-1]

    def probabilities(self, estimates: Array) -> Any:
        return estimates if self.outputs == 1 else self.split(estimates)

    def predictions(self, estimates: Array) -> Array:
        if self.classes is not None and self.outputs == 1:
            return self.classes[0].take(_argmax(estimates))
        return self.decode(estimates if self.classes is None else self.likeliest(estimates))

    def decode(self, values: Array) -> Array:
        """Rows by outputs, as the user gave them."""
        if self.classes is not None:
            same = len({classes.dtype.kind for classes in self.classes}) == 1
            values = np.concatenate(self.classes, dtype=None if same else object)[values.astype(np.intp)]
        return values[:, 0] if self.outputs == 1 else values


def _argmax(estimates: Array) -> Array:
    """NumPy's own is slow on rows of two."""
    return (
        (estimates[:, 1] > estimates[:, 0]).view(np.int8)
        if estimates.shape[1] == 2
        else estimates.argmax(axis=1)
    )


def _columns(y: Any) -> list[tuple[str, Any]]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise ValueError("A sparse y is not supported. Pass y.toarray().")
    if not hasattr(y, "shape"):
        array = np.asarray(y)
        y = (
            np.asarray(y, object)
            if array.dtype.kind == "U" and not all(isinstance(label, str) for label in y)
            else array
        )
    if len(y.shape) == 1:
        name = getattr(y, "name", None)
        return [(f"The target y ({name!r})" if name else "The target y", y)]
    if len(y.shape) != 2 or y.shape[1] == 0:
        raise ValueError(f"y must have one or more columns, but its shape is {y.shape}.")
    if y.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = (
            "A column-vector y was passed when a 1d array was expected. "
            "Change the shape of y to (n_samples,)."
        )
        warnings.warn(message, DataConversionWarning, stacklevel=6)
    labels = labels_of(y) if is_frame(y) else range(y.shape[1])
    return [
        (f"Column {label!r} of the target y", column_of(y if is_frame(y) else np.asarray(y), label))
        for label in labels
    ]


def _numbers(column: Any, name: str, n_rows: int) -> Array:
    vector = read_complete(column, name, n_rows)
    if vector.kind != NUMERIC:
        held = (
            f"labels such as {vector.levels[0]!r}. Use a classifier"
            if vector.kind == CATEGORY
            else "dates. Convert them"
        )
        raise ValueError(f"A regressor needs numbers. {name} holds {held}.")
    if np.abs(vector.values).max() > limits.LARGEST_TARGET:
        raise ValueError(f"{name} holds numbers beyond ±{limits.LARGEST_TARGET:g}. Scale it down.")
    if 0 < np.ptp(vector.values) < 1 / limits.LARGEST_TARGET:
        raise ValueError(f"{name} varies by less than {1 / limits.LARGEST_TARGET:g}. Scale it up.")
    return vector.values


def _labels(column: Any, name: str, n_rows: int) -> tuple[Array, Array]:
    """The classes, with the type that they were given in, and each row's position among them."""
    vector = read_complete(column, name, n_rows, as_category=True)
    for level in vector.levels:
        if isinstance(level, float) and not level.is_integer():
            raise ValueError(
                "Unknown label type: continuous. "
                f"{name} holds numbers such as {level!r}, which are not classes. Use a regressor."
            )
    if n_rows > 20 and len(vector.levels) > n_rows / 2:
        warnings.warn(
            f"{name} has {len(vector.levels):,} classes in {n_rows:,} rows. "
            "If it is a quantity, use a regressor.",
            stacklevel=6,
        )
    codes = vector.positions_in({level: place for place, level in enumerate(sort_levels(vector.levels))})
    examples = np.empty(len(vector.levels), np.intp)
    examples[codes.astype(np.intp)] = np.arange(n_rows)
    classes = np.asarray(take_rows(column, examples))
    if classes.dtype == object and not any(isinstance(label, str) for label in classes):
        classes = np.array(classes.tolist())
    return classes, codes
