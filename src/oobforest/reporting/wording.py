"""What the page calls things, for a reader who is no statistician."""

import re
from dataclasses import dataclass
from typing import Any

from oobforest.display.text import figure
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.tasks.base import PROBABILITIES, SURVIVAL

# Each metric's name in a sentence, and how to read it.
_METRICS = {
    "accuracy": ("accuracy", "the share of rows whose class is named rightly; 1 is perfect"),
    "error": ("error rate", "the share of rows whose class is named wrongly; 0 is perfect"),
    "balanced_accuracy": (
        "balanced accuracy",
        "the share of each class that is named rightly, averaged over the classes; 1 is perfect",
    ),
    "log_loss": ("log loss", "a penalty for giving the true class a low probability; 0 is perfect"),
    "brier": ("Brier score", "the mean squared error of the probabilities; 0 is perfect"),
    "roc_auc": (
        "ROC AUC",
        "how often a row of a class is ranked above a row that is not; 0.5 is chance and 1 is perfect",
    ),
    "average_precision": (
        "average precision",
        "how purely the rows of a class gather at the top of the ranking; 1 is perfect",
    ),
    "precision": ("precision", "the share of the rows called a class that really are; 1 is perfect"),
    "recall": ("recall", "the share of a class's rows that are found; 1 is perfect"),
    "f1": ("F1", "a blend of how many of a class are found and how few alarms are false; 1 is perfect"),
    "r2": (
        "R²",
        "the share of the target's variation that is explained; 1 is perfect, and below 0 is worse than "
        "the mean",
    ),
    "mse": ("mean squared error", "the average of each error times itself; 0 is perfect"),
    "rmse": ("RMSE", "a typical error in the target's units, in which large ones count more; 0 is perfect"),
    "mae": ("mean error", "how far off a prediction is on average, in the target's units; 0 is perfect"),
    "concordance": (
        "concordance",
        "how often, of two rows, the one with the earlier event has the higher risk; 0.5 is chance and 1 "
        "is perfect",
    ),
    "integrated_brier": (
        "integrated Brier score",
        "the mean squared error of the survival curves; 0 is perfect",
    ),
}


def metric_name(name: str) -> str:
    """`name` may go on, as in "f1 for 'yes'"."""
    first, space, rest = name.partition(" ")
    return _METRICS.get(first, (first,))[0] + space + rest


def metric_meaning(name: str) -> str | None:
    return _METRICS[name][1] if name in _METRICS else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short(value: float) -> str:
    """A value of a column, without needless zeros. A year gets no comma."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.6g}"


def brief(text: str) -> str:
    """For a table with little room: a long run of decimals is cut, and shows that it was."""
    return re.sub(r"(\.\d{6})\d{3,}$", r"\1…", text)


def share(value: float) -> str:
    """Neither 0% nor 100% unless it is so."""
    if 0 < value < 0.001 or 0.999 < value < 1:
        return "under 0.1%" if value < 0.5 else "over 99.9%"
    return f"{value:.1%}" if 0 < value < 0.1 or 0.99 < value < 1 else f"{value:.0%}"


@dataclass(frozen=True)
class Words:
    """
    Attributes:
        model, member: The whole and one of its parts: a forest and a tree.
        quantity: What a prediction is, if it is a number.
        is_share: Whether predictions are probabilities.
    """

    target: str
    model: str
    member: str
    quantity: str
    is_share: bool

    @classmethod
    def of(cls, oob: OutOfBag, target: str) -> "Words":
        model, member = ("forest", "tree") if isinstance(oob.ensemble, Forest) else ("ensemble", "model")
        quantity = "risk" if SURVIVAL in oob.task.offers else target
        return cls(target, model, member, quantity, PROBABILITIES in oob.task.offers)

    def amount(self, value: float) -> str:
        return share(value) if self.is_share else figure(value)

    def measure(self, label: Any = None) -> str:
        """What is predicted: a class's probability, or else the quantity."""
        return f"predicted {self.quantity}" if label is None else f"probability of “{label}”"
