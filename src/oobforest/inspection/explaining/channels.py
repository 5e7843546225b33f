"""The classes or outputs along the last axis of SHAP values, and which of them a reason is about."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.ensemble.fitted import Fitted
from oobforest.tasks.base import LABELS
from oobforest.trees.shap.survey import survey_of

_EVEN_SHARES = 0.02  # bags that give two classes this nearly the same share may have been balanced


@dataclass(frozen=True)
class Channels:
    labels: list[Any]  # none for a single number; with several columns of classes, pairs of output and class
    noun: str = "output"
    usual: int | None = 0  # None for each row's likeliest class
    n_choices: int = 0  # the classes of the first output
    calibrated: bool = False

    @classmethod
    def of(cls, fitted: Fitted, count: int) -> "Channels":
        task = fitted.ensemble.task
        if LABELS not in task.offers:
            return cls(list(range(count)) if count > 1 else [])
        classes = [labels.tolist() for labels in task.classes]
        pairs = [(output, label) for output, labels in enumerate(classes) for label in labels]
        usual = _rarer_of_two(fitted) if len(classes[0]) == 2 else None
        labels = classes[0] if task.outputs == 1 else pairs
        return cls(labels, "class", usual, len(classes[0]), fitted.ensemble.calibrator is not None)

    def find(self, about: Any) -> int | None:
        """The channel that a user asks for, or else the usual one."""
        if about is None:
            return self.usual
        if not self.labels:
            raise ValueError("This model predicts a single number, so there is no choice. Leave `about` out.")
        if about not in self.labels:
            raise ValueError(
                f"There is no {self.noun} {about!r}. The choices are {listing(self.labels, 20)}."
            )
        return self.labels.index(about)

    def by_row(self, about: Any, predictions: Array) -> Array:
        """The channel of each row. `predictions` are rows by channels."""
        channel = self.find(about)
        if channel is None:
            # Sums of SHAP values carry rounding error, which must not break a tie.
            return predictions[:, : self.n_choices].round(12).argmax(axis=1)
        return np.full(len(predictions), channel)

    def describe(self, channel: int | None) -> str:
        """What the values of a channel add up to."""
        if self.noun == "output":
            return f"prediction of output {channel}" if self.labels else "prediction"
        kind = "calibrated probability" if self.calibrated else "probability"
        return f"{kind} of {'each class' if channel is None else self.labels[channel]}"


def _rarer_of_two(fitted: Fitted) -> int:
    """The positive class, if one was chosen. The second, in a tie."""
    task, oob = fitted.ensemble.task, fitted.oob
    if task.positive >= 0:
        return int(task.positive)
    if oob is not None and (shares := oob.baseline) is not None:
        return int(shares[1] <= shares[0])
    shares = task.estimates(survey_of(fitted.ensemble.trees).means).mean(axis=0)
    return int(shares[1] <= shares[0] + _EVEN_SHARES)
