"""The result of `importance`."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.display import style
from oobforest.display.results import Result

_COLUMNS_SHOWN, _SETS_SHOWN = 9, 5


@dataclass(repr=False, eq=False)
class Importance(Result):
    """What each column, or set of columns, is worth to a model. Larger is more important.

    Attributes:
        names: In the order of the columns, or of `features`.
        values: For permutation, how much worse the metric gets.
        low: The lower end of a 95% interval, which reflects the sample of rows.
        high: Its upper end.
        method: The method's name.
        metric: What the values are measured in.
        rows: Which rows they were measured on.
        related: Sets of strongly related columns, as a dict that `features` accepts.
        impurity: For trees, the classic shares of impurity (MDI), to compare with.
        by_class: If it was asked for, a result like this one for the rows of each class, by label.
    """

    names: list[str]
    values: Array
    low: Array
    high: Array
    method: str
    metric: str
    rows: str
    related: dict[str, list[str]]
    impurity: Array | None
    by_class: dict[Any, "Importance"] = field(default_factory=dict)

    def among(self, label: Any, values: Array, low: Array, high: Array) -> "Importance":
        """The result for the rows of one class."""
        rows = f"class {label!r} among {self.rows}"
        return replace(self, values=values, low=low, high=high, rows=rows, by_class={})

    @property
    def order(self) -> Array:
        """Positions in `names`, the most important first."""
        return np.argsort(-self.values, stable=True)

    @property
    def measure(self) -> str:
        if self.method in ("permutation", "conditional"):
            return f"how much worse {self.metric} gets"
        return f"{'share of the ' if self.method == 'impurity' else ''}drop in {self.metric}"

    def _headline(self) -> list[str]:
        return [
            f"{self.method.capitalize()} importance: {self.measure}, with 95% intervals",
            f"Measured on {self.rows}",
        ]

    def _columns(self) -> dict[str, Any]:
        columns = {"feature": self.names, "importance": self.values, "low": self.low, "high": self.high}
        return columns | {f"importance_{label}": own.values for label, own in self.by_class.items()}

    def _shown(self) -> dict[str, Any]:
        columns = list(self._columns().items())[:_COLUMNS_SHOWN]
        return {name: np.take(cells, self.order) for name, cells in columns}

    def _notes(self) -> list[str]:
        apart = [columns for name, columns in self.related.items() if name not in self.names]
        hidden = len(self._columns()) - _COLUMNS_SHOWN
        notes = [f"... and {hidden:,} more classes in to_frame()"] if hidden > 0 else []
        notes += [f"Strongly related: {listing(columns)}" for columns in apart[:_SETS_SHOWN]]
        if len(apart) > _SETS_SHOWN:
            notes.append(f"... and {len(apart) - _SETS_SHOWN} more sets in .related")
        if apart:
            notes.append(
                "Related columns share their credit. To score them together, pass features='related'."
            )
        return notes

    def plot(self, ax: Any = None, *, top: int = 20, beside_impurity: bool = False) -> Any:
        """Draw the values with their intervals, and return the axes.

        Args:
            ax: Matplotlib axes; by default, new ones.
            top: How many to show.
            beside_impurity: Show classic impurity importance (MDI) too, with both scaled to sum to 1.
        """
        shown, scale, label, thickness = self.order[:top], 1.0, self.measure, 0.7
        if beside_impurity:
            if self.impurity is None:
                raise ValueError("Only trees and forests have an impurity importance.")
            # The leaders by impurity are shown wherever they rank, to show what it gets wrong.
            leaders = np.argsort(-self.impurity, stable=True)[: top // 4]
            keep = [*leaders, *(place for place in self.order if place not in leaders)][:top]
            shown = self.order[np.isin(self.order, keep)]
            scale, label, thickness = np.maximum(self.values, 0).sum() or 1, "share of the total", 0.4
        ax = style.axes(
            ax,
            1.4 + (0.3 if beside_impurity else 0.24) * len(shown),
            xlabel=label,
            title=f"{self.method.capitalize()} importance",
        )
        places, values = np.arange(len(shown)), self.values[shown] / scale
        errors = np.nan_to_num(
            np.abs(np.array([self.low[shown], self.high[shown]]) / scale - values), posinf=0
        )
        look = {"color": style.BLUE, "error_kw": {"linewidth": 1}, "label": self.method}
        ax.barh(places - 0.2 * beside_impurity, values, thickness, xerr=errors, **look)
        if beside_impurity and self.impurity is not None:
            ax.barh(places + 0.2, self.impurity[shown], thickness, color=style.GREY, label="impurity (MDI)")
            ax.legend(frameon=False, loc="lower right")
        ax.set_yticks(places, [style.literal(self.names[place]) for place in shown])
        ax.set_ylim(len(shown) - 0.4, -0.6)
        ax.locator_params(axis="x", nbins=6)
        ax.axvline(0, color="black", linewidth=0.8)
        return ax
