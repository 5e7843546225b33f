"""`model.summary_`: what a self-tuning forest chose."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.auto.choosing import EXACT_FIT
from oobforest.display import style
from oobforest.display.results import Result, make_frame
from oobforest.display.text import figure

_COLUMNS_SHOWN = 6


@dataclass(repr=False, eq=False)
class AutoSummary(Result):
    """What was chosen, and what each step gained. `to_frame()` gives the steps.

    Attributes:
        metric: The name of the loss: "mse" or "brier".
        steps: The out-of-bag loss after each step, by its name.
        parts: For each part that was kept: its `weight`, its `shrinkage` and its `max_features`.
        dropped: The parts that earned no weight.
        additive_columns: The columns that have an effect in the additive model, the strongest first.
        n_bags: How many bags were drawn.
        n_trees: How many trees they hold.
        n_rows: The number of rows on which the choices were made.
        held_out: What each bag was kept from.
    """

    metric: str
    steps: dict[str, float]
    parts: dict[str, dict[str, Any]]
    dropped: list[str]
    additive_columns: list[str]
    n_bags: int
    n_trees: int
    n_rows: int
    held_out: str

    def parts_frame(self) -> Any:
        """The parts that were kept, as a frame."""
        names = ("weight", "shrinkage", "max_features")
        columns = {name: [part[name] for part in self.parts.values()] for name in names}
        return make_frame({"part": list(self.parts)} | columns)

    def _headline(self) -> list[str]:
        return [
            f"{self.n_trees:,} trees in {self.n_bags} bags, tuned out of bag on {self.n_rows:,} rows",
            f"Held out: {self.held_out}",
        ]

    def _columns(self) -> dict[str, Any]:
        losses = np.array(list(self.steps.values()))
        is_left = losses[:-1] > EXACT_FIT * losses[0]
        gains = np.divide(-np.diff(losses), losses[:-1], out=np.zeros(len(losses) - 1), where=is_left)
        return {"step": list(self.steps), self.metric: losses, "gain": np.append(np.nan, gains)}

    def _shown(self) -> dict[str, Any]:
        columns = self._columns()
        return columns | {"gain": ["", *(f"{round(gain, 3) + 0.0:.1%}" for gain in columns["gain"][1:])]}

    def _notes(self) -> list[str]:
        notes = [_describe(name, part) for name, part in self.parts.items()]
        if columns := self.additive_columns:
            rest = len(columns) - _COLUMNS_SHOWN
            shown = ", ".join(columns[:_COLUMNS_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
            notes.append(f"Additive effects: {shown}")
        if not self.parts:
            notes.append("Nothing did better than the mean, so the mean is predicted.")
        return notes + ([f"Dropped: {'; '.join(self.dropped)}"] if self.dropped else [])

    def plot(self, ax: Any = None) -> Any:
        """Draw the loss after each step, and return the axes."""
        ax = style.axes(ax, height=3.0, xlabel=f"out-of-bag {self.metric}", title="Loss after each step")
        bars = ax.barh(list(self.steps), list(self.steps.values()), color=style.BLUE)
        ax.bar_label(bars, [figure(loss) for loss in self.steps.values()], padding=3)
        ax.margins(x=0.15)
        ax.invert_yaxis()
        return ax


def _describe(name: str, part: dict[str, Any]) -> str:
    line = f"Weight {part['weight']:.2f}: {name}"
    if part["max_features"] is None:
        return line
    return f"{line} (max_features {part['max_features']}, shrinkage {part['shrinkage']:.0f})"
