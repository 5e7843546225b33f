"""What the page calls things, for a reader who is no statistician."""

import re
from dataclasses import dataclass
from typing import Any

from oobforest.display.text import figure
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.tasks.base import PROBABILITIES, SURVIVAL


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
