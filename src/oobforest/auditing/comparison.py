"""Scores that are shown side by side."""

from dataclasses import dataclass
from typing import Any

from oobforest.display.results import Result


@dataclass
class Score:
    """One row of a comparison.

    Attributes:
        key: Its name among the finding's `scores`.
        label: What was predicted, such as "a new 'state'".
        score: In the audit's metric.
        baseline: The same metric for the best constant guess on the same rows.
        error: For a target of numbers, the mean absolute error.
    """

    key: str
    label: str
    score: float
    baseline: float
    error: float | None = None


@dataclass(repr=False)
class Comparison(Result):
    metric: str
    sides: list[Score]

    def _headline(self) -> list[str]:
        return []

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {
            "": [side.label for side in self.sides],
            self.metric: [side.score for side in self.sides],
            "baseline": [side.baseline for side in self.sides],
        }
        if self.metric != "mae" and all(side.error is not None for side in self.sides):
            columns["mean error"] = [side.error for side in self.sides]
        return columns
