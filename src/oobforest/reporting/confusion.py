"""Which classes are taken for which."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.plots import commonest_classes, confusion_counts
from oobforest.metrics.base import Observed
from oobforest.reporting.effects import class_in_focus
from oobforest.reporting.wording import share

_PAIRS = 8
_FEW_CLASSES = 4  # so few have room for their names above the columns
_SHORT_NAME = 4
# In ems of the table's type: a digit of a wide font, what a cell adds to its text, and the names at most.
_DIGIT, _PADDING, _NAMES = 0.66, 0.45, 14


@dataclass
class Confusion:
    """
    Attributes:
        names: Of the classes that are shown.
        counts: Actual by predicted. If some classes are not shown, a last column adds them up.
        pairs: The commonest mistakes: the actual class, the predicted one, the rows, and their share.
        reading: For a positive class, what its counts come to.
    """

    names: list[str]
    counts: Array
    n_classes: int
    pairs: list[tuple[str, str, str, str]]
    reading: str | None

    @classmethod
    def of(cls, observed: Observed, estimates: Array) -> "Confusion":
        labels, shown = list(map(str, observed.task.stratum_names)), commonest_classes(observed)
        whole = confusion_counts(observed, estimates)
        counts = whole[np.ix_(shown, shown)]
        if len(shown) < len(labels):
            counts = np.column_stack([counts, np.delete(whole[shown], shown, axis=1).sum(axis=1)])
        focus = class_in_focus(observed.task)
        reading = None if focus is None else _reading(whole, focus, labels[focus])
        return cls([labels[k] for k in shown], counts, len(labels), _pairs(whole, labels), reading)

    @property
    def is_few(self) -> bool:
        return self.n_classes <= _FEW_CLASSES

    @property
    def is_numbered(self) -> bool:
        """Whether columns are headed by the numbers of the lines, for want of room."""
        return not self.is_few and max(map(len, self.names)) > _SHORT_NAME

    @property
    def headings(self) -> list[str]:
        own = [str(place + 1) for place in range(len(self.names))] if self.is_numbered else self.names
        return own + ["other"] * (self.n_classes > len(self.names))

    @property
    def lines(self) -> list[list[dict[str, Any]]]:
        """Each cell's text, its share of its line, and the predicted class."""
        shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1e-300)
        return [
            [
                {"text": _count(count), "share": round(part, 3), "name": name, "empty": not count}
                for count, part, name in zip(counts, parts, [*self.names, "other classes"], strict=False)
            ]
            for counts, parts in zip(self.counts.tolist(), shares.tolist(), strict=True)
        ]

    @property
    def names_width(self) -> float:
        """In ems. Longer names wrap."""
        return round(min(_NAMES, _DIGIT * (len("Actual") + max(map(len, self.names)))), 1)

    @property
    def width(self) -> int:
        """The ems that the grid needs. With fewer, each class becomes a list."""
        longest = [len(_count(count)) for count in self.counts.max(axis=0)]
        if not self.is_few:
            longest = [max(size, len(text)) for size, text in zip(longest, self.headings, strict=True)]
        return math.ceil(self.names_width + len(longest) * (_PADDING + _DIGIT * max(longest)))


def _count(weight: float) -> str:
    """Rows that have weights may add up to a fraction."""
    return f"{weight:,.0f}" if weight >= 10 or weight % 1 == 0 else f"{weight:.2g}"


def _pairs(counts: Array, labels: list[str]) -> list[tuple[str, str, str, str]]:
    actual, predicted = np.nonzero(counts)
    actual, predicted = actual[actual != predicted], predicted[actual != predicted]
    order = np.argsort(-counts[actual, predicted], stable=True)[:_PAIRS]
    return [
        (labels[own], labels[said], _count(counts[own, said]), share(counts[own, said] / counts[own].sum()))
        for own, said in zip(actual[order], predicted[order], strict=True)
    ]


def _reading(counts: Array, channel: int, label: str) -> str | None:
    found, actual, called = counts[channel, channel], counts[channel].sum(), counts[:, channel].sum()
    if not actual:
        return None
    if not called:
        return f"It finds none of the {_count(actual)} rows that are “{label}”: it never predicts that class."
    return (
        f"Of the {_count(actual)} rows that are “{label}”, "
        f"it finds {_count(found)} ({share(found / actual)}). "
        f"Of the {_count(called)} that it calls “{label}”, {share(found / called)} really are."
    )
